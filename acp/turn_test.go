package acp_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"

	"acpbridge/acp"
	"acpbridge/acp/acptest"
)

func TestEveryUpdateKind(t *testing.T) {
	got := play(t, `
update {"sessionUpdate":"user_message_chunk","content":{"type":"text","text":"go"}}
think hm
update {"sessionUpdate":"agent_message_chunk","messageId":"m1","content":{"type":"text","text":"hi"}}
update {"sessionUpdate":"agent_message_chunk","content":{"type":"image","mimeType":"image/png","data":"AQI="}}
update {"sessionUpdate":"agent_message_chunk","content":{"type":"resource_link","name":"a","uri":"file:///a"}}
update {"sessionUpdate":"agent_message_chunk","content":{"type":"resource","resource":{"uri":"file:///a","text":"A"}}}
tool read Look path=/a
done
plan completed:Look pending:Leap
update {"sessionUpdate":"available_commands_update","availableCommands":[]}
update {"sessionUpdate":"current_mode_update","currentModeId":"plan"}
update {"sessionUpdate":"config_option_update","configOptions":[]}
update {"sessionUpdate":"session_info_update","title":"Looking"}
update {"sessionUpdate":"usage_update","used":5,"size":100}
update {"sessionUpdate":"notice","severity":"warning","title":"Slow","description":"retrying"}
update {"sessionUpdate":"compaction_summary_chunk","compactionId":"c","content":{"type":"text","text":"So far"}}
update {"sessionUpdate":"compaction_update","compactionId":"c","status":"failed","error":"too long"}
`, acp.Client{})
	check(t, got.err)
	look := func(status acp.ToolStatus) *acp.ToolCall {
		return &acp.ToolCall{ID: "t1", Title: "Look", Kind: acp.ToolRead, Status: status, Locations: []acp.Location{{Path: "/a"}}}
	}
	equal(t, got.events, []acp.Event{
		{Kind: acp.EventUserMessage, Text: "go"},
		{Kind: acp.EventThought, Text: "hm"},
		{Kind: acp.EventMessage, Text: "hi", MessageID: "m1"},
		{Kind: acp.EventMessage, Text: "[image]", Block: &acp.Block{Kind: acp.BlockImage, MIME: "image/png", Data: []byte{1, 2}}},
		{Kind: acp.EventMessage, Text: "[a](file:///a)", Block: &acp.Block{Kind: acp.BlockLink, Name: "a", URI: "file:///a"}},
		{Kind: acp.EventMessage, Text: "file:///a\n```\nA\n```\n", Block: &acp.Block{Kind: acp.BlockResource, URI: "file:///a", Text: "A"}},
		{Kind: acp.EventTool, Tool: look(acp.ToolPending), New: true},
		{Kind: acp.EventTool, Tool: look(acp.ToolCompleted)},
		{Kind: acp.EventPlan, Plan: []acp.PlanEntry{{Text: "Look", Priority: "medium", Status: "completed"}, {Text: "Leap", Priority: "medium", Status: "pending"}}},
		{Kind: acp.EventCommands},
		{Kind: acp.EventSettings},
		{Kind: acp.EventSettings},
		{Kind: acp.EventTitle, Text: "Looking"},
		{Kind: acp.EventContext, Used: 5, Size: 100},
		{Kind: acp.EventNotice, Status: "warning", Text: "Slow: retrying"},
		{Kind: acp.EventCompaction, Status: "in_progress", Text: "So far"},
		{Kind: acp.EventCompaction, Status: "failed", Text: "too long"},
	})
}

func TestStopReasons(t *testing.T) {
	s := connect(t, "stop $prompt", acp.Client{}).open(t)
	for _, want := range []acp.StopReason{acp.EndTurn, acp.MaxTokens, acp.MaxTurnRequests, acp.Refusal, acp.Cancelled, "novel"} {
		got := prompt(t.Context(), s, string(want))
		check(t, got.err)
		equal(t, got.Stop, want)
	}
}

