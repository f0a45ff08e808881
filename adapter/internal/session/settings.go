package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"acpbridge/acp"
)

// settings are what a session's requests have chosen.
type settings struct {
	Model  string `json:"model,omitempty"`
	Mode   string `json:"mode,omitempty"`
	Effort string `json:"effort,omitempty"`
}

// A choice is one setting's value from each source, in order of precedence.
type choice struct {
	setting    acp.Setting
	requested  string
	remembered *string
	configured string
}

// applySettings sets what the request names and, in a conversation that was just opened, what
// earlier requests and the configuration name. The model goes first: it limits the others.
func (r *run) applySettings(ctx context.Context) error {
	proc, req, kept := r.session.process, &r.request, &r.record.Settings
	ctx, cancel := r.pool.startDeadline(ctx)
	defer cancel()
	for _, c := range []choice{
		{acp.Model, req.Model, &kept.Model, r.agent.Model},
		{acp.Mode, req.Mode, &kept.Mode, r.agent.Mode},
		{acp.Effort, req.Effort, &kept.Effort, r.agent.Effort},
	} {
		if err := r.apply(ctx, c); err != nil {
			return err
		}
	}
	err := r.makeAsk(ctx)
	proc.configured = err == nil
	return err
}

func (r *run) apply(ctx context.Context, c choice) error {
	proc := r.session.process
	if c.requested != "" {
		err := proc.conversation.Set(ctx, c.setting, c.requested)
		if err == nil {
			*c.remembered = c.requested
		}
		return err
	}
	if proc.configured {
		return nil
	}
	if *c.remembered != "" {
		err := proc.conversation.Set(ctx, c.setting, *c.remembered)
		if _, gone := errors.AsType[*acp.ValueError](err); !gone {
			return err
		}
		r.turn.note(fmt.Sprintf("%s no longer has the %s %q that this session used.", r.agent.Name, c.setting, *c.remembered))
		*c.remembered = ""
	}
	if c.configured == "" {
		return nil
	}
	if err := proc.conversation.Set(ctx, c.setting, c.configured); err != nil {
		return fmt.Errorf("%s under [agents.%s]: %w", c.setting, r.agent.Name, err)
	}
	return nil
}

// makeAsk keeps the agent in a mode that asks, unless the user chose another: the policy and
// the deny rules see only what the agent asks.
func (r *run) makeAsk(ctx context.Context) error {
	proc := r.session.process
	chosen := cmp.Or(r.record.Settings.Mode, r.agent.Mode)
	current := proc.conversation.Choice(acp.Mode).Current
	strayed := r.agent.NeverAsks(current) && current != chosen
	if !strayed && (proc.configured || chosen != "" || r.agent.AskingMode == "") {
		return nil
	}
	if mode := cmp.Or(chosen, r.agent.AskingMode); mode != "" {
		err := proc.conversation.Set(ctx, acp.Mode, mode)
		if err == nil || ctx.Err() != nil || proc.ended() {
			return err
		}
		proc.log.Info("cannot set a mode that asks", "error", err)
	}
	r.turn.note(r.agent.Name + " could not be put in a mode that asks, so the policy and the deny rules may not see what it does.")
	return nil
}

// forbidsEdits reports whether a mode is one that users pick so that nothing changes. In it
// agents do not refuse an edit: they ask, and the policy would allow it.
func forbidsEdits(mode string) bool { return mode == "plan" || mode == "read-only" }
