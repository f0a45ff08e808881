package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"

	"acpbridge/acp"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/phrase"
)

// An Agent is one session's agent, through as many processes as that takes. Running and Steer are safe for
// concurrent use; the other methods are for whoever holds the session.
type Agent struct {
	launcher  *Launcher
	session   string
	hooks     Hooks
	process   atomic.Pointer[process]
	prompting atomic.Pointer[acp.Session] // while a prompt is with the agent
	warmUp    atomic.Pointer[warmUp]      // until a prompt takes it over
}

// Hooks connect an agent to its session, during turns and between them. None may wait for the agent.
type Hooks struct {
	Client     ClientFunc
	Background func(acp.Event)              // takes the events between turns
	Settings   func(config.Agent, Settings) // is told the settings before each prompt, and when the agent changes one
	Exited     func(stderr string)          // is called whenever a process has ended
}

// NewAgent starts nothing yet.
func (l *Launcher) NewAgent(session string, hooks Hooks) *Agent {
	return &Agent{launcher: l, session: session, hooks: hooks}
}

// A Request asks the agent for one turn.
type Request struct {
	Config   config.Agent
	Place    Placement
	Blocks   []acp.Block
	Briefing string       // follows the first prompt of a conversation, if it is not empty
	Settings Settings     // to change
	Memory   *Memory      // which Prompt keeps up to date
	Save     func() error // stores Memory before the turn has ended
	Report   Reporter
}

// Memory is what a later process needs to go on with the conversation.
type Memory struct {
	Conversation string // the agent's own id for it
	BegunIn      string // its working directory, if the agent is bound to that
	Deletable    bool   // the agent can delete it
	Counted      acp.Usage
	Settings     Settings
}

// A Reporter is told how a turn goes.
type Reporter interface {
	Note(notes ...string)
	SetActivity(activity string)
	// Prompting says that the prompt is being sent, and whether it is a slash command.
	Prompting(isCommand bool)
	Observe(acp.Event)
	// Accepted reports whether the agent has said or done anything in the turn.
	Accepted() bool
}

// An exchange is one call of Prompt.
type exchange struct {
	Request
	agent  *Agent
	proc   *process
	origin origin
	lost   error // why the origin is replacing
}

// An origin says where a turn's conversation comes from.
type origin int

const (
	continuing origin = iota // it was open already, or is the session's first
	restored                 // from an earlier process
	replacing                // it takes the place of one that cannot go on
)

// Prompt runs one turn. It first starts the agent, unless that is running just as a fresh start
// would leave it, and restores the conversation.
func (a *Agent) Prompt(ctx context.Context, req Request) (acp.Outcome, error) {
	x := &exchange{Request: req, agent: a}
	if err := x.takeOverWarmUp(ctx); err != nil {
		return acp.Outcome{}, err
	}
	warm, err := x.ensureProcess(ctx)
	if err != nil {
		return acp.Outcome{}, err
	}
	outcome, err := x.promptWithRetry(ctx, warm)
	if proc := x.proc; proc != nil {
		proc.endTurn(ctx.Err() != nil)
	}
	return outcome, err
}

// ensureProcess reports whether the process is the one that the agent had.
func (x *exchange) ensureProcess(ctx context.Context) (warm bool, err error) {
	if x.proc = x.agent.process.Load(); x.agent.Running() {
		reason, err := x.staleReason()
		if err != nil || reason == "" {
			return true, err
		}
		x.Report.Note(x.Config.Name + " was started again, since " + reason + ".")
	}
	return false, x.restart(ctx)
}

// staleReason says why the process is not what a fresh start would give, or nothing if it is.
func (x *exchange) staleReason() (string, error) {
	was := x.proc.launch
	outdated, err := x.outdated()
	switch {
	case err != nil:
		return "", err
	case !sameSettings(was.agent, x.Config):
		return "its settings have changed", nil
	case was.place.Generation != x.Place.Generation || was.place.Dir != x.Place.Dir:
		return "the project or its mirror had been replaced", nil
	case len(outdated) > 0:
		return phrase.Some(outdated, 3) + " had been made, replaced or removed", nil
	}
	return "", nil
}

// sameSettings compares the exported fields, since a preset also has functions.
func sameSettings(a, b config.Agent) bool {
	a.Missed, b.Missed = nil, nil
	first, _ := json.Marshal(a)
	second, err := json.Marshal(b)
	return err == nil && bytes.Equal(first, second)
}

// outdated lists the paths at which a fresh start on this machine would be given something else.
func (x *exchange) outdated() ([]string, error) {
	if x.proc.snapshot == nil {
		return nil, nil
	}
	fresh, err := x.agent.launcher.command(launch{agent: x.Config, place: x.Place}, x.proc.env)
	if err != nil {
		return nil, err
	}
	return x.proc.snapshot.Outdated(fresh)
}