func TestUpdatesComeBeforeTheEndWhenTheAgentExits(t *testing.T) {
	for range 50 {
		got := play(t, "chunks 500 x\nsay last\nstop end_turn\nexit 0", acp.Client{})
		check(t, got.err)
		equal(t, got.said[500:], []string{"last"})
	}
}

func TestDeathEndsTheTurn(t *testing.T) {
	got := play(t, "say partial\nexit 3", acp.Client{})
	is(t, got.err, acp.ErrClosed, "")
	equal(t, got.said, []string{"partial"})
}

func TestWhatFollowsTheAnswerIsNotInTheTurn(t *testing.T) {
	bubble(t, func(t *testing.T) {
		s := connect(t, "say $prompt\nstop end_turn\nsay late\nagain\nfail 1 twice", acp.Client{}).open(t)
		for _, text := range []string{"one", "two"} {
			got := prompt(t.Context(), s, text)
			synctest.Wait()
			check(t, got.err)
			equal(t, got.said, []string{text})
		}
	})
}

func TestSessionsRunSideBySide(t *testing.T) {
	bubble(t, func(t *testing.T) {
		p := connect(t, "say $session\nsleep 1s\nsay $prompt", acp.Client{})
		a, b := p.open(t), p.open(t)
		done := make(chan turn)
		go func() { done <- prompt(t.Context(), a, "a") }()
		synctest.Wait()
		is(t, prompt(t.Context(), a, "again").err, acp.ErrBusy, "")
		equal(t, prompt(t.Context(), b, "b").said, []string{"s2", "b"})
		equal(t, (<-done).said, []string{"s1", "a"})
	})
}

// cancelWhenIdle returns a context that is cancelled once nothing else can happen.
func cancelWhenIdle(t *testing.T) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		synctest.Wait()
		cancel()
	}()
	return ctx
}

func TestCancel(t *testing.T) {
	bubble(t, func(t *testing.T) {
		s := connect(t, `
			say ready
			on prompt 1
			ask execute Run
			say $result
			wait cancel
			usage 3 1`,
			acp.Client{Permit: func(ctx context.Context, p acp.Permission) acp.Option {
				<-ctx.Done()
				allow, _ := p.Allow()
				return allow
			}}).open(t)
		got := prompt(cancelWhenIdle(t), s, "go")
		check(t, got.err)
		equal(t, got.Outcome, acp.Outcome{Stop: acp.Cancelled, Usage: acp.Usage{Input: 3, Output: 1}})
		equal(t, got.said, []string{"cancelled"})
		equal(t, prompt(t.Context(), s, "more").said, []string{"ready"})
	})
}

func TestCancelNeverOvertakesThePrompt(t *testing.T) {
	s := connect(t, "wait cancel", acp.Client{}).open(t)
	for range 200 {
		ctx, cancel := context.WithCancel(t.Context())
		go cancel()
		got := prompt(ctx, s, "go")
		check(t, got.err)
		equal(t, got.Stop, acp.Cancelled)
	}
}

func TestIgnoredCancel(t *testing.T) {
	for name, script := range map[string]string{"hangs": "hang", "does not read": "on new\ndeaf"} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				p := connect(t, script, acp.Client{})
				got := prompt(cancelWhenIdle(t), p.open(t), fmt.Sprintf("%1000000s", "go"))
				is(t, got.err, acp.ErrUnresponsive, "5s after the turn was cancelled")
				is(t, p.Err(), acp.ErrClosed, "")
			})
		})
	}
}

