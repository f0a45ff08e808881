package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"acpbridge/acp"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/phrase"
)

// Settings are what a session's requests choose.
type Settings struct{ Model, Mode, Effort string }

func settingsOf(s *acp.Session) Settings {
	return Settings{s.Choice(acp.Model).Current, s.Choice(acp.Mode).Current, s.Choice(acp.Effort).Current}
}

// sources has one setting's value from each source, in order of precedence.
type sources struct {
	setting    acp.Setting
	requested  string
	remembered *string
	configured string
}

// applySettings sets what the request names, else what earlier requests or the configuration
// name. That is free where nothing has changed. The model goes first: it limits the others.
func (x *exchange) applySettings(ctx context.Context) error {
	proc, req, kept := x.proc, &x.Settings, &x.Memory.Settings
	ctx, cancel := x.agent.launcher.startDeadline(ctx)
	defer cancel()
	if mode := proc.conversation.Choice(acp.Mode); x.Config.NeverAsks(mode.Current) && x.Config.ForbidsEdits(cmp.Or(req.Mode, kept.Mode, x.Config.Mode)) {
		// After a plan, an agent offers to go back to the mode that it had before.
		_ = x.set(ctx, acp.Mode, cmp.Or(x.Config.ModeToAsk(mode.Current, mode.Values), mode.Current))
	}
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
	if s.requested != "" {
		err := x.set(ctx, s.setting, s.requested)
		if err == nil {
			*s.remembered = s.requested
		}
		return err
	}
	warm, before := x.proc.state != unconfigured, x.proc.conversation.Choice(s.setting).Current
	err := x.set(ctx, s.setting, cmp.Or(*s.remembered, s.configured))
	_, gone := errors.AsType[*acp.ValueError](err)
	switch now := x.proc.conversation.Choice(s.setting).Current; {
	case gone && *s.remembered != "":
		x.Report.Note(fmt.Sprintf("%s no longer has the %s %q that this session used.", x.Config.Name, s.setting, *s.remembered))
		*s.remembered = ""
		return x.apply(ctx, s)
	case gone && warm: // as after a change of model
		x.Report.Note(fmt.Sprintf("%s does not have the configured %s %q now.", x.Config.Name, s.setting, s.configured))
		return nil
	case err != nil && *s.remembered == "":
		return fmt.Errorf("%s under [agents.%s]: %w", s.setting, x.Config.Name, err)
	case warm && now != before && x.Settings.Model == "":
		x.Report.Note(fmt.Sprintf("%s had changed its %s to %q, and was set back to %q.", x.Config.Name, s.setting, phrase.Title(before), now))
	}
	return err
}

// set changes a setting, unless value is empty. A mode may be given in any spelling.
func (x *exchange) set(ctx context.Context, setting acp.Setting, value string) error {
	if value == "" {
		return nil
	}
	if setting == acp.Mode {
		value = config.SpellMode(value, x.proc.conversation.Choice(acp.Mode).Values)
	}
	return x.proc.conversation.Set(ctx, setting, value)
}

// makeAsk keeps the agent asking, unless the user chose otherwise: the policy and the deny rules
// see only what the agent asks.
func (x *exchange) makeAsk(ctx context.Context) error {
	proc := x.proc
	chosen := cmp.Or(x.Memory.Settings.Mode, x.Config.Mode)
	if x.Config.NeverAsks(chosen) {
		return nil
	}
	for _, id := range slices.Sorted(maps.Keys(x.Config.AskingOptions)) {
		err := x.set(ctx, acp.Setting(id), x.Config.AskingOptions[id])
		if _, lacking := errors.AsType[*acp.ValueError](err); err != nil && !lacking {
			return err
		}
	}
	mode := proc.conversation.Choice(acp.Mode)
	silent, asking := x.Config.NeverAsks(mode.Current), x.Config.ModeToAsk(mode.Current, mode.Values)
	if chosen != "" || !silent && (proc.state != unconfigured || asking == "") {
		return nil
	}
	if asking != "" {
		err := x.set(ctx, acp.Mode, asking)
		if err == nil || ctx.Err() != nil || proc.ended() {
			return err
		}
		proc.log.Info("cannot set a mode that asks", "error", err)
	}
	x.Report.Note(x.Config.Name + " could not be put in a mode that asks, so the policy and the deny rules may not see what it does.")
	return nil
}
