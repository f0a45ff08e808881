//go:build e2e && linux

package bench

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/textproto"
	"strconv"
	"strings"
	"testing"
	"time"
)

// An editor is the least that an LSP client can be. It leaves the server's requests unanswered.
type editor struct {
	*process
	frames *textproto.Reader
	id     int
}

func (e *editor) send(message object) {
	message["jsonrpc"] = "2.0"
	data, err := json.Marshal(message)
	check(e.b, err)
	_, err = fmt.Fprintf(e.in, "Content-Length: %d\r\n\r\n%s", len(data), data)
	check(e.b, err)
}

func (e *editor) notify(method string, params object) {
	e.send(object{"method": method, "params": params})
}

func (e *editor) read() []byte {
	header, err := e.frames.ReadMIMEHeader()
	check(e.b, err)
	length, err := strconv.Atoi(header.Get("Content-Length"))
	check(e.b, err)
	body := make([]byte, length)
	_, err = io.ReadFull(e.frames.R, body)
	check(e.b, err)
	return body
}

func (e *editor) request(method string, params object) json.RawMessage {
	e.id++
	e.send(object{"id": e.id, "method": method, "params": params})
	for {
		body := e.read()
		var m struct {
			Method        string
			Result, Error json.RawMessage
		}
		// A message for the user means that the turn was refused, or has ended.
		if err := json.Unmarshal(body, &m); err != nil || m.Error != nil || m.Method == "window/showMessage" {
			e.b.Fatalf("%s: %s", method, body)
		}
		if m.Method == "" {
			return m.Result
		}
	}
}

// typing times a keystroke together with a request for the full menu of code actions.
// Its floor shows how much of the tail is the machine's.
func typing(b *testing.B) []row {
	const lines, keystrokes = 50_000, 3000
	w := newWorld(b, "mirror")
	text := strings.Repeat("\tsum += compute(values[i], weights[i]) // as before\n", lines)
	w.Write("big.go", text)
	uri := "file://" + w.Path("big.go")
	p := start(b, w, "acp-lsp")
	e := &editor{process: p, frames: textproto.NewReader(bufio.NewReader(p.out))}
	e.request("initialize", object{"rootUri": "file://" + w.Dir, "capabilities": object{"workspace": object{"applyEdit": true}}})
	e.notify("initialized", object{})
	e.notify("textDocument/didOpen", object{"textDocument": object{"uri": uri, "languageId": "go", "version": 0, "text": text}})

	at := func(line int) object {
		position := object{"line": line, "character": 4}
		return object{"start": position, "end": position}
	}
	turnRuns := func(line int) bool {
		actions := e.request("textDocument/codeAction", object{"textDocument": object{"uri": uri}, "range": at(line), "context": object{"diagnostics": []object{}, "triggerKind": 1}})
		return bytes.Contains(actions, []byte("Stop"))
	}
	e.request("workspace/executeCommand", object{"command": "acp.ask", "arguments": []object{{"prompt": "stream", "uri": uri}}})
	w.Await("the turn", func() bool { return turnRuns(0) })

	random := rand.New(rand.NewPCG(1, 1))
	echo := startHost(b, w, "floor")
	times, floor := make([]time.Duration, keystrokes), make([]time.Duration, keystrokes)
	for i := range times {
		time.Sleep(time.Millisecond)
		floor[i] = whole(func() { echo.call("echo", object{"prompt": "x"}) })()
		time.Sleep(time.Millisecond) // keystrokes find the server idle, and its caches cold
		line := random.IntN(lines)
		times[i] = whole(func() {
			e.notify("textDocument/didChange", object{
				"textDocument":   object{"uri": uri, "version": i + 1},
				"contentChanges": []object{{"range": at(line), "text": []string{"x", "y", "z", "\n"}[i%4]}},
			})
			if !turnRuns(line) {
				b.Fatal("the turn has ended")
			}
		})()
	}
	return []row{{
		measure: "`didChange` and `codeAction` in a 50,000-line file during a turn, at p99", floorIs: "a bare mcp-go echo call, at p99",
		bridge: ms(percentile(times, 99)), floor: ms(percentile(floor, 99)), unit: "ms", limit: 1,
	}}
}