func TestUsage(t *testing.T) {
	const cost = `update {"sessionUpdate":"usage_update","used":1,"size":2,"cost":{"amount":%v,"currency":"USD"}}`
	const onChunk = `update {"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":""},"_meta":{"usage":{"inputTokens":5,"outputTokens":1}}}` + "\n"
	tests := map[string]struct {
		cumulative bool
		turns      []string
		want       []acp.Usage
	}{
		"in the answer": {
			turns: []string{`reply {"usage":{"inputTokens":1,"outputTokens":2,"cachedReadTokens":3,"cachedWriteTokens":4,"thoughtTokens":5}}`, "say none"},
			want:  []acp.Usage{{Input: 1, Output: 2, CachedRead: 3, CachedWrite: 4, Thought: 5}, {}},
		},
		"as a quota": {
			turns: []string{`reply {"_meta":{"quota":{"token_count":{"input_tokens":7,"output_tokens":8}}}}`},
			want:  []acp.Usage{{Input: 7, Output: 8}},
		},
		"on chunks, of a failed turn too, and not counted twice": {
			turns: []string{onChunk + onChunk, onChunk + "fail 400 bad", onChunk + "usage 5 1"},
			want:  []acp.Usage{{Input: 10, Output: 2}, {Input: 5, Output: 1}, {Input: 5, Output: 1}},
		},
		"summed over the session": {
			cumulative: true,
			turns:      []string{"usage 10 1", "say none", "usage 25 3", "usage 4 1"},
			want:       []acp.Usage{{Input: 10, Output: 1}, {}, {Input: 15, Output: 2}, {Input: 4, Output: 1}},
		},
		"cost": {
			turns: []string{fmt.Sprintf(cost, 0.1), fmt.Sprintf(cost, 0.3), "say free"},
			want:  []acp.Usage{{Cost: 0.1, Currency: "USD"}, {Cost: 0.2, Currency: "USD"}, {Currency: "USD"}},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			p := connect(t, "obey", acp.Client{})
			s, err := p.NewSession(t.Context(), acp.SessionOptions{Dir: p.dir, CumulativeUsage: test.cumulative})
			check(t, err)
			for i, commands := range test.turns {
				equal(t, prompt(t.Context(), s, commands).Usage, test.want[i])
			}
		})
	}
}

func TestBlocksFollowCapabilities(t *testing.T) {
	blocks := []acp.Block{acp.File("/w/a b.md", "```\n"), acp.Image("/w/i.png", "image/png", []byte{1, 2}), acp.Link("/w/c.go")}
	const link = `{"name":"c.go","type":"resource_link","uri":"file:///w/c.go"}`
	for can, want := range map[string]string{
		"can image embed": `{"resource":{"text":"` + "```" + `\n","uri":"file:///w/a%20b.md"},"type":"resource"},` +
			`{"data":"AQI=","mimeType":"image/png","type":"image"},` + link,
		"can nothing": `{"text":"file:///w/a%20b.md\n` + "````\\n```\\n````" + `\n","type":"text"},` +
			`{"name":"i.png","type":"resource_link","uri":"file:///w/i.png"},` + link,
	} {
		p := connect(t, can, acp.Client{})
		_, err := p.open(t).Prompt(t.Context(), blocks, nil)
		check(t, err)
		contains(t, p.agent.Traffic(), want)
	}

	_, err := connect(t, "can nothing", acp.Client{}).open(t).Prompt(t.Context(), []acp.Block{acp.Image("", "image/png", []byte{1})}, nil)
	is(t, err, errors.ErrUnsupported, "image")
}

func BenchmarkChunks(b *testing.B) {
	const chunks = 100_000
	agent := acptest.Start(b, fmt.Sprintf("chunks %d token", chunks))
	conn, err := acp.Connect(b.Context(), agent.Stdout, agent.Stdin, acp.Client{})
	if err != nil {
		b.Fatal(err)
	}
	defer conn.Close()
	s, err := conn.NewSession(b.Context(), acp.SessionOptions{Dir: b.TempDir()})
	if err != nil {
		b.Fatal(err)
	}
	events := 0
	for b.Loop() {
		if _, err := s.Prompt(b.Context(), nil, func(acp.Event) { events++ }); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(events)/b.Elapsed().Seconds(), "chunks/s")
}
