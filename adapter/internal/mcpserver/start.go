package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/mcpserver/stdio"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/session/turn"
)

type promptArgs struct {
	Prompt   string       `json:"prompt" about:"The whole task, with the context it needs"`
	Agent    string       `json:"agent,omitempty" about:"Omit for the user's default"`
	Session  string       `json:"session,omitempty" about:"From an earlier result, to follow up; omit for a new conversation"`
	Cwd      string       `json:"cwd,omitempty" about:"Absolute path of the project"`
	Files    []string     `json:"files,omitempty" about:"Paths to attach, images too"`
	Buffers  []hostBuffer `json:"buffers,omitempty" about:"Unsaved text that you hold. Changes to it come back as a diff for you to apply"`
	Model    string       `json:"model,omitempty" about:"agent_list gives the models, modes and efforts"`
	Mode     string       `json:"mode,omitempty"`
	Effort   string       `json:"effort,omitempty"`
	Edits    string       `json:"edits,omitempty" values:"apply propose discard" about:"Default apply. propose holds them for agent_changes; discard suits a review"`
	View     string       `json:"view,omitempty" values:"mirror direct" about:"For a new session. Default mirror: a copy, in which git, installs and builds work and come back on apply. Choose direct only if the task needs the user's running servers or containers to see its edits: it writes to the real files at once, so no propose or discard"`
	WhenBusy string       `json:"when_busy,omitempty" values:"refuse queue steer" about:"If the session's turn is running. Default refuse. queue runs this next; steer adds it to that turn, or else queues it"`
	waitArg
}

func (c *call) prompt(ctx context.Context, args promptArgs) (*mcp.CallToolResult, error) {
	req := session.Request{
		Agent: args.Agent, Session: args.Session, Prompt: args.Prompt, Files: args.Files, Editor: c.Editor,
		Model: args.Model, Mode: args.Mode, Effort: args.Effort, Edits: session.Edits(args.Edits), Attended: true,
		View: config.View(args.View), WhenBusy: session.WhenBusy(args.WhenBusy),
	}
	at := location{cwd: args.Cwd, files: slices.Clone(args.Files), followUp: args.Session != ""}
	for _, b := range args.Buffers {
		at.files = append(at.files, b.Path)
		req.Buffers = append(req.Buffers, editor.Buffer{Path: b.Path, Text: b.Text, Dirty: true})
	}
	return c.withDir(ctx, at, func(c *call, ctx context.Context, dir string, roots []string) (*mcp.CallToolResult, error) {
		req.Dir, req.Roots = dir, roots
		w, err := c.start(ctx, req)
		if err != nil {
			return nil, explain(err, req.Session)
		}
		return c.follow(ctx, w)
	})
}

// start starts a turn, queues it, or adds its prompt to the running one.
func (c *call) start(ctx context.Context, req session.Request) (*watch, error) {
	var running *turn.Turn
	if req.WhenBusy == session.Queue || req.WhenBusy == session.Steer {
		running = c.runningTurn(ctx, req.Session)
	}
	t, err := c.Pool.Start(req)
	if errors.Is(err, session.ErrBusy) {
		running = c.runningTurn(ctx, req.Session)
		t, err = c.Pool.Start(req)
	}
	switch {
	case err != nil:
		return nil, err
	case t == running:
		return &watch{turns: []*turn.Turn{t}, notes: []string{"Your prompt joined the running turn."}}, nil
	}
	return &watch{turns: []*turn.Turn{t}, started: true, queued: t.Result().Turn == 0}, nil
}

// runningTurn returns the session's turn, if it has one. If the host has cancelled the call that
// started it, it waits for its end: the host was not told when that would be, and rightly takes
// the session to be free.
func (c *call) runningTurn(ctx context.Context, id string) *turn.Turn {
	t, _ := c.Pool.Turn(id) // Start reports what is wrong with the session.
	if c.starters.cancelled(t) {
		select {
		case <-t.Done():
		case <-ctx.Done():
		}
	}
	return t
}

// starters knows which call started a turn, while that call lasts.
type starters struct {
	calls sync.Map // *turn.Turn to the call's context
}

func (s *starters) add(ctx context.Context, t *turn.Turn) { s.calls.Store(t, ctx) }
func (s *starters) remove(t *turn.Turn)                   { s.calls.Delete(t) }

func (s *starters) cancelled(t *turn.Turn) bool {
	ctx, ok := s.calls.Load(t)
	return ok && stdio.Cancelled(ctx.(context.Context))
}

const maxCompared = 8

type compareArgs struct {
	Prompt string   `json:"prompt" about:"The whole task, with the context it needs"`
	Agents []string `json:"agents" about:"2 to 8 names"`
	Cwd    string   `json:"cwd,omitempty" about:"Absolute path of the project"`
	Files  []string `json:"files,omitempty" about:"Paths to attach, images too"`
	waitArg
}

func (c *call) compare(ctx context.Context, args compareArgs) (*mcp.CallToolResult, error) {
	if n := len(args.Agents); n < 2 || n > maxCompared {
		return nil, fmt.Errorf("agents has %s: send 2 to %d, or call agent_prompt for one", phrase.Count(n, "name"), maxCompared)
	}
	return c.withDir(ctx, location{cwd: args.Cwd, files: args.Files}, func(c *call, ctx context.Context, dir string, roots []string) (*mcp.CallToolResult, error) {
		w := &watch{started: true, refused: map[int]turn.Result{}}
		for i, agent := range args.Agents {
			t, err := c.Pool.Start(session.Request{
				Agent: agent, Dir: dir, Roots: roots, Prompt: args.Prompt, Files: args.Files, Editor: c.Editor,
				Edits: session.EditsPropose, Isolated: true, Attended: true,
			})
			switch {
			case err == nil:
				w.turns = append(w.turns, t)
			case errors.Is(err, session.ErrWorkspace) && len(w.turns) == 0: // the same for every agent
				return nil, err
			default:
				w.refused[i] = turn.Result{Agent: phrase.Clip(agent, 80), Status: turn.Failed, Error: err.Error()}
			}
		}
		return c.follow(ctx, w)
	})
}
