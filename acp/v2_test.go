package acp_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"acpbridge/acp"
	"acpbridge/acp/acptest"
)

// forVersions runs a test on a fake clock, for each version of the protocol.
func forVersions(t *testing.T, test func(t *testing.T, connect func(script string, client acp.Client) *peer)) {
	for _, version := range []int{1, 2} {
		t.Run(fmt.Sprint("v", version), func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				test(t, func(script string, client acp.Client) *peer {
					client.Protocol = version
					p := connect(t, "protocol 2\n"+script, client)
					equal(t, p.Protocol(), version)
					return p
				})
			})
		})
	}
}

func allow(_ context.Context, p acp.Permission) acp.Option {
	o, _ := p.Allow()
	return o
}

func ofKind(events []acp.Event, kind acp.EventKind) (found []acp.Event) {
	for _, e := range events {
		if e.Kind == kind {
			found = append(found, e)
		}
	}
	return found
}

func lastTool(events []acp.Event) *acp.ToolCall {
	tools := ofKind(events, acp.EventTool)
	return tools[len(tools)-1].Tool
}

func TestBothVersionsLookTheSame(t *testing.T) {
	forVersions(t, func(t *testing.T, connect func(string, acp.Client) *peer) {
		p := connect(`
			auth key
			option mode ask code
			commands compact
			plan pending:Look
			ask edit "Edit a" path=/a old=x new=y
			say $result $mode
			usage 3 1
			stop max_tokens
			on prompt "wait"
			wait cancel
			on prompt "late"
			say partial
			fail -32000 log in
			on prompt "early"
			fail 400 bad`, acp.Client{Permit: allow, TerminalAuth: true})
		check(t, p.Authenticate(t.Context(), p.Agent().AuthMethods[0].ID))
		o := acp.SessionOptions{Dir: p.dir, MCPServers: []acp.MCPServer{{Name: "db", Command: []string{"/db"}}, {Name: "web", URL: "https://mcp.example"}}}
		s, err := p.RestoreSession(t.Context(), "old", o)
		check(t, err)
		check(t, s.Set(t.Context(), acp.Mode, "code"))
		equal(t, s.Commands(t.Context()), []acp.Command{{Name: "compact", Description: "Runs compact"}})
		equal(t, []bool{s.IsCommand(" /compact now"), s.IsCommand("/compactor"), s.IsCommand("")}, []bool{true, false, false})

		got := prompt(t.Context(), s, "go")
		check(t, got.err)
		equal(t, got.said, []string{"allow code"})
		equal(t, got.Outcome, acp.Outcome{Stop: acp.MaxTokens, Usage: acp.Usage{Input: 3, Output: 1}})
		equal(t, ofKind(got.events, acp.EventPlan)[0].Plan, []acp.PlanEntry{{Text: "Look", Priority: "medium", Status: "pending"}})
		equal(t, lastTool(got.events).Paths(), []string{"/a"})

		equal(t, prompt(cancelWhenIdle(t), s, "wait").Stop, acp.Cancelled)
		is(t, prompt(t.Context(), s, "late").err, acp.ErrAuthRequired, "log in")
		is(t, prompt(t.Context(), s, "early").err, nil, "bad")
		check(t, errors.Join(s.Close(t.Context()), p.DeleteSession(t.Context(), "old"), p.Logout(t.Context())))
	})
}

func TestNegotiation(t *testing.T) {
	agent := acptest.Start(t, "say hi")
	conn, err := acp.Connect(t.Context(), agent.Stdout, agent.Stdin, acp.Client{Protocol: 2})
	check(t, err)
	defer conn.Close()
	equal(t, conn.Protocol(), 1)
	equal(t, prompt(t.Context(), (&peer{conn, agent, "/"}).open(t), "go").said, []string{"hi"})

	agent = acptest.Start(t, "")
	_, err = acp.Connect(t.Context(), agent.Stdout, agent.Stdin, acp.Client{Protocol: 3})
	is(t, err, nil, "no version 3")
}

func playV2(t *testing.T, script string, client acp.Client) turn {
	t.Helper()
	client.Protocol = 2
	return play(t, "protocol 2\n"+script, client)
}

func TestV2HasNoFiles(t *testing.T) {
	got := playV2(t, "read a\nsay $result", acp.Client{ReadFile: func(context.Context, string, string) (string, error) { return "text", nil }})
	contains(t, got.said[0], "error -32601")
}

func TestV2TurnEnds(t *testing.T) {
	const idle = `update {"sessionUpdate":"state_update","state":"idle","stopReason":"refusal"}`
	bubble(t, func(t *testing.T) {
		equal(t, playV2(t, "state requires_action\nsleep 1h\nstate running\nsay last\nstate idle\nhang", acp.Client{}).said, []string{"last"})
		equal(t, playV2(t, idle+"\nexit 0", acp.Client{}).Stop, acp.Refusal)
		is(t, playV2(t, "say partial\nexit 3", acp.Client{}).err, acp.ErrClosed, "")

		s := connect(t, "protocol 2\nhang", acp.Client{Protocol: 2}).open(t)
		is(t, prompt(cancelWhenIdle(t), s, "go").err, acp.ErrUnresponsive, "")
	})
}

