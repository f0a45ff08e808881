// Package mcpserver is the MCP face: it turns a host's tool calls into turns,
// and their results into text and structured content that fit any host.
//
// A turn belongs to its session, never to a call. A call only watches it, so a
// host that is slow, stalled or gone cannot hold a turn up.
package mcpserver

import (
	"context"
	"io"
	"log/slog"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/mcpserver/render"
	"acpbridge/adapter/internal/mcpserver/stdio"
	"acpbridge/adapter/internal/session"
)

// Options is what Serve works with.
type Options struct {
	Pool    *session.Pool
	Config  *config.Config
	Editor  editor.Editor // the user's open buffers; may be nil
	Log     *slog.Logger
	Version string
}

// Serve speaks MCP on in and out until in ends, out fails or ctx is done. Only a
// failure to read is an error. Turns go on until the caller closes the pool.
func Serve(ctx context.Context, in io.Reader, out io.Writer, opts Options) error {
	f := &face{Options: opts}
	hooks := &server.Hooks{}
	hooks.AddAfterListTools(func(_ context.Context, _ any, _ *mcp.ListToolsRequest, list *mcp.ListToolsResult) {
		list.Tools = definitions(opts.Config.Installed()) // not at start-up, which is kept free of I/O
	})
	dispatcher := server.NewMCPServer("acp-bridge", opts.Version,
		server.WithToolCapabilities(false), server.WithPromptCapabilities(false),
		server.WithInstructions(instructions), server.WithHooks(hooks))
	for _, t := range tools() {
		dispatcher.AddTool(mcp.Tool{Name: t.name}, f.handler(t))
	}
	for _, s := range slashCommands() {
		dispatcher.AddPrompts(s.prompt())
	}
	f.conn = stdio.New(dispatcher, opts.Log)
	return f.conn.Run(ctx, in, out)
}

// A face is the state that calls share.
type face struct {
	Options
	conn      *stdio.Conn
	suspended suspensions
	starters  starters
	diffs     openDiffs
}

// handler adapts a tool to mcp-go. Errors become tool errors, which a host
// shows to its model, where a protocol error would not reach it.
func (f *face) handler(t tool) server.ToolHandlerFunc {
	return func(ctx context.Context, req mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		result, err := t.serve(ctx, f.newCall(ctx, t.name, req.Params.Meta), req.Params)
		if err != nil {
			f.Log.Info("mcp: a call failed", "tool", t.name, "error", err)
			return toolResult(render.Error(err)), nil
		}
		return result, nil
	}
}

func toolResult(r render.Result) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{mcp.NewTextContent(r.Text)}, RawStructuredContent: r.JSON, IsError: r.IsError}
}
