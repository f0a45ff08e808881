package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"time"

	"github.com/sourcegraph/conc"
	"github.com/spf13/cobra"

	"acpbridge/adapter/internal/cli/console"
	"acpbridge/adapter/internal/demo"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/link"
	"acpbridge/adapter/internal/lspserver"
	"acpbridge/adapter/internal/mcpserver"
)

func (a *app) mcpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "mcp",
		Short: "Serve an assistant host over MCP",
		Args:  arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			return a.serve("an MCP host", func(ctx context.Context, b *bridge) error {
				in, out := b.trace.Tap("host", a.process.Stdin, a.process.Stdout)
				return mcpserver.Serve(ctx, in, out, mcpserver.Options{
					Pool: b.pool, Config: b.config, Log: b.log, Version: a.version,
					Editor: link.Editors(b.config.Dirs.Link),
				})
			})
		},
	}
}

func (a *app) lspCommand() *cobra.Command {
	var editorPID int
	cmd := &cobra.Command{
		Use:   "lsp",
		Short: "Serve an editor over LSP",
		Args:  arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			return a.serve("an editor", func(ctx context.Context, b *bridge) error {
				ctx, stop := whileAlive(ctx, editorPID)
				defer stop()
				in, out := b.trace.TapLSP("editor", a.process.Stdin, a.process.Stdout)
				return lspserver.Serve(ctx, in, out, lspserver.Options{
					Pool: b.pool, Config: b.config, Log: b.log, Version: a.version, WhileAlive: whileAlive,
					Share: func(e editor.Editor) (io.Closer, error) { return link.Listen(b.config.Dirs.Link, e, b.log) },
				})
			})
		},
	}
	cmd.Flags().Bool("stdio", false, "accepted because editors add it; there is no other transport")
	cmd.Flags().IntVar(&editorPID, "clientProcessId", 0, "end when the editor's process `PID` does")
	return cmd
}

// serve runs a face even if the configuration is at fault. Few hosts show why a
// server exited, but all show why a call failed.
func (a *app) serve(peer string, face func(context.Context, *bridge) error) error {
	return a.withAnyBridge(func(ctx context.Context, b *bridge) error {
		if console.IsTerminal(a.process.Stdin) {
			a.stderr.Line(console.Plain, "Waiting for %s on standard input.\nFor the commands, press Ctrl-C and see '%s --help'.", peer, a.name)
		}
		if err := b.config.Err(); err != nil {
			b.log.Error("no agent will start until the file is corrected and this server restarted", "error", err)
		}
		b.log.Info("serving", "peer", peer, "version", a.version, "pid", os.Getpid(), "config", b.config.Path)
		return cmp.Or(face(ctx, b), b.config.Err())
	})
}

// whileAlive returns a context that ends with the process pid. It ignores a
// process that it cannot see at the start, as from inside a container.
func whileAlive(ctx context.Context, pid int) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	if pid <= 0 || !alive(pid) {
		return ctx, cancel
	}
	var watcher conc.WaitGroup
	watcher.Go(func() {
		defer cancel()
		for ctx.Err() == nil && alive(pid) {
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
			}
		}
	})
	return ctx, func() {
		cancel()
		watcher.Wait()
	}
}

// demoCommand is what the preset of the demo agent runs.
func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "demo-agent",
		Hidden: true,
		Args:   arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return demo.Serve(cmd.Context(), a.process.Stdin, a.process.Stdout)
		},
	}
}
