package mcpserver

import (
	"bufio"
	"encoding/json"
	"io"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/sourcegraph/conc"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/public"
	"acpbridge/adapter/internal/session/turn"
)

// patience bounds each wait of a test, on a busy machine.
const patience = time.Minute

type object = map[string]any

// An era is one of the two ways in which a host makes itself known.
type era string

const (
	legacy era = "2025-11-25"
	modern era = "2026-07-28"
)

func inBothEras(t *testing.T, test func(*testing.T, era)) {
	t.Parallel()
	for _, e := range []era{legacy, modern} {
		t.Run(string(e), func(t *testing.T) { test(t, e) })
	}
}

// A client is a host that shows a test every message, in order.
type client struct {
	t      *testing.T
	in     *io.PipeWriter
	inbox  chan incoming // unbuffered: a client that does not receive has stopped reading
	served chan struct{} // closed when Serve has returned
	meta   object        // for each request of a modern host
	lastID int
}

type incoming struct {
	ID     json.RawMessage
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  *struct {
		Code    int
		Message string
	}
	batch []incoming // in place of the rest
}

func serve(t *testing.T, opts Options) *client {
	serverIn, in := io.Pipe()
	out, serverOut := io.Pipe()
	c := &client{t: t, in: in, inbox: make(chan incoming), served: make(chan struct{})}
	var tasks conc.WaitGroup
	tasks.Go(func() {
		defer close(c.served)
		if err := Serve(t.Context(), serverIn, serverOut, opts); err != nil {
			t.Errorf("Serve: %v", err)
		}
	})
	tasks.Go(func() {
		for lines := bufio.NewScanner(out); lines.Scan(); {
			var m incoming
			var into any = &m
			if lines.Bytes()[0] == '[' {
				into = &m.batch
			}
			if err := json.Unmarshal(lines.Bytes(), into); err != nil {
				t.Errorf("%v in %s", err, lines.Bytes())
			}
			select {
			case c.inbox <- m:
			case <-t.Context().Done():
			}
		}
	})
	t.Cleanup(func() { in.Close(); out.Close(); tasks.Wait() })
	return c
}

// introduce makes the client known, with the named capabilities.
func (c *client) introduce(e era, capabilities ...string) *client {
	caps, info := object{}, object{"name": "test", "version": "1"}
	for _, name := range capabilities {
		if name == "url" {
			caps["elicitation"] = object{"url": object{}}
		} else {
			caps[name] = object{}
		}
	}
	if e == modern {
		const prefix = "io.modelcontextprotocol/"
		c.meta = object{prefix + "protocolVersion": e, prefix + "clientInfo": info, prefix + "clientCapabilities": caps}
		return c
	}
	c.request("initialize", object{"protocolVersion": e, "clientInfo": info, "capabilities": caps})
	c.receive()
	c.send(object{"method": "notifications/initialized"})
	return c
}

func (c *client) write(text string) {
	c.t.Helper()
	if _, err := io.WriteString(c.in, text); err != nil {
		c.t.Fatal(err)
	}
}

func (c *client) send(m object) {
	m["jsonrpc"] = "2.0"
	c.write(string(mustJSON(m)) + "\n")
}

func (c *client) request(method string, params object) (id int) {
	if c.meta != nil {
		meta := maps.Clone(c.meta)
		given, _ := params["_meta"].(object)
		maps.Copy(meta, given)
		params["_meta"] = meta
	}
	c.lastID++
	c.send(object{"id": c.lastID, "method": method, "params": params})
	return c.lastID
}

func (c *client) receive() incoming {
	c.t.Helper()
	select {
	case m := <-c.inbox:
		return m
	case <-time.After(patience):
		c.t.Fatal("the server sent nothing")
		return incoming{}
	}
}

// begin sends a call and does not wait for it.
func (c *client) begin(tool string, args object) (id int) {
	return c.request("tools/call", object{"name": tool, "arguments": args})
}

