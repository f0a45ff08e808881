package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"acpbridge/adapter/internal/mcpserver/stdio"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/workspace"
)

const (
	maxCompared = 8
	// rootsWait is how long an older host may take to name its roots.
	rootsWait = 3 * time.Second
	// cancelWait is how long agent_cancel waits for the agent to stop.
	cancelWait = 2 * time.Second
)

func (c *call) prompt(ctx context.Context) (*mcp.CallToolResult, error) {
	return c.withDir(ctx, func(c *call, ctx context.Context, dir string) (*mcp.CallToolResult, error) {
		req := c.request(dir)
		req.Agent = c.args.Agent
		turn, err := c.Pool.Start(req)
		if errors.Is(err, session.ErrBusy) && c.awaitAbandoned(ctx, req.Session) {
			turn, err = c.Pool.Start(req)
		}
		if err != nil {
			return nil, c.explain(err)
		}
		return c.follow(ctx, &watch{turns: []*session.Turn{turn}, started: true})
	})
}

// awaitAbandoned waits for the session's turn if the host has cancelled the call
// that started it. The host was not told when that turn would end, and rightly
// takes the session to be free.
func (c *call) awaitAbandoned(ctx context.Context, id string) bool {
	turn, err := c.Pool.Turn(id)
	if err != nil {
		return false
	}
	if starter, ok := c.starters.Load(turn); !ok || !stdio.Cancelled(starter.(context.Context)) {
		return turn.Result().Status.Ended()
	}
	select {
	case <-turn.Done():
		return true
	case <-ctx.Done():
		return false
	}
}

func (c *call) compare(ctx context.Context) (*mcp.CallToolResult, error) {
	if n := len(c.args.Agents); n < 2 || n > maxCompared {
		return nil, fmt.Errorf("agents has %s: send 2 to %d, or call agent_prompt for one", phrase.Count(n, "name"), maxCompared)
	}
	return c.withDir(ctx, func(c *call, ctx context.Context, dir string) (*mcp.CallToolResult, error) {
		w := &watch{started: true, refused: map[int]session.Result{}}
		for i, agent := range c.args.Agents {
			req := c.request(dir)
			req.Agent, req.Edits, req.Isolated = agent, session.EditsPropose, true
			turn, err := c.Pool.Start(req)
			switch {
			case err == nil:
				w.turns = append(w.turns, turn)
			case errors.Is(err, session.ErrWorkspace) && len(w.turns) == 0: // the same for every agent
				return nil, c.explain(err)
			default:
				w.refused[i] = session.Result{Agent: phrase.Clip(agent, 80), Status: session.Failed, Error: err.Error()}
			}
		}
		return c.follow(ctx, w)
	})
}

func (c *call) request(dir string) session.Request {
	a := c.args
	req := session.Request{
		Session: a.Session, Dir: dir, Prompt: a.Prompt, Files: a.Files, Editor: c.Editor,
		Model: a.Model, Mode: a.Mode, Effort: a.Effort, Edits: session.Edits(a.Edits), Attended: true,
	}
	for _, b := range a.Buffers {
		req.Buffers = append(req.Buffers, workspace.Buffer{Path: b.Path, Text: b.Text, Dirty: true})
	}
	return req
}

// explain adds, to an error of the session package, what to send over MCP.
func (c *call) explain(err error) error {
	switch {
	case errors.Is(err, session.ErrBusy) && !errors.Is(err, session.ErrElsewhere):
		return fmt.Errorf("%w (%s, or agent_cancel)", err, invocation("agent_wait", c.args.Session, ""))
	case errors.Is(err, session.ErrUnknownSession):
		return fmt.Errorf("%w (agent_list lists them)", err)
	}
	return err
}

