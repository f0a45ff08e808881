// Package console writes to a person's terminal, or plainly to a pipe. Text
// that passes through it cannot move the cursor or command the terminal.
package console

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/term"
)

// Style is the parameter of an SGR sequence.
type Style string

// The styles in use.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// An Output is standard output or standard error. It is safe for concurrent use.
type Output struct {
	w        abortableWriter
	terminal bool
	colour   bool
	width    int // in columns; 0 if unknown

	mu   sync.Mutex
	live bool // a live line is on show
	err  error
}

// IsTerminal reports whether stream is a terminal.
func IsTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// NewOutput uses colours and a live line only if w is a terminal that has them.
// It honours NO_COLOR.
func NewOutput(w io.Writer, getenv func(string) string) *Output {
	f, ok := w.(*os.File)
	if ok && IsTerminal(f) && getenv("TERM") != "dumb" && enableSequences(f) {
		o := NewTerminal(w, getenv("NO_COLOR") == "")
		o.width, _, _ = term.GetSize(int(f.Fd()))
		return o
	}
	return NewPlain(w)
}

// NewPlain takes w for a pipe or a file.
func NewPlain(w io.Writer) *Output {
	return &Output{w: abortableWriter{w: w, hurried: make(chan struct{})}}
}

// NewTerminal takes w for a terminal.
func NewTerminal(w io.Writer, colour bool) *Output {
	o := NewPlain(w)
	o.terminal, o.colour = true, colour
	return o
}

// Hurry makes writes give up on a reader that has stopped. It may be called once.
func (o *Output) Hurry() { close(o.w.hurried) }

// Terminal reports whether the output can show a live line.
func (o *Output) Terminal() bool { return o.terminal }

// Write writes p as it is, in place of the live line.
func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.erase()
	n, err := o.w.Write(p)
	if o.err == nil && !errors.Is(err, syscall.EPIPE) && !o.w.gaveUp {
		o.err = err
	}
	return n, err
}

// Err returns the first failure to write, as to a full disk. A reader that has
// had enough, such as head, is not one.
func (o *Output) Err() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.err
}

// Print writes text in a style, with its control characters made [Visible].
func (o *Output) Print(style Style, text string) {
	_, _ = io.WriteString(o, o.paint(style, Visible(text)))
}

// Line is [Output.Print] with a format and a final newline.
func (o *Output) Line(style Style, format string, args ...any) {
	_, _ = io.WriteString(o, o.paint(style, Visible(fmt.Sprintf(format, args...)))+"\n")
}

func (o *Output) paint(style Style, text string) string {
	if !o.colour || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// Live shows text on a line that the next output replaces; "" only erases it.
// The cursor must be at the start of a line. It does nothing on a pipe.
func (o *Output) Live(text string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.terminal || text == "" {
		o.erase()
		return
	}
	// With wrapping off the terminal cuts the line, whatever its characters' widths.
	const noWrap, wrap = "\x1b[?7l", "\x1b[?7h"
	_, _ = io.WriteString(&o.w, eraseLine+noWrap+o.paint(Dim, OneLine(text))+wrap)
	o.live = true
}

const eraseLine = "\r\x1b[K"

func (o *Output) erase() {
	if o.live {
		o.live = false
		_, _ = io.WriteString(&o.w, eraseLine)
	}
}

// Diff writes a unified diff in colour.
func (o *Output) Diff(diff string) {
	var b strings.Builder
	lines := strings.Split(strings.TrimSuffix(diff, "\n"), "\n")
	for i, line := range lines {
		style := Plain
		switch {
		case isFileHeader(lines, i) || isFileHeader(lines, i-1), strings.HasPrefix(line, "diff "):
			style = Bold
		case strings.HasPrefix(line, "@@"):
			style = Cyan
		case strings.HasPrefix(line, "+"):
			style = Green
		case strings.HasPrefix(line, "-"):
			style = Red
		}
		b.WriteString(o.paint(style, Visible(strings.TrimSuffix(line, "\r"))) + "\n")
	}
	_, _ = io.WriteString(o, b.String())
}

// isFileHeader tells a file's header from a removed line that begins with "--".
func isFileHeader(lines []string, i int) bool {
	return i >= 0 && i+2 < len(lines) && strings.HasPrefix(lines[i], "--- ") &&
		strings.HasPrefix(lines[i+1], "+++ ") && strings.HasPrefix(lines[i+2], "@@")
}
