package mcpserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/mark3labs/mcp-go/mcp"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/mcpserver/stdio"
)

// withoutPool is enough for whatever starts no turn.
func withoutPool(t *testing.T) Options {
	return Options{Config: config.Default(config.DirsIn(t.TempDir())), Log: slog.New(slog.DiscardHandler)}
}

func (c *client) stillServes() {
	c.t.Helper()
	c.write("\r\n  \n" + `{"jsonrpc":"2.0","id":"alive","method":"ping"}` + "\r\n")
	if m := c.receive(); string(m.ID) != `"alive"` || m.Error != nil {
		c.t.Errorf("a ping got %s, %+v", m.ID, m.Error)
	}
}

func TestABadMessageGetsAnErrorAndTheServerLivesOn(t *testing.T) {
	t.Parallel()
	c := serve(t, withoutPool(t)).introduce(legacy)
	for _, test := range []struct {
		message, id string
		code        int
		says        string
	}{
		{`hello`, "null", mcp.PARSE_ERROR, "one JSON-RPC message a line"},
		{"\xff\xfe{\x00", "null", mcp.PARSE_ERROR, "not JSON"},
		{`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{`, "7", mcp.PARSE_ERROR, "not JSON"},
		{strings.Repeat("[", 100_000), "null", mcp.PARSE_ERROR, "not JSON"},
		{`[{"jsonrpc":"2.0","id":1,"method":"ping"}]`, "null", mcp.INVALID_REQUEST, "no batch"},
		{`42`, "null", mcp.INVALID_REQUEST, "one object"},
		{`null`, "null", mcp.INVALID_REQUEST, "no method"},
		{`{"jsonrpc":"2.0","id":8,"method":5}`, "8", mcp.INVALID_REQUEST, "one object"},
		{`{"jsonrpc":"2.0","id":{},"method":"ping"}`, "null", mcp.INVALID_REQUEST, "id"},
		{`{"id":9,"method":"ping"}`, "9", mcp.INVALID_REQUEST, "version"},
		{`{"jsonrpc":"2.0","id":10,"method":"nothing"}`, "10", mcp.METHOD_NOT_FOUND, "nothing"},
		{`{"jsonrpc":"2.0","id":11,"method":"tools/call","params":{"name":"nothing"}}`, "11", mcp.INVALID_PARAMS, "nothing"},
		// There is no pool, so this call panics.
		{`{"jsonrpc":"2.0","id":12,"method":"tools/call","params":{"name":"agent_list"}}`, "12", mcp.INTERNAL_ERROR, "a bug"},
	} {
		c.write(test.message + "\n")
		if m := c.receive(); string(m.ID) != test.id || m.Error == nil || m.Error.Code != test.code || !strings.Contains(m.Error.Message, test.says) {
			t.Errorf("%.60q got id %s, %+v", test.message, m.ID, m.Error)
		}
		c.stillServes()
	}
}

func TestStrayMessagesAreIgnored(t *testing.T) {
	t.Parallel()
	c := serve(t, withoutPool(t)).introduce(legacy)
	c.send(object{"method": "notifications/unknown"})
	c.send(object{"method": "notifications/cancelled", "params": 5})
	c.abandon(404)
	c.send(object{"id": 404, "result": object{}})
	c.stillServes()
}

func TestAnOversizedMessageFailsItsOwnCall(t *testing.T) {
	t.Parallel()
	c := serve(t, withoutPool(t)).introduce(legacy)
	c.write(`{"method":"tools/call","params":{"id":1,"text":"`)
	mebibyte := strings.Repeat("x", 1<<20)
	for range stdio.MaxMessage >> 20 {
		c.write(mebibyte)
	}
	c.write(`"},"jsonrpc":"2.0","id":2}` + "\n")
	if m := c.receive(); string(m.ID) != "2" || m.Error == nil || !strings.Contains(m.Error.Message, "64 MiB") {
		t.Errorf("got id %s, %+v", m.ID, m.Error)
	}
	c.stillServes()
}

func TestRequestsBeforeEOFAreAnswered(t *testing.T) {
	var out strings.Builder
	in := strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
	if err := Serve(t.Context(), in, &out, withoutPool(t)); err != nil || !json.Valid([]byte(out.String())) || !strings.Contains(out.String(), "agent_prompt") {
		t.Errorf("Serve = %v, having written %s", err, &out)
	}
}

func TestAFailedReadIsAnError(t *testing.T) {
	if err := Serve(t.Context(), iotest.ErrReader(io.ErrNoProgress), io.Discard, withoutPool(t)); !errors.Is(err, io.ErrNoProgress) {
		t.Errorf("Serve = %v", err)
	}
}

func TestAHostThatStopsReadingCannotKeepTheServerAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := serve(t, withoutPool(t))
		for range 200 {
			c.request("ping", object{})
		}
		c.in.Close()
		<-c.served
	})
}

func TestABatchIsAnsweredTogetherInTheRevisionThatHasThem(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	c := w.connect("2025-03-26")
	const (
		ping   = `{"jsonrpc":"2.0","id":%q,"method":"ping"}`
		wait   = `{"jsonrpc":"2.0","id":%q,"method":"tools/call","params":{"name":"agent_wait","arguments":{"session":%q}}}`
		cancel = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"dropped"}}`
	)
	id := w.busy(c, "say Finished.")
	c.write(fmt.Sprintf("["+ping+","+wait+", 5,"+wait+","+cancel+"]\n", "quick", "slow", id, "dropped", id))
	c.write("[" + cancel + "]\n") // which gets no answer at all
	c.stillServes()
	w.open()
	byID := map[string]incoming{}
	for _, m := range c.receive().batch {
		byID[string(m.ID)] = m
	}
	if len(byID) != 3 || string(byID[`"quick"`].Result) != "{}" || byID["null"].Error == nil {
		t.Fatalf("got %+v", byID)
	}
	c.outcome(byID[`"slow"`]).says("Finished.")

	for batch, says := range map[string]string{
		"[]": "1 to 1000",
		"[" + strings.Repeat("1,", stdio.MaxCalls) + "1]": "1 to 1000",
		"[" + cancel: "not JSON",
	} {
		c.write(batch + "\n")
		if m := c.receive(); m.Error == nil || !strings.Contains(m.Error.Message, says) {
			t.Errorf("%.20s got %+v", batch, m)
		}
	}
}
