// Package trace records the messages that pass between the bridge and its
// peers, one JSON object a line, with secrets masked.
package trace

import (
	"io"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Trace is safe for concurrent use. A nil Trace taps nothing.
type Trace struct {
	secrets *Secrets

	mu  sync.Mutex
	w   io.Writer
	err error
}

// New returns a trace that writes to w.
func New(w io.Writer, secrets *Secrets) *Trace { return &Trace{w: w, secrets: secrets} }

// Err returns the error that ended the recording early, if any. The traffic is
// never disturbed by one.
func (t *Trace) Err() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.err
}

// Tap records what is read from and written to a peer that sends one message a
// line. The results close r and w, if those can be closed.
func (t *Trace) Tap(peer string, r io.Reader, w io.Writer) (io.Reader, io.Writer) {
	return t.tap(peer, r, w, false)
}

// TapLSP is [Trace.Tap] for a peer whose messages have Content-Length headers.
func (t *Trace) TapLSP(peer string, r io.Reader, w io.Writer) (io.Reader, io.Writer) {
	return t.tap(peer, r, w, true)
}

func (t *Trace) tap(peer string, r io.Reader, w io.Writer, headers bool) (io.Reader, io.Writer) {
	if t == nil {
		return r, w
	}
	split := func(dir string) *splitter {
		return &splitter{headers: headers, emit: func(message []byte, size int) { t.record(peer, dir, message, size) }}
	}
	return &reader{r, split("in")}, &writer{w, split("out")}
}

type entry struct {
	Time    time.Time      `json:"time"`
	Peer    string         `json:"peer"`
	Dir     string         `json:"dir"`
	Message jsontext.Value `json:"message,omitzero"`
	Text    string         `json:"text,omitzero"`    // what was not JSON
	Omitted int            `json:"omitted,omitzero"` // the size of a message over the limit
}

func (t *Trace) record(peer, dir string, message []byte, size int) {
	e := entry{Time: time.Now(), Peer: peer, Dir: dir}
	if size > len(message) {
		e.Omitted = size
	} else if masked, err := t.secrets.current().json(message); err == nil {
		e.Message = masked
	} else {
		e.Text = t.secrets.current().text(string(message))
	}
	line, err := json.Marshal(e, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.err == nil {
		_, t.err = t.w.Write(append(line, '\n'))
	}
}

type reader struct {
	r     io.Reader
	split *splitter
}

func (r *reader) Read(p []byte) (int, error) {
	n, err := r.r.Read(p)
	r.split.add(p[:n])
	if err != nil {
		r.split.end()
	}
	return n, err
}

func (r *reader) Close() error { return closeIfAble(r.r) }

type writer struct {
	w     io.Writer
	split *splitter
}

// Write records p before it is sent, so that no answer precedes its request.
func (w *writer) Write(p []byte) (int, error) {
	w.split.add(p)
	return w.w.Write(p)
}

func (w *writer) Close() error { return closeIfAble(w.w) }

func closeIfAble(stream any) error {
	if c, ok := stream.(io.Closer); ok {
		return c.Close()
	}
	return nil
}
