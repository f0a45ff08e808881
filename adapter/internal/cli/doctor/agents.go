package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/remote"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/session/agent"
)

// agentCheckers covers the agents that are installed or that the user asked for,
// and the demo, which shows whether the bridge itself works.
func (d *Doctor) agentCheckers() []checker {
	c, err := d.Config.ForWorkspace(d.Dir)
	if err != nil {
		return nil // The check of the configuration says why.
	}
	fallback, noDefault := c.Agent("")
	installed := c.Installed()
	var checkers []checker
	var absent []string
	for _, name := range c.Names() {
		a, err := c.Agent(name)
		switch {
		case err != nil || d.Agent != "" && name != d.Agent:
		case name == fallback.Name || name == config.Demo || !a.Preset || slices.Contains(installed, name):
			checkers = append(checkers, checker{"agent " + name, func(ctx context.Context) Check {
				return d.checkAgent(ctx, a, name == fallback.Name)
			}})
		default:
			absent = append(absent, name)
		}
	}
	switch {
	case noDefault != nil:
		checkers = append(checkers, checker{"agents", func(context.Context) Check {
			return Check{Status: Fail, Detail: noDefault.Error()}
		}})
	case len(absent) > 0:
		checkers = append(checkers, checker{"other agents", func(context.Context) Check {
			return Check{Status: Info, Detail: fmt.Sprintf("not installed: %s; see `%s agents`", strings.Join(absent, ", "), d.Program)}
		}})
	}
	return checkers
}

func (d *Doctor) checkAgent(ctx context.Context, a config.Agent, isDefault bool) Check {
	trouble := Warn
	if isDefault || a.Name == config.Demo {
		trouble = Fail
	}
	program, err := a.Program()
	if err != nil {
		return Check{Status: trouble, Detail: err.Error()}
	}
	info, err := d.Pool.Probe(ctx, a.Name)
	if errors.Is(err, remote.ErrUnreachable) {
		return Check{Status: trouble, Detail: program + " cannot be reached", Fix: "see remote " + a.Remote + ", above"}
	}
	if err != nil {
		return Check{
			Status: trouble,
			Detail: fmt.Sprintf("%s\n%v", d.Config.Dirs.Abbreviate(program), err),
			Fix:    d.startFix(a, err),
		}
	}
	facts := []string{d.Config.Dirs.Abbreviate(program)}
	if info.Version != "" {
		facts = append(facts, "version "+info.Version)
	}
	if isDefault {
		facts = append(facts, "the default")
	}
	if a.Preset && !a.Tested && a.Name != config.Demo {
		facts = append(facts, "an untested preset")
	}
	if info.Login == agent.LoginNeeded {
		return Check{Status: trouble, Detail: strings.Join(append(facts, "needs a login"), ", "), Fix: info.LoginHint}
	}
	if fault, fix := wrongSetting(a, info); fault != "" {
		return Check{Status: trouble, Detail: strings.Join(append(facts, fault), ", "), Fix: fix}
	}
	return Check{Status: OK, Detail: strings.Join(append(facts, "opened a session"), ", ")}
}

// startFix is the cure for an agent that is installed but opened no session.
func (d *Doctor) startFix(a config.Agent, err error) string {
	switch {
	case errors.Is(err, session.ErrNested):
		return "run this in a terminal of your own"
	case a.Remote != "" && errors.Is(err, config.ErrNotInstalled):
		return "install it on " + a.Remote + ", where a shell that is not interactive must find it"
	case a.Remote == "" && d.Config.Contain == config.ContainRequire && d.Pool.Containment(a) != nil:
		return "see containment, above"
	case a.Install != "":
		return "update it: " + a.Install
	}
	return fmt.Sprintf("see what it prints: %s agents %s --log-level debug", d.Program, a.Name)
}
