package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"acpbridge/acp"
	"acpbridge/adapter/internal/phrase"
)

// openConversation gives a new process the session's conversation, or failing that a new one.
func (x *exchange) openConversation(ctx context.Context) error {
	if x.proc.conversation != nil {
		return nil
	}
	if begun := x.Memory.BegunIn; x.Memory.Conversation != "" && begun != "" && begun != x.Place.Dir {
		// Some agents would go on working in the old directory, which may now be another session's.
		x.origin, x.lost = replacing, fmt.Errorf("%s can go on only in its old directory, which has moved or is in use by another session", x.Config.Name)
	}
	if x.Memory.Conversation != "" && x.origin != replacing {
		if err := x.restore(ctx); err != nil || x.origin == restored {
			return err
		}
	}
	ctx, cancel := x.agent.launcher.startDeadline(ctx)
	defer cancel()
	var err error
	x.proc.conversation, err = x.withKeyLogin(ctx, func() (*acp.Session, error) { return x.proc.conn.NewSession(ctx, x.sessionOptions()) })
	if err != nil {
		return x.proc.startFailure(err)
	}
	// Only now is the old conversation given up: a fault that stops both may pass.
	if x.origin == replacing {
		x.Report.Note(fmt.Sprintf("The earlier context was lost, so this turn began a new conversation: %s.", phrase.Title(x.lost.Error())))
		x.Memory.Conversation, x.Memory.Counted = "", acp.Usage{}
	}
	return nil
}

// restore tries to go on with the stored conversation. If it returns nil without having
// restored it, the process is fit for a new one.
func (x *exchange) restore(ctx context.Context) error {
	proc := x.proc
	x.Report.SetActivity("Restoring the conversation")
	deadline, cancel := x.agent.launcher.startDeadline(ctx)
	defer cancel()
	var err error
	proc.conversation, err = x.withKeyLogin(deadline, func() (*acp.Session, error) {
		return proc.conn.RestoreSession(deadline, x.Memory.Conversation, x.sessionOptions())
	})
	switch {
	case err == nil:
		x.origin = restored
		return nil
	case ctx.Err() != nil, errors.Is(err, acp.ErrAuthRequired):
		return proc.startFailure(err)
	}
	if x.origin, x.lost = replacing, err; proc.ended() {
		x.lost = fmt.Errorf("the agent failed to restore it: %w", proc.failure(err))
	}
	if can := proc.conn.Agent().Can; !can.Resume && !can.Load {
		return nil
	}
	// A failed restore can leave a process unable to open any conversation.
	proc.kill()
	return x.restart(ctx)
}

// saveConversation stores a new conversation's id before its first prompt, so that it can
// be restored even if the bridge is killed during that turn.
func (x *exchange) saveConversation() error {
	id := x.proc.conversation.ID()
	if x.Memory.Conversation == id {
		return nil
	}
	x.Memory.Conversation, x.Memory.Deletable = id, x.proc.conn.Agent().Can.Delete
	if x.Config.BoundToDir {
		x.Memory.BegunIn = x.Place.Dir
	}
	if x.Briefing != "" {
		// Embedded, so that agents do not take it for the user's words, or into a title.
		x.Blocks = append(x.Blocks, acp.Block{Kind: acp.BlockResource, URI: "acp-bridge:briefing", MIME: "text/plain", Text: x.Briefing})
		x.Briefing = ""
	}
	if x.Config.CannotAsk != "" {
		x.Report.Note(x.Config.CannotAsk)
	}
	if len(x.Config.Missed) > 0 {
		x.Report.Note(fmt.Sprintf("%s finds its %s for this project by the path, and the mirror has another. "+
			"It has all that only when it is contained, or in the direct view.", x.Config.Name, strings.Join(x.Config.Missed, " and ")))
	}
	if spoken := x.proc.conn.Protocol(); spoken < x.Config.Protocol {
		x.Report.Note(fmt.Sprintf("%s lacks version %d of ACP, and is spoken to in version %d; remove protocol under [agents.%[1]s].",
			x.Config.Name, x.Config.Protocol, spoken))
	}
	return x.Save()
}

func (x *exchange) sessionOptions() acp.SessionOptions {
	opts := acp.SessionOptions{Dir: x.Place.Dir, Meta: x.Config.SessionMeta, CumulativeUsage: x.Config.CumulativeUsage, Counted: x.Memory.Counted}
	for _, s := range x.proc.servers(x.Config) {
		opts.MCPServers = append(opts.MCPServers, acp.MCPServer{Name: s.Name, Command: s.Command, Env: s.Env, URL: s.URL, Headers: s.Headers})
	}
	return opts
}
