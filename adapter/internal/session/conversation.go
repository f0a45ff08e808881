package session

import (
	"context"
	"errors"
	"fmt"

	"acpbridge/acp"
	"acpbridge/sandbox"
)

// place says how the session's agent would be started now.
func (r *run) place(ctx context.Context) (l launch, err error) {
	if r.view.placement, err = r.view.Prepare(ctx); err != nil {
		return l, err
	}
	l = launch{agent: r.agent, peer: r.agent.Name + "/" + r.session.id, dir: r.view.placement.Dir, generation: r.view.placement.Generation}
	if r.view.contained {
		l.container, err = r.pool.container(r.agent, r.mounts())
	}
	return l, err
}

// ensureProcess leaves the session with a process that is what a fresh start would give, and
// reports whether that is the one that it had.
func (r *run) ensureProcess(ctx context.Context) (warm bool, err error) {
	l, err := r.place(ctx)
	if err != nil {
		return false, err
	}
	if proc := r.session.process; proc != nil {
		reason, err := proc.staleReason(l)
		if err != nil || reason == "" {
			r.placed = proc
			return true, err
		}
		r.turn.note(r.agent.Name + " was started again, since " + r.view.ToUser(reason) + ".")
		r.dropProcess()
	}
	return false, r.launch(ctx, l)
}

// relaunch replaces the session's process with one like it.
func (r *run) relaunch(ctx context.Context) error {
	l := r.session.process.launch
	r.dropProcess()
	return r.launch(ctx, l)
}

// launch starts the session's process.
func (r *run) launch(ctx context.Context, l launch) error {
	p, s := r.pool, r.session
	r.turn.setActivity("Starting " + r.agent.Name)

	// The session has a seat, so this waits only for a retired process to exit.
	select {
	case p.processes <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	proc := &process{gone: func() { <-p.processes }}
	l.client = proc.client(r.agent.ClientFS)
	if err := p.start(ctx, proc, l); err != nil {
		proc.kill()
		return err
	}
	proc.terminals = sandbox.NewTerminals(sandbox.TerminalOptions{Dir: r.view.AgentRoot(), Env: proc.env, Container: l.container})
	s.process, r.placed = proc, proc
	p.tasks.Go(func() { p.retireAtExit(s, proc) })
	return nil
}

func (r *run) mounts() []sandbox.Mount {
	mounts := make([]sandbox.Mount, len(r.view.placement.Mounts))
	for i, m := range r.view.placement.Mounts {
		mounts[i] = sandbox.Mount(m)
	}
	return mounts
}

// retireAtExit frees the seat of an agent that ends between turns.
func (p *Pool) retireAtExit(s *session, proc *process) {
	<-proc.conn.Done()
	p.mu.Lock()
	defer p.mu.Unlock()
	if !s.claimed && s.process == proc {
		proc.log.Warn("an idle agent ended; the next prompt starts it again", "stderr", proc.child.Stderr())
		p.retire(s)
	}
}

func (r *run) dropProcess() {
	r.session.process.stop()
	r.session.process = nil
}

// openConversation gives a new process the session's conversation, or failing that a new one.
func (r *run) openConversation(ctx context.Context) error {
	if r.session.process.conversation != nil {
		return nil
	}
	if r.record.Conversation != "" && r.lost == nil {
		if err := r.restore(ctx); err != nil || r.restored {
			return err
		}
	}
	proc := r.session.process
	ctx, cancel := r.pool.startDeadline(ctx)
	defer cancel()
	var err error
	if proc.conversation, err = proc.conn.NewSession(ctx, r.sessionOptions()); err != nil {
		return r.pool.startFailure(proc, r.agent, err)
	}
	// Only now is the old conversation given up: a fault that stops both may pass.
	if r.lost != nil {
		r.turn.note(fmt.Sprintf("The earlier context was lost, so this turn began a new conversation: %s.", oneLine(r.lost.Error())))
		r.record.Conversation, r.record.Counted = "", Usage{}
	}
	return nil
}

// restore tries to go on with the stored conversation. If it returns nil without having
// restored it, the session has a process that is fit for a new one.
func (r *run) restore(ctx context.Context) error {
	proc := r.session.process
	r.turn.setActivity("Restoring the conversation")
	deadline, cancel := r.pool.startDeadline(ctx)
	defer cancel()
	var err error
	proc.conversation, err = proc.conn.RestoreSession(deadline, r.record.Conversation, r.sessionOptions())
	switch {
	case err == nil:
		r.restored = true
		return nil
	case ctx.Err() != nil, errors.Is(err, acp.ErrAuthRequired):
		return r.pool.startFailure(proc, r.agent, err)
	}
	if r.restored, r.lost = false, err; proc.ended() {
		r.lost = fmt.Errorf("the agent failed to restore it: %w", proc.failure(err))
	}
	if can := proc.conn.Agent().Can; !can.Resume && !can.Load {
		return nil
	}
	// A failed restore can leave a process unable to open any conversation.
	proc.kill()
	return r.relaunch(ctx)
}

// rememberConversation stores a new conversation's id before its first prompt, so that it can
// be restored even if the bridge is killed during that turn.
func (r *run) rememberConversation() error {
	proc := r.session.process
	if r.record.Conversation == proc.conversation.ID() {
		return nil
	}
	r.record.Conversation, r.record.Deletable = proc.conversation.ID(), proc.conn.Agent().Can.Delete
	if r.agent.CannotAsk != "" {
		r.turn.note(r.agent.CannotAsk)
	}
	return r.pool.store.save(r.record)
}

func (r *run) sessionOptions() acp.SessionOptions {
	opts := acp.SessionOptions{Dir: r.view.placement.Dir, CumulativeUsage: r.agent.CumulativeUsage, Counted: r.record.Counted.forAgent()}
	for _, s := range r.agent.MCPServers {
		opts.MCPServers = append(opts.MCPServers, acp.MCPServer{Name: s.Name, Command: s.Command, Env: s.Env, URL: s.URL, Headers: s.Headers})
	}
	return opts
}
