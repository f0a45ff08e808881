package session

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/sourcegraph/conc/panics"

	"acpbridge/acp"
	"acpbridge/adapter/internal/config"
	"acpbridge/sandbox"
)

// commandsPatience is how long a probe waits for slash commands, which some agents never list.
const commandsPatience = time.Second

// The values of AgentInfo.Login. Some agents ask for a login only at the first prompt.
const (
	LoginNeeded   = "needed"
	LoginNotAsked = "not asked for"
)

// AgentInfo is what a probe learns of an agent.
type AgentInfo struct {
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
	info AgentInfo
	err  error
}

// Probe starts the agent in an empty directory, opens a conversation and ends it, all within
// start_timeout. It never starts a login.
func (p *Pool) Probe(ctx context.Context, name string) (AgentInfo, error) {
	agent, err := p.config().Agent(name)
	if err != nil {
		return AgentInfo{}, err
	}
	if err := p.enter(); err != nil {
		return AgentInfo{}, err
	}
	defer p.callers.Done()

	p.mu.Lock()
	shared := p.probes[agent.Name]
	if shared == nil {
		shared = &probe{done: make(chan struct{})}
		p.probes[agent.Name] = shared
		p.tasks.Go(func() { p.runProbe(shared, agent) })
	}
	p.mu.Unlock()
	if err := await(ctx, shared.done); err != nil {
		return AgentInfo{}, err
	}
	return shared.info, shared.err
}

func (p *Pool) runProbe(shared *probe, agent config.Agent) {
	ctx, cancel := p.startDeadline(p.ctx)
	defer cancel()
	proc, dir, err := p.startAside(ctx, agent, false, launch{})
	if shared.err = err; err == nil {
		defer proc.stop()
		if caught := panics.Try(func() { shared.info, shared.err = p.inspect(ctx, proc, agent, dir) }); caught != nil {
			shared.err = caught.AsError()
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.probes, agent.Name)
	close(shared.done)
}

func (p *Pool) inspect(ctx context.Context, proc *process, agent config.Agent, dir string) (AgentInfo, error) {
	info := AgentInfo{
		Name: agent.Name, Program: proc.program, Version: proc.conn.Agent().Version,
		Login: LoginNotAsked, LoginMethods: loginMethods(proc.conn.Agent()),
	}
	conversation, err := proc.conn.NewSession(ctx, acp.SessionOptions{Dir: dir})
	if errors.Is(err, acp.ErrAuthRequired) {
		info.Login, info.LoginHint = LoginNeeded, p.loginHint(agent)
		return info, nil
	}
	if err != nil {
		return info, p.startFailure(proc, agent, err)
	}
	proc.conversation = conversation
	info.Models = Choice(conversation.Choice(acp.Model))
	info.Modes = Choice(conversation.Choice(acp.Mode))
	info.Efforts = Choice(conversation.Choice(acp.Effort))

	ctx, cancel := context.WithTimeout(ctx, commandsPatience)
	defer cancel()
	for _, c := range conversation.Commands(ctx) {
		info.Commands = append(info.Commands, Command{c.Name, oneLine(c.Description)})
	}
	return info, nil
}

// startAside starts an agent outside any session, in an empty directory. Only for a login may
// it open a browser and write wherever it keeps its keys.
func (p *Pool) startAside(ctx context.Context, agent config.Agent, login bool, l launch) (*process, string, error) {
	if p.nested() {
		return nil, "", ErrNested
	}
	// Always the same directory, since agents keep a history for each one that they see.
	dir := filepath.Join(p.opts.Config.Dirs.Cache, "empty")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, "", err
	}
	l.agent, l.peer, l.dir = agent, agent.Name, dir
	if !login {
		l.env = []string{"BROWSER=false"}
		contained, err := p.contains(p.config(), false)
		if contained {
			l.container, err = p.container(agent, []sandbox.Mount{{Source: dir, Target: dir}})
		}
		if err != nil {
			return nil, "", err
		}
	}
	proc := &process{}
	return proc, dir, p.start(ctx, proc, l)
}

// forget has the agent delete its side of a session's conversation.
func (p *Pool) forget(ctx context.Context, rec *record) error {
	agent, err := p.config().Agent(rec.Agent)
	if err != nil {
		return err
	}
	ctx, cancel := p.startDeadline(ctx)
	defer cancel()
	proc, _, err := p.startAside(ctx, agent, false, launch{})
	if err != nil {
		return err
	}
	defer proc.stop()
	return proc.conn.DeleteSession(ctx, rec.Conversation)
}
