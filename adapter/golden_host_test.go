package adapter_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sourcegraph/conc"

	"acpbridge/adapter/internal/test/testkit"
)

type object = map[string]any

// A server is a running bridge.
type server struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout io.ReadCloser
	stderr bytes.Buffer
	reader conc.WaitGroup
	once   sync.Once
}

func (w *world) serve(face string) *server {
	s := &server{cmd: exec.Command(programs.Bridge(w.t), append([]string{face}, w.flags...)...)}
	stdout, out, err := os.Pipe()
	w.check(err)
	defer out.Close()
	s.stdout = stdout
	s.cmd.Dir, s.cmd.Env, s.cmd.Stdout, s.cmd.Stderr, s.cmd.WaitDelay = w.work, w.env, out, &s.stderr, testkit.Patience
	s.stdin, err = s.cmd.StdinPipe()
	w.check(err)
	w.check(s.cmd.Start())
	w.t.Cleanup(func() {
		s.stop()
		if w.t.Failed() {
			w.t.Logf("the %s server's stderr:\n%s", face, &s.stderr)
		}
	})
	return s
}

func (s *server) stop() (shown string) {
	s.once.Do(func() {
		s.stdin.Close()
		defer time.AfterFunc(testkit.Patience, func() { _ = s.cmd.Process.Kill() }).Stop() // Wait reports it.
		if err := s.cmd.Wait(); err != nil {
			shown = indent(fmt.Sprintf("the %s server: %v", s.cmd.Args[1], err))
		}
		s.stdout.Close()
		s.reader.Wait()
	})
	return shown
}

// A host is an MCP client with no capabilities.
type host struct {
	*server
	w      *world
	lastID int

	mu      sync.Mutex
	answers map[string]chan json.RawMessage // by id
}

func (w *world) mcp() *host {
	if w.host != nil {
		return w.host
	}
	h := &host{server: w.serve("mcp"), w: w, answers: map[string]chan json.RawMessage{}}
	w.host = h
	h.reader.Go(h.read)
	h.call("initialize", object{"protocolVersion": "2025-06-18", "capabilities": object{}, "clientInfo": object{"name": "golden", "version": "1"}})()
	fmt.Fprintln(h.stdin, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return h
}

func (h *host) read() {
	for lines := bufio.NewReader(h.stdout); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		var m struct {
			ID     any
			Method string
		}
		if err := json.Unmarshal(line, &m); err != nil {
			h.w.t.Errorf("the server wrote %q, which is not protocol", line)
		} else if m.Method == "" {
			h.answerTo(m.ID) <- line
		}
	}
}

func (h *host) answerTo(id any) chan json.RawMessage {
	h.mu.Lock()
	defer h.mu.Unlock()
	key := fmt.Sprint(id)
	if h.answers[key] == nil {
		h.answers[key] = make(chan json.RawMessage, 16)
	}
	return h.answers[key]
}

func (h *host) wait(id any) json.RawMessage {
	ctx, cancel := context.WithTimeout(h.w.t.Context(), testkit.Patience)
	defer cancel()
	select {
	case answer := <-h.answerTo(id):
		return answer
	case <-ctx.Done():
		h.w.check(fmt.Errorf("the server did not answer request %v", id))
		return nil
	}
}

// call sends a request, and returns a function that waits for the answer.
func (h *host) call(method string, params object) func() json.RawMessage {
	h.lastID++
	id := h.lastID
	h.w.check(json.NewEncoder(h.stdin).Encode(object{"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
	return func() json.RawMessage { return h.wait(id) }
}

// sendRaw sends a line, or with @ a file, and shows the answer with its id or else a null one.
func (h *host) sendRaw(line string) string {
	if file, ok := strings.CutPrefix(line, "@"); ok {
		data, err := os.ReadFile(h.w.path(file))
		h.w.check(err)
		line = string(data)
	}
	var m struct{ ID any }
	_ = json.Unmarshal([]byte(line), &m) // A malformed line has no id.
	_, err := fmt.Fprintln(h.stdin, line)
	h.w.check(err)
	return indent(string(h.wait(m.ID)))
}

// callTool starts a tool call, and returns a function that waits for it and shows the result.
func (w *world) callTool(tool, rest string) func() string {
	args := object{}
	switch {
	case (tool == "prompt" || tool == "more") && !strings.HasPrefix(rest, "{"):
		args["prompt"] = rest
	case rest != "":
		w.check(json.Unmarshal([]byte(rest), &args))
	}
	opensSession := slices.Contains([]string{"prompt", "agent_prompt", "agent_compare", "agent_list"}, tool)
	if w.findSessions(); !opensSession && args["session"] == nil && len(w.sessions) > 0 {
		args["session"] = w.sessions[len(w.sessions)-1]
	}
	if tool == "prompt" || tool == "more" {
		tool = "agent_prompt"
	}
	wait := w.mcp().call("tools/call", object{"name": tool, "arguments": args})
	return func() string { return indent(w.showResult(wait())) }
}

func (w *world) showResult(answer json.RawMessage) string {
	var m struct {
		Error  json.RawMessage
		Result struct {
			IsError           bool
			Content           []struct{ Text string }
			StructuredContent object
		}
	}
	w.check(json.Unmarshal(answer, &m))
	var shown strings.Builder
	shown.Write(m.Error)
	if m.Result.IsError {
		shown.WriteString("isError\n")
	}
	if !w.shows("text") {
		maps.DeleteFunc(m.Result.StructuredContent, func(key string, value any) bool {
			return key == "totals" || key == "turn" || key == "agent" && value == "bot"
		})
	}
	showObject(&shown, m.Result.StructuredContent)
	if m.Result.StructuredContent == nil || w.shows("text") {
		for _, content := range m.Result.Content {
			shown.WriteString(content.Text + "\n")
		}
	}
	return shown.String()
}

// showObject puts each member on a line, and each element of a list.
func showObject(shown *strings.Builder, o object) {
	first := []string{"session", "agent", "view", "status", "stop_reason", "error", "answer"}
	rest := slices.DeleteFunc(slices.Sorted(maps.Keys(o)), func(key string) bool { return key == "seconds" || slices.Contains(first, key) })
	for _, key := range append(first, rest...) {
		values, isList := o[key].([]any)
		if !isList && o[key] != nil {
			values = []any{o[key]}
		}
		for _, value := range values {
			switch text, isText := value.(string); {
			case !isText:
				fmt.Fprintf(shown, "%s: %s\n", key, compact(value))
			case strings.Contains(text, "\n"):
				fmt.Fprintf(shown, "%s:\n%s", key, indent(abridge(text)))
			default:
				fmt.Fprintf(shown, "%s: %s\n", key, abridge(text))
			}
		}
	}
}

func compact(value any) string {
	var text strings.Builder
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(value) // It was decoded from JSON.
	return strings.TrimSpace(text.String())
}