// The script speaks version 2 by hand, so that it can hold the prompt back.
func TestV2PromptThatWaitsForEarlierWork(t *testing.T) {
	const state = `update {"sessionUpdate":"state_update","state":"idle","stopReason":"%s"}` + "\n"
	const hello = "on initialize\n" + `reply {"protocolVersion":2}`
	bubble(t, func(t *testing.T) {
		got := play(t, fmt.Sprintf(state, "refusal")+"reply\nstate idle\nsleep 1s\nstate running\nsay mine\n"+fmt.Sprintf(state, "end_turn")+hello, acp.Client{Protocol: 2})
		equal(t, got.said, []string{"mine"})
		equal(t, got.Stop, acp.EndTurn)

		s := connect(t, "wait cancel\nfail -32800 cancelled\n"+hello, acp.Client{Protocol: 2}).open(t)
		got = prompt(cancelWhenIdle(t), s, "go")
		check(t, got.err)
		equal(t, got.Stop, acp.Cancelled)
	})
}

func TestWholeMessages(t *testing.T) {
	const whole = `update {"sessionUpdate":"agent_message","messageId":"m","content":%s}` + "\n"
	text := func(s string) string { return fmt.Sprintf(whole, `[{"type":"text","text":"`+s+`"}]`) }
	got := playV2(t, `update {"sessionUpdate":"agent_message_chunk","messageId":"m","content":{"type":"text","text":"one"}}`+"\n"+
		text("one")+text("one two")+`update {"sessionUpdate":"agent_message","messageId":"m"}`+"\n"+text("three")+fmt.Sprintf(whole, "null"), acp.Client{})
	equal(t, ofKind(got.events, acp.EventMessage), []acp.Event{
		{Kind: acp.EventMessage, MessageID: "m", Text: "one"},
		{Kind: acp.EventMessage, MessageID: "m", Text: " two"},
		{Kind: acp.EventMessage, MessageID: "m", Text: "three", Replaces: true},
		{Kind: acp.EventMessage, MessageID: "m", Replaces: true},
	})
}

func TestV2PermissionSubjects(t *testing.T) {
	var asked []acp.Permission
	playV2(t, `
		call session/request_permission {"title":"Run?","description":"why","subject":{"type":"command","command":"make","cwd":"/"},"options":[]}
		call session/request_permission {"title":"Go on?","options":[]}
		call session/request_permission {"title":"Pay?","subject":{"type":"_pay","amount":5},"options":[]}
		call session/request_permission {"title":"Move?","subject":{"type":"tool_call","toolCall":{"toolCallId":"m","content":[{"type":"diff","patch":{"text":"P"},`+
		`"changes":[{"operation":"move","oldPath":"/a","path":"/b"},{"operation":"delete","path":"/c"}]}]}},"options":[]}`,
		acp.Client{Permit: func(_ context.Context, p acp.Permission) acp.Option {
			asked = append(asked, p)
			return acp.Option{}
		}})
	equal(t, []string{asked[0].Title, asked[0].Description, asked[0].Tool.Command, string(asked[0].Tool.Kind)}, []string{"Run?", "why", "make", "execute"})
	equal(t, asked[1].Tool.Title, "Go on?")
	contains(t, string(asked[2].Tool.Input), `"amount":5`)
	equal(t, asked[3].Tool.Diffs, []acp.Diff{{Path: "/b", From: "/a", Patch: "P"}, {Path: "/c", Deleted: true}})
	equal(t, asked[3].Tool.Paths(), []string{"/b", "/a", "/c"})
}

func TestSubagentsAreInTheTurn(t *testing.T) {
	const delegate = "subagent scout running\nsay sent\nusage 1 1\nstop end_turn\nsleep 1h\n"
	bubble(t, func(t *testing.T) {
		var asked acp.Permission
		got := playV2(t, delegate+`
			as scout ask execute Run command=ls
			as scout say found with $result
			subagent scout idle
			sleep 1s
			state running
			say thanks
			again`, acp.Client{Permit: func(ctx context.Context, p acp.Permission) acp.Option {
			asked = p
			return allow(ctx, p)
		}})
		equal(t, []string{asked.Session, asked.Subagent, asked.Tool.Command}, []string{"s1", "scout", "ls"})
		equal(t, got.said, []string{"sent", "thanks"})
		equal(t, ofKind(got.events, acp.EventSubagent)[1].Text, "found with allow")
		equal(t, got.Outcome, acp.Outcome{Stop: acp.EndTurn, Usage: acp.Usage{Input: 2, Output: 2}})

		start := time.Now()
		equal(t, playV2(t, delegate+"subagent scout idle", acp.Client{}).Stop, acp.EndTurn)
		equal(t, time.Since(start) > time.Hour, true)

		p := connect(t, "protocol 2\n"+delegate+"on prompt 2\nsay free", acp.Client{Protocol: 2})
		s := p.open(t)
		equal(t, prompt(cancelWhenIdle(t), s, "go").Stop, acp.Cancelled)
		synctest.Wait()
		equal(t, p.sent(`"session/cancel","params":{"sessionId":"scout"}`), true)
		equal(t, strings.Join(prompt(t.Context(), s, "go").said, ""), "free")
	})
}
