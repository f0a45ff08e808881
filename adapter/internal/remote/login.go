package remote

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/term"

	"acpbridge/adapter/internal/remote/wire"
	"acpbridge/sandbox"
)

// A Console is the user's. Any of its streams may be nil.
type Console struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Login runs the agent's command at the far end with more arguments and variables, for the user
// to talk to. If the user has a terminal, so has the command. A read of Stdin may be left waiting.
func (l *Link) Login(ctx context.Context, args, env []string, user Console) error {
	c, err := l.connectAside(ctx)
	if err != nil {
		return err
	}
	request := wire.Login{Agent: l.opts.Agent, Args: args, Env: env}
	if f, ok := user.Stdin.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		before, err := term.MakeRaw(int(f.Fd()))
		if err != nil {
			return err
		}
		defer func() { _ = term.Restore(int(f.Fd()), before) }()
		width, height, _ := term.GetSize(int(f.Fd()))
		request.Width, request.Height = cmp.Or(max(width, 0), 80), cmp.Or(max(height, 0), 24)
		request.Env = append([]string{"TERM=" + cmp.Or(os.Getenv("TERM"), "xterm")}, env...)
	}
	stream, err := c.Open(ctx, wire.OpLogin, request)
	if err != nil {
		return c.failure(ctx, err)
	}
	defer stream.Close()
	go func() {
		if user.Stdin != nil {
			_, _ = io.Copy(stream, user.Stdin)
		}
		_ = stream.CloseWrite()
	}()
	var exit sandbox.Exit
	body := &wire.Body{From: stream, Reply: &exit, Stderr: cmp.Or(user.Stderr, io.Discard)}
	if _, err := io.Copy(cmp.Or(user.Stdout, io.Discard), body); err != nil {
		return l.there(c.failure(ctx, err))
	}
	if exit != (sandbox.Exit{}) {
		return errors.New(exit.String())
	}
	return nil
}
