package agent

import (
	"context"
	"errors"
	"time"

	"github.com/sourcegraph/conc/panics"

	"acpbridge/acp"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/phrase"
)

// commandsPatience is how long a probe waits for slash commands, which some agents never list.
const commandsPatience = time.Second

// The values of Info.Login. Some agents ask for a login only at the first prompt.
const (
	LoginNeeded   = "needed"
	LoginNotAsked = "not asked for"
)

// Info is what a probe learns of an agent.
type Info struct {
	Name         string        `json:"name"`
	Program      string        `json:"program"`
	Version      string        `json:"version,omitempty"`
	Models       Choice        `json:"models,omitzero"`
	Modes        Choice        `json:"modes,omitzero"`
	Efforts      Choice        `json:"efforts,omitzero"`
	Commands     []Command     `json:"commands,omitempty"`
	Login        string        `json:"login"`
	LoginHint    string        `json:"login_hint,omitempty"`
	LoginMethods []LoginMethod `json:"login_methods,omitempty"`
}

// A Choice lists the values of a setting.
type Choice struct {
	Current string   `json:"current,omitempty"`
	Values  []string `json:"values,omitempty"`
}

// A Command is a slash command: a prompt of "/" and its name runs it.
type Command struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

// A probe is one start of an agent, shared by everybody who asks while it runs.
type probe struct {
	done chan struct{}
	info Info
	err  error
}

// Probe starts the agent in an empty directory, opens a conversation and ends it, all within
// start_timeout. It never starts a login.
func (l *Launcher) Probe(ctx context.Context, cfg *config.Config, name string) (Info, error) {
	agent, err := cfg.Agent(name)
	if err != nil {
		return Info{}, err
	}
	if err := l.enter(); err != nil {
		return Info{}, err
	}
	defer l.callers.Done()

	l.mu.Lock()
	shared := l.probes[agent.Name]
	if shared == nil {
		shared = &probe{done: make(chan struct{})}
		l.probes[agent.Name] = shared
		l.tasks.Go(func() { l.runProbe(shared, cfg, agent) })
	}
	l.mu.Unlock()
	select {
	case <-shared.done:
		return shared.info, shared.err
	case <-ctx.Done():
		return Info{}, context.Cause(ctx)
	}
}

func (l *Launcher) runProbe(shared *probe, cfg *config.Config, agent config.Agent) {
	ctx, cancel := l.startDeadline(l.ctx)
	defer cancel()
	proc, err := l.startAside(ctx, cfg, launch{agent: agent}, false)
	if shared.err = err; err == nil {
		defer proc.stop()
		if caught := panics.Try(func() { shared.info, shared.err = proc.inspect(ctx) }); caught != nil {
			shared.err = caught.AsError()
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.probes, agent.Name)
	close(shared.done)
}

func (proc *process) inspect(ctx context.Context) (Info, error) {
	info := Info{
		Name: proc.launch.agent.Name, Program: proc.program, Version: proc.conn.Agent().Version,
		Login: LoginNotAsked, LoginMethods: loginMethods(proc.conn.Agent()),
	}
	conversation, err := proc.conn.NewSession(ctx, acp.SessionOptions{Dir: proc.launch.place.Dir})
	if errors.Is(err, acp.ErrAuthRequired) {
		if proc.loginKey() == "" { // Else the first prompt logs it in.
			info.Login, info.LoginHint = LoginNeeded, proc.loginHint
		}
		return info, nil
	}
	if err != nil {
		return info, proc.startFailure(err)
	}
	proc.conversation = conversation
	ctx, cancel := context.WithTimeout(ctx, commandsPatience)
	defer cancel()
	info.fill(ctx, conversation)
	return info, nil
}

// fill takes in what a conversation offers. It waits for the commands until ctx ends.
func (info *Info) fill(ctx context.Context, conversation *acp.Session) {
	info.Models = Choice(conversation.Choice(acp.Model))
	info.Modes = Choice(conversation.Choice(acp.Mode))
	info.Efforts = Choice(conversation.Choice(acp.Effort))
	for _, c := range conversation.Commands(ctx) {
		info.Commands = append(info.Commands, Command{c.Name, phrase.Title(c.Description)})
	}
}

// Forget has the named agent delete its side of a conversation.
func (l *Launcher) Forget(ctx context.Context, cfg *config.Config, name, remote, conversation string) error {
	agent, err := cfg.Agent(name)
	if err != nil {
		return err
	}
	agent.Remote = remote
	ctx, cancel := l.startDeadline(ctx)
	defer cancel()
	proc, err := l.startAside(ctx, cfg, launch{agent: agent}, false)
	if err != nil {
		return err
	}
	defer proc.stop()
	return proc.conn.DeleteSession(ctx, conversation)
}