// withDir calls start with the workspace: cwd, else the host's first root, else
// the process's directory. A follow-up without cwd needs none.
func (c *call) withDir(ctx context.Context, start func(*call, context.Context, string) (*mcp.CallToolResult, error)) (*mcp.CallToolResult, error) {
	then := func(c *call, ctx context.Context, reply json.RawMessage) (*mcp.CallToolResult, error) {
		if ctx.Err() != nil {
			return nil, errors.New("the call ended before its turn began")
		}
		dir, err := c.dir(firstRoot(reply))
		if err != nil {
			return nil, err
		}
		return start(c, ctx, dir)
	}
	if !c.host.roots || filepath.IsAbs(c.cwd()) || c.followsUp() {
		return then(c, ctx, nil)
	}
	patience, cancel := context.WithTimeout(ctx, rootsWait)
	defer cancel()
	return c.ask(ctx, patience, mcp.NewRootsInputRequest(), then)
}

func (c *call) followsUp() bool { return c.args.Session != "" && c.args.Cwd == "" }

// cwd is the argument of that name, with a leading ~ expanded.
func (c *call) cwd() string {
	if rest, ok := strings.CutPrefix(c.args.Cwd, "~"); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
		return filepath.Join(c.Config.Dirs.Home, rest)
	}
	return c.args.Cwd
}

func (c *call) dir(root string) (string, error) {
	if cwd := c.cwd(); filepath.IsAbs(cwd) || c.followsUp() {
		return cwd, nil
	}
	dir, err := filepath.Abs(filepath.Join(cmp.Or(root, "."), c.cwd()))
	if err != nil {
		return "", fmt.Errorf("the server has no working directory (%w): send the project's absolute path as cwd", err)
	}
	return dir, nil
}

// firstRoot returns the first local directory in a reply to roots/list, if any.
func firstRoot(reply json.RawMessage) string {
	var list mcp.ListRootsResult
	if json.Unmarshal(reply, &list) != nil {
		return ""
	}
	for _, root := range list.Roots {
		u, err := url.Parse(root.URI)
		if err != nil || u.Scheme != "file" || u.Host != "" && u.Host != "localhost" {
			continue
		}
		if drive := strings.TrimPrefix(u.Path, "/"); filepath.VolumeName(drive) != "" {
			return filepath.FromSlash(drive)
		}
		return filepath.FromSlash(u.Path)
	}
	return ""
}

func (c *call) wait(ctx context.Context) (*mcp.CallToolResult, error) {
	turn, err := c.Pool.Turn(c.args.Session)
	if err != nil {
		return nil, c.explain(err)
	}
	return c.follow(ctx, &watch{turns: []*session.Turn{turn}})
}

func (c *call) respond(ctx context.Context) (*mcp.CallToolResult, error) {
	turn, err := c.Pool.Turn(c.args.Session)
	if err != nil {
		return nil, c.explain(err)
	}
	answer := session.Answer{Allow: c.args.Answer == allow, Values: c.args.Values, By: "the host, through agent_respond"}
	if err := turn.Respond(c.args.Request, answer); err != nil {
		return nil, err
	}
	return c.follow(ctx, &watch{turns: []*session.Turn{turn}})
}

func (c *call) cancel(ctx context.Context) (*mcp.CallToolResult, error) {
	turn, err := c.Pool.Turn(c.args.Session)
	if err != nil {
		return nil, c.explain(err)
	}
	var notes []string
	if turn.Result().Status.Ended() {
		notes = append(notes, "No turn was running; this is the last one's result.")
	}
	turn.Cancel()
	if c.args.Close {
		ctx, cancel := context.WithDeadline(ctx, c.deadline)
		defer cancel()
		if err := c.Pool.End(ctx, c.args.Session); err != nil {
			return nil, c.explain(err)
		}
		notes = append(notes, "The agent's process has ended. A follow-up starts it again.")
	}
	select {
	case <-turn.Done():
	case <-ctx.Done():
	case <-time.After(cancelWait):
		notes = append(notes, "The agent has been told to stop, and is ended in a few seconds if it does not.")
	}
	return turnResult(withNotes(turn.Result(), notes...)), nil
}
