package acptest

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/conc"
)

type object = map[string]any

// These end a process.
type (
	exitCode    int
	scriptError struct{ error }
)

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

type message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		Version  int    `json:"protocolVersion"`
		Session  string `json:"sessionId"`
		Dir      string `json:"cwd"`
		ModeID   string `json:"modeId"`
		ModelID  string `json:"modelId"`
		ConfigID string `json:"configId"`
		Value    string `json:"value"`
		Prompt   []struct{ Text string }
	} `json:"params"`
	Result json.RawMessage `json:"result"`
	Error  *struct {
		Code    int
		Message string
	} `json:"error"`
}

// A process is one run of a script.
type process struct {
	script *Script
	run    int
	life   context.Context
	exit   context.CancelCauseFunc
	steps  conc.WaitGroup
	deaf   atomic.Bool
	v2     atomic.Bool
	stderr io.Writer
	log    func(line []byte) // may be nil

	writing sync.Mutex
	out     io.Writer

	mu       sync.Mutex
	counts   map[string]int // of each step
	sessions map[string]*session
	lastID   int
	pending  map[string]chan *message
}

// A session's fields are guarded by its process's mu.
type session struct {
	id, dir  string
	settings map[string]string // those that the client has set
	terminal string
	cancel   context.CancelFunc // of the latest prompt
	running  bool               // a prompt is unanswered
	steers   chan string
}

func newProcess(ctx context.Context, s *Script, run int) *process {
	p := &process{script: s, run: run, counts: map[string]int{}, sessions: map[string]*session{}, pending: map[string]chan *message{}}
	p.life, p.exit = context.WithCancelCause(ctx)
	return p
}

// outlive waits for the end. The timer keeps the runtime from taking a hang for a deadlock.
func (p *process) outlive() {
	select {
	case <-p.life.Done():
	case <-time.After(time.Hour):
		p.exit(exitCode(1))
	}
}

func (p *process) login(args []string) {
	p.begin("login", &message{}, strings.Join(args, " ")).perform()
	p.exit(exitCode(0))
}

func (p *process) serve(in io.Reader) {
	p.begin("start", &message{}, "").perform()
	lines := bufio.NewReaderSize(in, 64<<10)
	for !p.deaf.Load() {
		line, err := lines.ReadBytes('\n')
		if p.deaf.Load() {
			return
		}
		if err != nil {
			if !p.script.ignores("eof") {
				p.exit(exitCode(0))
			}
			return
		}
		p.record("-> ", line)
		var m message
		if json.Unmarshal(line, &m) == nil {
			p.receive(&m)
		}
	}
}

func (p *process) receive(m *message) {
	if m.Method == "" {
		p.mu.Lock()
		defer p.mu.Unlock()
		if answer := p.pending[string(m.ID)]; answer != nil {
			delete(p.pending, string(m.ID))
			answer <- m
		}
		return
	}
	var prompt []string
	for _, block := range m.Params.Prompt {
		if block.Text != "" {
			prompt = append(prompt, block.Text)
		}
	}
	name := path.Base(m.Method)
	if m.Method == "auth/login" {
		name = "authenticate"
	}
	p.steps.Go(p.begin(name, m, strings.Join(prompt, "\n")).perform)
}

// begin runs on the reader, so that a cancel finds the prompt that came before it.
func (p *process) begin(name string, m *message, prompt string) *step {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.counts[name]++
	id := m.Params.Session
	if name == "new" {
		id = fmt.Sprintf("s%d", p.counts[name])
	}
	s := p.sessions[id]
	if s == nil {
		s = &session{id: id, settings: map[string]string{}, cancel: func() {}, steers: make(chan string, 16)}
		p.sessions[id] = s
	}
	st := &step{process: p, name: name, request: m, session: s, prompt: prompt, nth: p.counts[name]}
	st.turn, st.endTurn = context.WithCancel(p.life)
	switch name {
	case "initialize":
		p.v2.Store(m.Params.Version == 2 && slices.Contains(p.script.words("protocol"), "2"))
	case "new", "load", "resume":
		s.dir = m.Params.Dir
	case "prompt":
		s.cancel, s.running = st.endTurn, true
	case "cancel":
		s.cancel()
	}
	return st
}

func (p *process) record(prefix string, line []byte) {
	if p.log != nil && p.life.Err() == nil {
		p.log(append([]byte(prefix), line...))
	}
}

// send writes messages together, so that no reaction to one is recorded before the next.
func (p *process) send(messages ...object) {
	p.writing.Lock()
	defer p.writing.Unlock()
	var data []byte
	for _, m := range messages {
		line := encode(m)
		p.record("<- ", line)
		data = append(data, line...)
	}
	p.writeLocked(data)
}

// write sends data without recording it.
func (p *process) write(data []byte) {
	p.writing.Lock()
	defer p.writing.Unlock()
	p.writeLocked(data)
}

func (p *process) writeLocked(data []byte) {
	if p.life.Err() != nil {
		return
	}
	if _, err := p.out.Write(data); err != nil {
		if !p.script.ignores("eof") {
			p.exit(exitCode(1))
		}
		<-p.life.Done()
	}
}

func encode(m object) []byte {
	m["jsonrpc"] = "2.0"
	var line bytes.Buffer
	enc := json.NewEncoder(&line)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(m) // Messages hold only what JSON can.
	return line.Bytes()
}

// post sends a request, and returns its id and where the answer will arrive.
func (p *process) post(method string, params object) (int, chan *message) {
	answer := make(chan *message, 1)
	p.mu.Lock()
	p.lastID++
	id := p.lastID
	p.pending[fmt.Sprint(id)] = answer
	p.mu.Unlock()
	p.send(object{"id": id, "method": method, "params": params})
	return id, answer
}
