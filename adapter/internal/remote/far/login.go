package far

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"slices"

	"github.com/creack/pty"
	"github.com/sourcegraph/conc"

	"acpbridge/adapter/internal/remote/wire"
	"acpbridge/sandbox"
)

// login runs the agent's command for the person at the near end, until it or the connection ends.
func (p *processes) login(ctx context.Context, stream *wire.Stream, request wire.Login) error {
	agent, err := request.Agent.On(p.dirs)
	if err != nil {
		return err
	}
	args, env, _, err := agent.Prepare()
	if err != nil {
		return err
	}
	command := sandbox.Command{Args: slices.Concat(args, request.Args), Env: slices.Concat(env, request.Env)}
	var input conc.WaitGroup
	defer input.Wait()
	defer stream.Interrupt()
	if request.Width > 0 {
		_ = stream.Reply(runInTerminal(ctx, command, stream, &input, pty.Winsize{Cols: uint16(request.Width), Rows: uint16(request.Height)}))
	} else {
		_ = stream.Reply(runWithPipes(ctx, command, stream, &input))
	}
	return nil
}

// runInTerminal has no supervisor, which would take the terminal away. The command's end hangs up on its children.
func runInTerminal(ctx context.Context, c sandbox.Command, stream *wire.Stream, input *conc.WaitGroup, size pty.Winsize) (sandbox.Exit, error) {
	cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	cmd.Env = c.Env
	terminal, err := pty.StartWithSize(cmd, &size)
	if err != nil {
		return sandbox.Exit{}, err
	}
	defer terminal.Close()
	input.Go(func() { _, _ = io.Copy(terminal, stream) })
	_, _ = io.Copy(stream.Body(), terminal) // which ends with the command, in an error
	err = cmd.Wait()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		return sandbox.Exit{Code: failure.ExitCode()}, nil
	}
	return sandbox.Exit{}, err
}

func runWithPipes(ctx context.Context, c sandbox.Command, stream *wire.Stream, input *conc.WaitGroup) (sandbox.Exit, error) {
	out := &output{stream: stream}
	c.Stderr = out.frames(wire.TagStderr)
	child, err := sandbox.Start(c)
	if err != nil {
		return sandbox.Exit{}, err
	}
	defer context.AfterFunc(ctx, func() { child.Kill() })()
	input.Go(func() {
		_, _ = io.Copy(child.Stdin, stream)
		child.Stdin.Close()
	})
	_, _ = io.Copy(out.frames(wire.TagStdout), child.Stdout)
	child.Wait()
	return child.Kill(), nil
}
