package remote

import (
	"context"
	"time"

	"acpbridge/adapter/internal/remote/wire"
	"acpbridge/sandbox"
)

// Terminals runs a process's commands at the far end. It behaves as [sandbox.Terminals] does.
type Terminals struct{ process *Process }

// Terminals returns the process's own set.
func (p *Process) Terminals() Terminals { return Terminals{p} }

func callTerminal[Reply any](ctx context.Context, t Terminals, op wire.Op, request wire.Terminal) (Reply, error) {
	request.Process = t.process.ID
	return call[Reply](ctx, t.process.conn, op, request)
}

// Create starts a command, and returns its terminal's id.
func (t Terminals) Create(c sandbox.TerminalCommand) (string, error) {
	return callTerminal[string](context.Background(), t, wire.OpTerminalCreate, wire.Terminal{Command: c})
}

// Output returns what a command has written so far, and how it ended if it has.
func (t Terminals) Output(id string) (sandbox.TerminalOutput, error) {
	out, err := callTerminal[wire.TerminalOutput](context.Background(), t, wire.OpTerminalOutput, wire.Terminal{ID: id})
	return sandbox.TerminalOutput{Text: string(out.Text), Truncated: out.Truncated, Exit: out.Exit}, err
}

// Wait waits for a command to exit.
func (t Terminals) Wait(ctx context.Context, id string) (sandbox.Exit, error) {
	return callTerminal[sandbox.Exit](ctx, t, wire.OpTerminalWait, wire.Terminal{ID: id})
}

// Kill ends a command's whole tree.
func (t Terminals) Kill(id string) error { return t.end(wire.OpTerminalKill, id) }

// Release ends a command's whole tree, and forgets its id.
func (t Terminals) Release(id string) error { return t.end(wire.OpTerminalRelease, id) }

// KillAll ends every command's whole tree. If it cannot, the end of the connection has done that.
func (t Terminals) KillAll() { _ = t.end(wire.OpTerminalKillAll, "") }

// Close does nothing: the far end closes the terminals with their process.
func (t Terminals) Close() {}

func (t Terminals) end(op wire.Op, id string) error {
	defer time.AfterFunc(stopPatience, t.process.conn.GiveUp).Stop()
	_, err := callTerminal[wire.None](context.Background(), t, op, wire.Terminal{ID: id})
	return err
}
