package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"acpbridge/adapter/internal/paths"

	"github.com/mark3labs/mcp-go/mcp"
)

// rootsWait is how long an older host may take to name its roots.
const rootsWait = 3 * time.Second

// A starter starts a call's turns in dir, which is empty for a follow-up that names none.
type starter func(c *call, ctx context.Context, dir string, roots []string) (*mcp.CallToolResult, error)

// A location is what a call says about where to work.
type location struct {
	cwd      string
	files    []string // the attachments and buffers
	followUp bool
}

// withDir calls start with the workspace and the host's roots, for which it asks only if they may matter.
func (c *call) withDir(ctx context.Context, at location, start starter) (*mcp.CallToolResult, error) {
	at.cwd = c.Config.Dirs.Expand(at.cwd)
	then := func(c *call, ctx context.Context, reply json.RawMessage) (*mcp.CallToolResult, error) {
		if ctx.Err() != nil {
			return nil, errors.New("the call ended before its turn began")
		}
		roots := localRoots(reply)
		dir, err := at.dir(roots)
		if err != nil {
			return nil, fmt.Errorf("the server has no working directory (%w): send the project's absolute path as cwd", err)
		}
		return start(c, ctx, dir, roots)
	}
	if !c.host.roots || at.isSettled() && !slices.ContainsFunc(at.files, at.mayBeOutside) {
		return then(c, ctx, nil)
	}
	waiting, cancel := context.WithTimeout(ctx, rootsWait)
	defer cancel()
	return c.ask(ctx, waiting, mcp.NewRootsInputRequest(), then)
}

// isSettled reports whether the workspace is known without the roots.
func (at location) isSettled() bool { return filepath.IsAbs(at.cwd) || at.followUp && at.cwd == "" }

func (at location) mayBeOutside(file string) bool {
	return !filepath.IsLocal(file) && (at.cwd == "" || !paths.Within(at.cwd, file))
}

// dir starts a relative or empty cwd at the first of the roots that fits best, else at the process's directory.
func (at location) dir(roots []string) (string, error) {
	if at.isSettled() {
		return at.cwd, nil
	}
	best, most := at.cwd, -1
	for _, root := range roots {
		dir := filepath.Join(root, at.cwd)
		if n := at.countIn(dir); n > most {
			best, most = dir, n
		}
	}
	return filepath.Abs(best)
}

// countIn counts what exists of dir, and of the files in it.
func (at location) countIn(dir string) (n int) {
	for _, file := range append([]string{dir}, at.files...) {
		if !filepath.IsAbs(file) {
			file = filepath.Join(dir, file)
		}
		if _, err := os.Stat(file); err == nil && paths.Within(dir, file) {
			n++
		}
	}
	return n
}

// localRoots returns the local directories in a reply to roots/list.
func localRoots(reply json.RawMessage) (dirs []string) {
	var list mcp.ListRootsResult
	if json.Unmarshal(reply, &list) != nil {
		return nil
	}
	for _, root := range list.Roots {
		if dir := paths.OfURI(root.URI); dir != "" {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
