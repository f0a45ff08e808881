package acp_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"acpbridge/acp"
)

const chunk = `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s1","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"%s"}}}}`

func TestQuirks(t *testing.T) {
	hi := fmt.Sprintf(chunk, "hi")
	for name, script := range map[string]string{
		"blank lines":         "print\nprint \" \\r\"\nsay hi",
		"CRLF and a BOM":      fmt.Sprintf("print %q", "\uFEFF"+hi+"\r"),
		"unknown kind":        `update {"sessionUpdate":"novel","content":7}` + "\nsay hi",
		"vendor notification": "notify auth/status_update\nnotify _auth/status_update\nsay hi",
		"vendor request":      "call craft/drainMidTurnQueue\nif \"error -32601: the client has no method craft/drainMidTurnQueue\" say hi",
		"content as an array": `update {"sessionUpdate":"agent_message_chunk","content":[{"type":"text","text":"h"},{"type":"text","text":"i"}]}`,
		"wrong types":         `update {"_meta":[],"messageId":7,"used":{},"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"hi"}}`,
		"another session":     "print " + strings.Replace(hi, "s1", "s9", 1) + "\nsay hi",
		"unasked answers":     `print {"jsonrpc":"2.0","id":99,"result":{}}` + "\n" + `print {"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"?"}}` + "\nsay hi",
		"a batch":             "print [" + fmt.Sprintf(chunk, "h") + "," + fmt.Sprintf(chunk, "i") + "]",
		"answer in a batch":   "print [" + hi + `,{"jsonrpc":"2.0","id":3,"result":{"stopReason":"end_turn"}}]` + "\nhang",
		"null error":          "say hi\n" + `print {"jsonrpc":"2.0","id":3,"result":{"stopReason":"end_turn"},"error":null}` + "\nhang",
		"no result":           "say hi\n" + `print {"jsonrpc":"2.0","id":3}` + "\nhang",
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				got := play(t, script, acp.Client{})
				check(t, got.err)
				equal(t, strings.Join(got.said, ""), "hi")
			})
		})
	}
}

func TestInvalidUTF8AndQuotedLineNumbers(t *testing.T) {
	got := play(t, fmt.Sprintf("print %q\n", fmt.Sprintf(chunk, "a\xff\\ud800b"))+
		`update {"sessionUpdate":"tool_call","toolCallId":"t","kind":"novel","locations":[{"path":"/a","line":"7"}]}`, acp.Client{})
	equal(t, got.said, []string{"a\uFFFD\uFFFDb"})
	equal(t, got.events[1].Tool, &acp.ToolCall{ID: "t", Kind: acp.ToolOther, Status: acp.ToolPending, Locations: []acp.Location{{Path: "/a", Line: 7}}})
}

func TestNoise(t *testing.T) {
	want := []string{"Welcome!", "[info] Visit https://example.com", `{"level":"debug"}`, "[1]", "42"}
	var noise []string
	got := play(t, "on start\nprint "+strings.Join(want, "\nprint "), acp.Client{Noise: func(line string) { noise = append(noise, line) }})
	check(t, got.err)
	equal(t, noise, want)
}

func TestMalformedMessages(t *testing.T) {
	got := play(t, "print "+chunk[:60]+"\nsay hi", acp.Client{})
	check(t, got.err)
	equal(t, got.events[0].Kind, acp.EventSkipped)
	equal(t, got.said, []string{"hi"})

	got = play(t, `print {"jsonrpc":"2.0","id":3,"result":{"stopRea`+"\nhang", acp.Client{})
	is(t, got.err, acp.ErrMalformed, "stopRea")

	got = play(t, `print {"jsonrpc":"2.0","id":3,"error":"boom"}`+"\nhang", acp.Client{})
	is(t, got.err, nil, "boom")
}

func TestMessageLimit(t *testing.T) {
	got := play(t, "big 5000000\nflood line", acp.Client{})
	equal(t, len(got.said[0]), 5_000_000)
	is(t, got.err, acp.ErrTooLarge, "64 MiB")

	s := connect(t, "", acp.Client{}).open(t)
	is(t, prompt(t.Context(), s, strings.Repeat("x", acp.MaxMessage)).err, acp.ErrTooLarge, "cannot send session/prompt")
	check(t, prompt(t.Context(), s, "less").err)
}

