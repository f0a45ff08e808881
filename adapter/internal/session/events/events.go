// Package events is a session's log of all that happened in it: one JSON object a line, only
// ever appended to.
package events

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"
)

// A Kind says which fields of an Event are set. A reader passes over those that it does not know.
type Kind string

// The kinds of event.
const (
	Prompt   Kind = "prompt"   // Text and Paths, from the user; a second one in a turn has steered it
	Message  Kind = "message"  // Text from the agent, or from its Subagent
	Thought  Kind = "thought"  // Text of its reasoning
	Tool     Kind = "tool"     // ID, Tool, Title, Status, Paths, Command and the end of its Output; logged as it begins, is renamed and ends
	Plan     Kind = "plan"     // Steps, or a whole plan as Text
	Question Kind = "question" // ID, Title, its detail as Text, URL, Schema and Options
	Answer   Kind = "answer"   // Text says how question ID was closed
	Decision Kind = "decision" // the request Title was given the Status allowed or rejected, for the reason in Text
	Settings Kind = "settings" // Model, Mode and Effort, as they are now
	Note     Kind = "note"     // Text from the bridge
	Unknown  Kind = "unknown"  // a message named Title that the bridge cannot use; Text is its start
	End      Kind = "end"      // the turn's Status, its error as Text, its Changes, what it did to Git, and its Usage
)

// An Event is one line of the log.
type Event struct {
	Time time.Time `json:"time"`
	Turn int       `json:"turn"`
	Kind Kind      `json:"kind"`
	// Background marks what came after the turn had ended.
	Background bool `json:"background,omitempty"`
	// Continues marks a Message or Thought whose Text goes on from the last one of the same speaker.
	Continues bool   `json:"continues,omitempty"`
	Subagent  string `json:"subagent,omitempty"`

	ID      string   `json:"id,omitempty"`
	Tool    string   `json:"tool,omitempty"` // such as read, edit or execute
	Title   string   `json:"title,omitempty"`
	Status  string   `json:"status,omitempty"`
	Text    string   `json:"text,omitempty"`
	Paths   []string `json:"paths,omitempty"`
	Command string   `json:"command,omitempty"`
	Output  string   `json:"output,omitempty"`
	Options []string `json:"options,omitempty"`
	Steps   []Step   `json:"steps,omitempty"`
	Changes []Change `json:"changes,omitempty"`
	Git     []string `json:"git,omitempty"`
	Usage   Usage    `json:"usage,omitzero"`

	URL    string          `json:"url,omitempty"`
	Schema json.RawMessage `json:"schema,omitempty"`

	Model  string `json:"model,omitempty"`
	Mode   string `json:"mode,omitempty"`
	Effort string `json:"effort,omitempty"`
}

// Usage is what a turn cost, as far as the agent says.
type Usage struct {
	Input    int64   `json:"input_tokens"`
	Output   int64   `json:"output_tokens"`
	Cost     float64 `json:"cost,omitempty"`
	Currency string  `json:"currency,omitempty"`
}

// A Step is one entry of a plan.
type Step struct {
	Text   string `json:"text"`
	Status string `json:"status"`
}

// A Change is what a turn did to one file.
type Change struct {
	Path    string `json:"path"`
	Kind    string `json:"kind"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	State   string `json:"state"`
}

// A Writer appends to a log. Each write holds whole lines, so several may append at once. It is
// not safe for concurrent use.
type Writer struct {
	file    *os.File
	pending bytes.Buffer
	written int64
	err     error // the first
}

// Append opens a log, and makes it if need be.
func Append(path string) (*Writer, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot write the event log: %w", err)
	}
	w, last := &Writer{file: file}, []byte{'\n'}
	if _, err := file.Seek(-1, io.SeekEnd); err == nil {
		_, _ = file.Read(last)
	}
	if last[0] != '\n' { // A crash cut the last line short.
		w.pending.WriteByte('\n')
	}
	return w, nil
}

// Add stamps an event with the time, and keeps it for the next Flush.
func (w *Writer) Add(e Event) {
	e.Time = time.Now().UTC()
	encoder := json.NewEncoder(&w.pending)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(e) // An Event always encodes.
	if w.pending.Len() > 64<<10 {
		_ = w.Flush() // Close reports a failure.
	}
}

// Size returns how many bytes have been added.
func (w *Writer) Size() int64 { return w.written + int64(w.pending.Len()) }

// Flush writes what was added, and returns the first error so far.
func (w *Writer) Flush() error {
	if w.written += int64(w.pending.Len()); w.err == nil {
		_, w.err = w.pending.WriteTo(w.file)
	}
	w.pending.Reset()
	return w.err
}

// Close flushes and closes the log.
func (w *Writer) Close() error { return errors.Join(w.Flush(), w.file.Close()) }

// pageSize is how much Read takes at a time, unless one event is longer.
const pageSize = 1 << 20

// Read returns some of the events from a byte offset on, and the offset to go on from. It
// returns none only at the end. Damaged lines are passed over, and a missing log is empty.
func Read(path string, offset int64) (page []Event, next int64, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, offset, nil
	} else if err != nil {
		return nil, offset, fmt.Errorf("cannot read the event log: %w", err)
	}
	defer file.Close()
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return nil, offset, err
	}
	lines := bufio.NewReader(file)
	for next = offset; len(page) == 0 || next-offset < pageSize; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			break // The rest of that line may yet come.
		} else if err != nil {
			return page, next, err
		}
		next += int64(len(line))
		var e Event
		if json.Unmarshal(line, &e) == nil {
			page = append(page, e)
		}
	}
	return page, next, nil
}
