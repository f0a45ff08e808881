//go:build e2e && linux

package bench

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"acpbridge/acp"
	"acpbridge/adapter/internal/test/e2e/harness"
)

type object = map[string]any

// newWorld returns a world whose default agent is the floor's.
func newWorld(b *testing.B, view string) *harness.World {
	w := harness.New(b)
	w.Configure(fmt.Sprintf("default_agent = \"floor\"\nview = %q\n[agents.floor]\ncommand = [\"floor\", \"agent\"]\n", view))
	return w
}

// A process is a program on pipes. It is stopped when its measure ends, if not before.
type process struct {
	b    *testing.B
	pid  int
	in   io.WriteCloser
	out  io.ReadCloser
	stop func()
}

func start(b *testing.B, w *harness.World, command ...string) *process {
	cmd := w.Command(command[0], command[1:]...)
	in, err := cmd.StdinPipe()
	check(b, err)
	out, err := cmd.StdoutPipe()
	check(b, err)
	check(b, cmd.Start())
	p := &process{b, cmd.Process.Pid, in, out, sync.OnceFunc(func() {
		in.Close()
		_, _ = io.Copy(io.Discard, out)
		_ = cmd.Wait() // what it answered has been checked
	})}
	b.Cleanup(p.stop)
	return p
}

// mebibytes reads a figure of /proc/PID/status, such as VmRSS.
func (p *process) mebibytes(field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.pid))
	check(p.b, err)
	kib, err := strconv.ParseFloat(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	check(p.b, err)
	return kib / 1024
}

// A host is the least that an MCP client can be. A client's own cost would be
// added to both sides, and flatter the ratio.
type host struct {
	*process
	lines *bufio.Reader
	id    int
}

// startHost returns once the server has answered initialize.
func startHost(b *testing.B, w *harness.World, program string) *host {
	p := start(b, w, program)
	h := &host{process: p, lines: bufio.NewReaderSize(p.out, 64<<10)}
	h.request("initialize", object{"protocolVersion": "2025-06-18", "capabilities": object{}, "clientInfo": object{"name": "bench", "version": "1"}})
	return h
}

type result struct {
	Session, Status, Answer string
	Changes                 []struct{ State string }
	Totals                  struct{ States map[string]int }
	NextOffset              int `json:"next_offset"`
}

func (h *host) request(method string, params object) result {
	h.id++
	check(h.b, json.NewEncoder(h.in).Encode(object{"jsonrpc": "2.0", "id": h.id, "method": method, "params": params}))
	line, err := h.lines.ReadBytes('\n')
	check(h.b, err)
	var response struct {
		Result *struct {
			IsError           bool
			StructuredContent result
		}
	}
	if err := json.Unmarshal(line, &response); err != nil || response.Result == nil || response.Result.IsError {
		h.b.Fatalf("%s: %s", method, line)
	}
	return response.Result.StructuredContent
}

func (h *host) call(tool string, args object) result {
	return h.request("tools/call", object{"name": tool, "arguments": args})
}

// turn runs a turn to its end, in a new session if the id is empty.
func (h *host) turn(session, prompt string) result {
	r := h.call("agent_prompt", object{"session": session, "prompt": prompt})
	for r.Status == "running" {
		r = h.call("agent_wait", object{"session": r.Session})
	}
	if r.Status != "done" {
		h.b.Fatalf("%s: %+v", prompt, r)
	}
	return r
}

// An agent is reached with the acp package alone.
type agent struct {
	b       *testing.B
	session *acp.Session
	stop    func()
}

func startAgent(b *testing.B, w *harness.World, command ...string) *agent {
	p := start(b, w, command...)
	conn, err := acp.Connect(b.Context(), p.out, p.in, acp.Client{Name: "bench", Version: "1"})
	check(b, err)
	b.Cleanup(conn.Close)
	session, err := conn.NewSession(b.Context(), acp.SessionOptions{Dir: w.Dir})
	check(b, err)
	return &agent{b, session, func() { p.in.Close(); <-conn.Done(); p.stop() }}
}

func (a *agent) turn(prompt string, onChunk func()) {
	_, err := a.session.Prompt(context.Background(), []acp.Block{acp.Text(prompt)}, func(e acp.Event) {
		if e.Kind == acp.EventMessage {
			onChunk()
		}
	})
	check(a.b, err)
}

// firstChunk runs a turn, and returns how long its first words took.
func (a *agent) firstChunk(prompt string) (took time.Duration) {
	began := time.Now()
	a.turn(prompt, func() { took = cmp.Or(took, time.Since(began)) })
	return took
}
