package mcpserver

import (
	"context"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// A host is what the client of one call has said about itself.
type host struct {
	name   string
	modern bool // revision 2026-07-28 or later: it takes no requests, only input_required results
	forms  bool // it can put a form to the user
	urls   bool // it can send the user to a page
	roots  bool
}

func hostOf(ctx context.Context) host {
	var (
		h    host
		caps mcp.ClientCapabilities
	)
	if server.IsModernRequest(ctx) {
		info := server.RequestProtocolInfoFromContext(ctx)
		h.modern, caps = true, *info.ClientCapabilities
		if info.ClientInfo != nil {
			h.name = info.ClientInfo.Name
		}
	} else if p, ok := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo); ok {
		h.name, caps = p.GetClientInfo().Name, p.GetClientCapabilities()
	}
	if e := caps.Elicitation; e != nil {
		h.forms, h.urls = e.Form != nil || e.URL == nil, e.URL != nil
	}
	h.roots = caps.Roots != nil
	return h
}

const (
	// safeWait fits the time limit of every known host.
	safeWait = 50 * time.Second
	longWait = 9 * time.Minute
	maxWait  = time.Hour
)

// waits returns how long a call waits by default, and at most.
func (h host) waits(progress bool) (usual, longest time.Duration) {
	switch h.name {
	case "claude-code":
		return longWait, 25 * time.Minute
	case "Visual Studio Code", "Visual Studio Code - Insiders":
		return longWait, maxWait
	case "gemini-cli-mcp-client":
		return longWait, longWait
	case "codex-mcp-client": // its limit is 300 s, or 60 s in older versions
		return safeWait, 280 * time.Second
	case "opencode":
		if progress { // each notification restarts its 60 s
			return longWait, maxWait
		}
		return safeWait, safeWait
	case "claude-ai", "Zed":
		return safeWait, safeWait
	}
	return safeWait, maxWait
}
