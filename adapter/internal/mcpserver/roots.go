package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
)

// rootsWait is how long an older host may take to name its roots.
const rootsWait = 3 * time.Second

// withDir calls start with the workspace: cwd, which if it is relative or empty starts at the
// host's first root, else at the process's directory.
func (c *call) withDir(ctx context.Context, cwd string, start func(*call, context.Context, string) (*mcp.CallToolResult, error)) (*mcp.CallToolResult, error) {
	cwd = c.Config.Dirs.Expand(cwd)
	if filepath.IsAbs(cwd) {
		return start(c, ctx, cwd)
	}
	then := func(c *call, ctx context.Context, reply json.RawMessage) (*mcp.CallToolResult, error) {
		dir, err := filepath.Abs(filepath.Join(cmp.Or(firstRoot(reply), "."), cwd))
		if err != nil {
			return nil, fmt.Errorf("the server has no working directory (%w): send the project's absolute path as cwd", err)
		}
		return start(c, ctx, dir)
	}
	if !c.host.roots {
		return then(c, ctx, nil)
	}
	waiting, cancel := context.WithTimeout(ctx, rootsWait)
	defer cancel()
	return c.ask(ctx, waiting, mcp.NewRootsInputRequest(), then)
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