func TestFloodDoesNotHoldUpACancelledCaller(t *testing.T) {
	for _, what := range []string{"chunks", "stdout"} {
		s := connect(t, "say start\nflood "+what, acp.Client{CancelGrace: time.Millisecond}).open(t)
		ctx, cancel := context.WithCancel(t.Context())
		_, err := s.Prompt(ctx, nil, func(acp.Event) { cancel() })
		cancel()
		is(t, err, acp.ErrUnresponsive, "")
	}
}

func TestUnreadAnswersAreBounded(t *testing.T) {
	is(t, play(t, "deaf\nflood requests", acp.Client{}).err, acp.ErrUnresponsive, "stopped reading")
}

func TestPendingRequestsAreBounded(t *testing.T) {
	got := play(t, strings.Repeat("nowait ask other Wait\n", 256)+"ask other More\nsay $result", acp.Client{
		Permit: func(ctx context.Context, _ acp.Permission) acp.Option {
			<-ctx.Done()
			return acp.Option{}
		},
	})
	contains(t, got.said[0], "too many requests")
}

func TestOldToolCallsAreForgotten(t *testing.T) {
	got := play(t, "tool read First id=a\n"+strings.Repeat("tool read More\n", 1024)+`tool "" "" id=a`, acp.Client{})
	last := got.events[len(got.events)-1]
	equal(t, last.New && last.Tool.Title == "", true)
}

func TestAgentThatClosesOnlyItsInput(t *testing.T) {
	bubble(t, func(t *testing.T) {
		p := connect(t, "ignore eof", acp.Client{})
		s := p.open(t)
		p.agent.Stdin.Close()
		err := prompt(t.Context(), s, "go").err
		is(t, err, acp.ErrClosed, "closed its input")
		equal(t, errors.Is(err, acp.ErrUnresponsive), false)
	})
}

func TestStrayOutputOnAMessagesLine(t *testing.T) {
	hi := fmt.Sprintf(chunk, "hi")
	for _, stray := range []string{"...", "\x1b[2K\r", "[", "[==>  ] 40%", "{", `{"a`, `{"level":"info"}`, `say "`, "Password:", strings.Repeat("{", 99), strings.Repeat(`{"a":1}`, 99)} {
		bubble(t, func(t *testing.T) {
			var noise []string
			got := play(t, fmt.Sprintf("stray %q\nsay hi\nprint %q\nstray %[1]q", stray, hi+hi+stray), acp.Client{Noise: func(line string) { noise = append(noise, line) }})
			check(t, got.err)
			equal(t, got.said, []string{"hi", "hi", "hi"})
			equal(t, noise, slices.Repeat([]string{strings.TrimSpace(stray)}, 3))
		})
	}
}

func TestQuotedMessagesAreNotMessages(t *testing.T) {
	no := fmt.Sprintf(chunk, "no")
	got := play(t, `print {"log":`+no+"}\nprint "+`{"jsonrpc":"2.0","method":"m","params":`+no+"\nprint "+chunk[:60]+fmt.Sprintf(chunk, "hi"), acp.Client{})
	check(t, got.err)
	equal(t, got.said, []string{"hi"})
	equal(t, len(ofKind(got.events, acp.EventSkipped)), 2)
}

func TestUnknownMessagesAreReported(t *testing.T) {
	got := play(t, `
		update {"sessionUpdate":"novel","text":"hello"}
		notify _vendor/news
		call vendor/ask
		as s9 say lost
		notify _auth/status_update
		call craft/drainMidTurnQueue`, acp.Client{})
	var names []string
	for _, e := range ofKind(got.events, acp.EventUnknown) {
		names = append(names, e.Status+" "+e.Text)
	}
	equal(t, names, []string{"update novel", "notification _vendor/news", "request vendor/ask", "update agent_message_chunk for another session"})
	contains(t, string(got.events[0].Raw), "hello")
}

func TestSeveralPlans(t *testing.T) {
	const items = `update {"sessionUpdate":"plan_update","plan":{"type":"items","planId":"%s","entries":[{"content":"%[1]s"}]}}` + "\n"
	got := play(t, fmt.Sprintf(items, "a")+fmt.Sprintf(items, "b")+`update {"sessionUpdate":"plan_removed","planId":"a"}
		update {"sessionUpdate":"plan_update","plan":{"type":"markdown","planId":"c","content":"# C"}}`, acp.Client{})
	equal(t, got.events[1:], []acp.Event{
		{Kind: acp.EventPlan, Plan: []acp.PlanEntry{{Text: "a"}, {Text: "b"}}},
		{Kind: acp.EventPlan, Plan: []acp.PlanEntry{{Text: "b"}}},
		{Kind: acp.EventPlanText, Text: "# C"},
	})
}
