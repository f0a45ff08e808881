package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"acpbridge/acp"
)

// Settings are what a session's requests choose.
type Settings struct{ Model, Mode, Effort string }

// sources has one setting's value from each source, in order of precedence.
type sources struct {
	setting    acp.Setting
	requested  string
	remembered *string
	configured string
}

// applySettings sets what the request names and, in a conversation that was just opened, what
// earlier requests and the configuration name. The model goes first: it limits the others.
func (x *exchange) applySettings(ctx context.Context) error {
	proc, req, kept := x.proc, &x.Settings, &x.Memory.Settings
	ctx, cancel := x.agent.launcher.startDeadline(ctx)
	defer cancel()
	for _, s := range []sources{
		{acp.Model, req.Model, &kept.Model, x.Config.Model},
		{acp.Mode, req.Mode, &kept.Mode, x.Config.Mode},
		{acp.Effort, req.Effort, &kept.Effort, x.Config.Effort},
	} {
		if err := x.apply(ctx, s); err != nil {
			return err
		}
	}
	err := x.makeAsk(ctx)
	if err == nil && proc.state == unconfigured {
		proc.state = ready
	}
	return err
}

func (x *exchange) apply(ctx context.Context, s sources) error {
	proc := x.proc
	if s.requested != "" {
		err := proc.conversation.Set(ctx, s.setting, s.requested)
		if err == nil {
			*s.remembered = s.requested
		}
		return err
	}
	if proc.state != unconfigured {
		return nil
	}
	if *s.remembered != "" {
		err := proc.conversation.Set(ctx, s.setting, *s.remembered)
		if _, gone := errors.AsType[*acp.ValueError](err); !gone {
			return err
		}
		x.Report.Note(fmt.Sprintf("%s no longer has the %s %q that this session used.", x.Config.Name, s.setting, *s.remembered))
		*s.remembered = ""
	}
	if s.configured == "" {
		return nil
	}
	if err := proc.conversation.Set(ctx, s.setting, s.configured); err != nil {
		return fmt.Errorf("%s under [agents.%s]: %w", s.setting, x.Config.Name, err)
	}
	return nil
}

// makeAsk keeps the agent in a mode that asks, unless the user chose another: the policy and
// the deny rules see only what the agent asks.
func (x *exchange) makeAsk(ctx context.Context) error {
	proc := x.proc
	chosen := cmp.Or(x.Memory.Settings.Mode, x.Config.Mode)
	current := proc.conversation.Choice(acp.Mode).Current
	strayed := x.Config.NeverAsks(current) && current != chosen
	if !strayed && (proc.state != unconfigured || chosen != "" || x.Config.AskingMode == "") {
		return nil
	}
	if mode := cmp.Or(chosen, x.Config.AskingMode); mode != "" {
		err := proc.conversation.Set(ctx, acp.Mode, mode)
		if err == nil || ctx.Err() != nil || proc.ended() {
			return err
		}
		proc.log.Info("cannot set a mode that asks", "error", err)
	}
	x.Report.Note(x.Config.Name + " could not be put in a mode that asks, so the policy and the deny rules may not see what it does.")
	return nil
}

// ForbidsEdits reports whether a mode is one that users pick so that nothing changes. In it
// agents do not refuse an edit: they ask, and the policy would allow it.
func ForbidsEdits(mode string) bool { return mode == "plan" || mode == "read-only" }
