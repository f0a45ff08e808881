package far

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"slices"
	"time"

	"github.com/creack/pty"
	"github.com/sourcegraph/conc"

	"acpbridge/adapter/internal/remote/wire"
	"acpbridge/sandbox"
)

// login runs the agent's command for the person at the near end. It is not supervised, since it
// needs a terminal of its own; it is killed when the connection ends.
func (p *processes) login(ctx context.Context, stream *wire.Stream, request wire.Login) error {
	agent, err := request.Agent.On(p.dirs)
	if err != nil {
		return err
	}
	args, env, _, err := agent.Prepare()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, args[0], slices.Concat(args[1:], request.Args)...)
	cmd.Env, cmd.WaitDelay = slices.Concat(env, request.Env), time.Second
	out := &output{stream: stream}
	var input conc.WaitGroup
	defer input.Wait()
	if request.Width > 0 {
		err = runInTerminal(cmd, stream, out, &input, pty.Winsize{Cols: uint16(request.Width), Rows: uint16(request.Height)})
	} else {
		err = runWithPipes(cmd, stream, out, &input)
	}
	var exit sandbox.Exit
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		exit.Code, err = failure.ExitCode(), nil
	}
	_ = stream.Reply(exit, err)
	stream.Interrupt()
	return nil
}

func runInTerminal(cmd *exec.Cmd, in io.Reader, out *output, input *conc.WaitGroup, size pty.Winsize) error {
	terminal, err := pty.StartWithSize(cmd, &size)
	if err != nil {
		return err
	}
	defer terminal.Close()
	input.Go(func() { _, _ = io.Copy(terminal, in) })
	_, _ = io.Copy(out.frames(wire.TagStdout), terminal) // which ends with the command, in an error
	return cmd.Wait()
}

func runWithPipes(cmd *exec.Cmd, in io.Reader, out *output, input *conc.WaitGroup) error {
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	input.Go(func() {
		_, _ = io.Copy(stdin, in)
		stdin.Close()
	})
	cmd.Stdout, cmd.Stderr = out.frames(wire.TagStdout), out.frames(wire.TagStderr)
	return cmd.Run()
}