// restart stops the agent's process, if it has one, and starts another.
func (x *exchange) restart(ctx context.Context) (err error) {
	a, l := x.agent, x.agent.launcher
	a.stopProcess()
	x.proc = nil
	x.Report.SetActivity("Starting " + x.Config.Name)
	// The session has a slot, so this waits only for a stopped process to exit.
	select {
	case l.processes <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	proc, err := l.start(ctx, launch{
		agent: x.Config, place: x.Place, peer: x.Config.Name + "/" + a.session, client: a.client, gone: func() { <-l.processes },
	})
	if err != nil {
		return err
	}
	x.proc = proc
	a.process.Store(proc)
	l.tasks.Go(func() {
		<-proc.conn.Done()
		a.hooks.Exited(proc.child.Stderr())
	})
	return nil
}

func (x *exchange) promptWithRetry(ctx context.Context, warm bool) (acp.Outcome, error) {
	outcome, err := x.prompt(ctx)
	if ctx.Err() != nil || x.Report.Accepted() {
		return outcome, err
	}
	// The agent gave no sign of having taken the prompt, so it is safe to send it once more.
	switch {
	case warm && errors.Is(err, acp.ErrClosed):
		x.Report.Note(x.Config.Name + " had ended since its last turn, and was started again.")
	case warm && err == nil && x.proc.state == cancelled:
		// Some agents answer nothing after a cancel, until their conversation is restored.
	case x.origin == restored && outcome.Stop == acp.Refusal:
		x.origin, x.lost = replacing, errors.New("the agent restored the conversation, then refused to go on with it")
	default:
		return outcome, err
	}
	if err := x.restart(ctx); err != nil {
		return acp.Outcome{}, err
	}
	return x.prompt(ctx)
}

// prompt sends the prompt to the running process, opening its conversation first if need be.
func (x *exchange) prompt(ctx context.Context) (acp.Outcome, error) {
	if err := x.openConversation(ctx); err != nil {
		return acp.Outcome{}, err
	}
	x.proc.watched.Store(nil)
	var outcome acp.Outcome
	err := x.applySettings(ctx)
	if err == nil {
		err = x.saveConversation()
	}
	if err == nil {
		outcome, err = x.send(ctx)
	}
	switch {
	case err == nil:
		return outcome, nil
	case errors.Is(err, acp.ErrAuthRequired):
		return outcome, x.proc.startFailure(err)
	}
	return outcome, fmt.Errorf("%s: %w", x.Config.Name, x.proc.hintAtWritable(x.proc.explain(err), false))
}

func (x *exchange) send(ctx context.Context) (acp.Outcome, error) {
	a, conversation := x.agent, x.proc.conversation
	x.proc.watched.Store(conversation)
	a.reportSettings(x.proc)
	x.Report.Prompting(conversation.IsCommand(x.Blocks[0].Text))
	a.prompting.Store(conversation)
	defer a.prompting.Store(nil)
	outcome, err := conversation.Prompt(ctx, x.Blocks, func(e acp.Event) {
		if x.Report.Observe(e); e.Kind == acp.EventSettings {
			a.reportSettings(x.proc)
		}
	})
	x.Memory.Counted = conversation.Counted()
	return outcome, err
}

func (a *Agent) client(terminals Terminals) acp.Client {
	client := a.hooks.Client(terminals)
	client.Background = func(_ string, e acp.Event) {
		if proc := a.process.Load(); proc != nil && e.Kind == acp.EventSettings {
			a.reportSettings(proc)
		}
		a.hooks.Background(e)
	}
	return client
}

func (a *Agent) reportSettings(proc *process) {
	if conversation := proc.watched.Load(); conversation != nil {
		a.hooks.Settings(proc.launch.agent, settingsOf(conversation))
	}
}

// Mode returns the agent's current mode, or nothing if it has none or is not running.
func (a *Agent) Mode() string {
	if proc := a.process.Load(); proc != nil && !a.isWarming() && proc.conversation != nil {
		return settingsOf(proc.conversation).Mode
	}
	return ""
}

// Steer adds a prompt to the running turn. If there is none, the error is acp.ErrIdle, and if
// the agent cannot, errors.ErrUnsupported.
func (a *Agent) Steer(ctx context.Context, prompt func() ([]acp.Block, error)) error {
	conversation := a.prompting.Load()
	if conversation == nil {
		return acp.ErrIdle
	}
	blocks, err := prompt()
	if err != nil {
		return err
	}
	ctx, cancel := a.launcher.startDeadline(ctx)
	defer cancel()
	return conversation.Steer(ctx, blocks)
}

// Running reports whether the agent has a process that can take a prompt, or is starting one ahead of it.
func (a *Agent) Running() bool {
	if a.isWarming() {
		return true
	}
	proc := a.process.Load()
	return proc != nil && !proc.ended()
}

// Replaced lists the paths that were replaced or removed under the agent's process.
func (a *Agent) Replaced() []string {
	if proc := a.process.Load(); proc != nil {
		return proc.replaced()
	}
	return nil
}

// Stop lets the agent save its state and exit, and returns when its whole tree is gone.
func (a *Agent) Stop() {
	a.endWarmUp()
	a.stopProcess()
}

func (a *Agent) stopProcess() {
	if proc := a.process.Swap(nil); proc != nil {
		proc.stop()
	}
}

// Kill is like Stop, but ends the tree at once.
func (a *Agent) Kill() {
	a.endWarmUp()
	if proc := a.process.Swap(nil); proc != nil {
		proc.kill()
	}
}