func (c *client) abandon(id int) {
	c.send(object{"method": "notifications/cancelled", "params": object{"requestId": id}})
}

func (c *client) call(tool string, args object) outcome {
	c.t.Helper()
	c.begin(tool, args)
	return c.outcome(c.receive())
}

// A request is what the server asks of its host, in either era.
type request struct {
	Method string
	Params struct {
		Message, Mode, URL string
		RequestedSchema    json.RawMessage
	}
}

// converse makes a call, and gives each request that comes of it to reply.
func (c *client) converse(tool string, args object, reply func(request) object) outcome {
	c.t.Helper()
	c.begin(tool, args)
	for {
		m := c.receive()
		var (
			req  = request{Method: m.Method}
			more struct {
				RequestState  string
				InputRequests map[string]request
			}
		)
		_ = json.Unmarshal(m.Params, &req.Params) // each message has only one of the two
		_ = json.Unmarshal(m.Result, &more)
		switch {
		case m.ID == nil:
		case m.Method != "" && c.meta != nil:
			c.t.Fatalf("a modern host was sent the request %s", m.Method)
		case m.Method != "":
			c.send(object{"id": m.ID, "result": reply(req)})
		case more.RequestState != "":
			c.retry(tool, args, more.RequestState, reply(more.InputRequests[inputKey]))
		default:
			return c.outcome(m)
		}
	}
}

func (c *client) retry(tool string, args object, state string, reply object) {
	c.request("tools/call", object{"name": tool, "arguments": args, "requestState": state, "inputResponses": object{inputKey: reply}})
}

// An outcome is any tool's result.
type outcome struct {
	public.Turn
	Results []outcome
	Totals  struct{ States map[change.State]int }
	Next    string
	Diff    string
	Hunks   []change.Place
	Page    string `json:"text"`

	t       *testing.T
	text    string
	isError bool
}

// outcome decodes a response, and checks the size of both forms.
func (c *client) outcome(m incoming) outcome {
	c.t.Helper()
	var result struct {
		Content           []struct{ Text string }
		StructuredContent json.RawMessage
		IsError           bool
	}
	if err := json.Unmarshal(m.Result, &result); err != nil || len(result.Content) != 1 {
		c.t.Fatalf("not a tool's result: %s %s %s %+v", m.Method, m.Params, m.Result, m.Error)
	}
	o := outcome{t: c.t, text: result.Content[0].Text, isError: result.IsError}
	if err := json.Unmarshal(result.StructuredContent, &o); err != nil {
		c.t.Fatal(err)
	}
	if len(o.text) >= 8000 || len(result.StructuredContent) >= 8000 {
		c.t.Errorf("a result has %d bytes of text and %d of JSON", len(o.text), len(result.StructuredContent))
	}
	return o
}

// is checks the status, and that the text has each of the phrases.
func (o outcome) is(status turn.Status, phrases ...string) outcome {
	o.t.Helper()
	if o.Status != status || o.isError != (status == turn.Failed) {
		o.t.Fatalf("status %q, isError %t; want %q:\n%s", o.Status, o.isError, status, o.text)
	}
	return o.says(phrases...)
}

// refused checks that the call was not carried out, and that the text has each of the phrases.
func (o outcome) refused(phrases ...string) {
	o.t.Helper()
	if !o.isError || o.Status != "" || o.Error != o.text {
		o.t.Fatalf("not refused (status %q):\n%s", o.Status, o.text)
	}
	o.says(phrases...)
}

func (o outcome) says(phrases ...string) outcome {
	o.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(o.text, phrase) {
			o.t.Fatalf("no %q in:\n%s", phrase, o.text)
		}
	}
	return o
}

// changed checks that there is one change, in this state.
func (o outcome) changed(path string, state change.State) outcome {
	o.t.Helper()
	if len(o.Changes) != 1 || o.Changes[0].Path != path || o.Changes[0].State != state {
		o.t.Fatalf("want %s %s:\n%s", path, state, o.text)
	}
	return o.says(path, string(state))
}
