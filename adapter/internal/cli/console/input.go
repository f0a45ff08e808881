package console

import (
	"bufio"
	"context"
	"io"
	"os"
	"strings"
)

// An Input reads a person's answers. It reads only when asked to, so that a
// job in the background is not stopped for reading its terminal.
type Input struct {
	source  io.Reader
	r       *bufio.Reader
	pending chan line // an unfinished read
}

type line struct {
	text string
	err  error
}

// NewInput returns an Input on r.
func NewInput(r io.Reader) *Input { return &Input{source: r, r: bufio.NewReader(r)} }

// Forget drops what has been typed at a terminal so far, an unfinished line too,
// so that it cannot answer a question that the person has not seen.
func (in *Input) Forget() error {
	if f, ok := in.source.(*os.File); ok && IsTerminal(f) {
		return flushInput(f)
	}
	return nil
}

// Ask prints a prompt and returns the next line, without the space around it.
// A line that was typed for an earlier prompt, after that had given up, is dropped.
func (in *Input) Ask(ctx context.Context, out *Output, prompt string) (string, error) {
	select {
	case <-in.pending:
		in.pending = nil
	default:
	}
	out.Print(Bold, prompt)
	if in.pending == nil {
		in.pending = make(chan line, 1)
		// A read of a terminal cannot be interrupted, so the process may end before it does.
		go func(result chan<- line) {
			text, err := in.r.ReadString('\n')
			result <- line{strings.TrimSpace(text), err}
		}(in.pending)
	}
	var got line
	select {
	case got = <-in.pending:
		in.pending = nil
	case <-ctx.Done():
		got.err = ctx.Err()
	}
	if got.err != nil {
		out.Print(Plain, "\n")
		return "", got.err
	}
	return got.text, nil
}
