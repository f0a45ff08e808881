package acp_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"acpbridge/acp"
)

func TestReadFile(t *testing.T) {
	s := connect(t, "obey\nsay \"[$result]\"", acp.Client{ReadFile: func(_ context.Context, _, path string) (string, error) {
		if filepath.Base(path) != "a" {
			return "", fs.ErrNotExist
		}
		return "one\r\ntwo\nthree", nil
	}}).open(t)
	for request, want := range map[string]string{
		"read a":      "[one\r\ntwo\nthree]",
		"read a 2":    "[two\nthree]",
		"read a 0 1":  "[one\r\n]",
		"read a 2 99": "[two\nthree]",
		"read a 1 0":  "[]",
		"read a 9":    "[]",
		"read a -1":   "[error -32602: line and limit must not be negative]",
		"read b":      "[error -32002: file does not exist]",
		"write a x":   "[error -32601: the client has no method fs/write_text_file]",

		`call fs/read_text_file {"path":"a"}`:                      `[error -32602: the path must be absolute, and "a" is not]`,
		`call fs/read_text_file {"path":"/a","sessionId":"other"}`: `[error -32602: unknown session "other"]`,
		`call fs/read_text_file {"path":"/a","line":"3"}`:          "[{\"content\":\"three\"}]",
	} {
		equal(t, prompt(t.Context(), s, request).said, []string{want})
	}
}

func TestWritesFinishInOrderBeforeTheTurnDoes(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var written []string
		p := connect(t, `
			call fs/write_text_file {"path":"$cwd/a"}
			say $result
			nowait write a slow
			nowait write a fast`,
			acp.Client{Unadvertised: true, WriteFile: func(ctx context.Context, _, _, text string) error {
				if text == "slow" {
					time.Sleep(time.Second)
				}
				written = append(written, text)
				return ctx.Err()
			}})
		equal(t, prompt(t.Context(), p.open(t), "go").said, []string{"error -32602: the request has no content"})
		equal(t, written, []string{"slow", "fast"})
		equal(t, p.sent(`"writeTextFile":false`), true)
	})
}

func TestPermissionIsMergedWithEarlierUpdates(t *testing.T) {
	var asked acp.Permission
	got := play(t, `
		tool edit "Edit a" id=e path=/a old=x new=y command="sed -i s/x/y/ a"
		tool read Other
		call session/request_permission {"toolCall":{"toolCallId":"e","title":null,"content":[],"rawInput":{"file_path":"b"}},"options":[]}
		say $result`,
		acp.Client{Permit: func(_ context.Context, p acp.Permission) acp.Option {
			asked = p
			return p.Reject()
		}})
	equal(t, got.said, []string{`{"outcome":{"outcome":"cancelled"}}`})
	equal(t, asked.Tool, acp.ToolCall{
		ID: "e", Title: "Edit a", Kind: acp.ToolEdit, Status: acp.ToolPending, Command: "sed -i s/x/y/ a",
		Locations: []acp.Location{{Path: "/a"}}, Diffs: []acp.Diff{{Path: "/a", Old: "x", New: "y"}}, Input: []byte(`{"file_path":"b"}`),
	})
	equal(t, asked.Tool.Paths(), []string{"/a", "b"})
}

func TestPermissionOptionsGoByKind(t *testing.T) {
	const script = `
		ask execute Run
		say $result
		ask execute Run options=allow_always,reject_always
		say $result`
	equal(t, play(t, script, acp.Client{Permit: allow}).said, []string{"allow", "cancelled"})
	equal(t, play(t, script, acp.Client{}).said, []string{"reject", "cancelled"})
}

func TestCommandOfAToolCall(t *testing.T) {
	s := connect(t, "obey", acp.Client{}).open(t)
	for input, want := range map[string]string{
		`{"command":"a | b"}`:                     "a | b",
		`{"command":["bash","-lc","echo $HOME"]}`: "bash -lc 'echo $HOME'",
		`{"cmd":"git","args":["commit","a b"]}`:   "git commit 'a b'",
		`{"command":7}`:                           "",
		`"text"`:                                  "",
	} {
		got := prompt(t.Context(), s, `update {"sessionUpdate":"tool_call","toolCallId":"t","rawInput":`+input+`}`)
		equal(t, got.events[0].Tool.Command, want)
	}
}

func TestWithdrawnRequests(t *testing.T) {
	got := play(t, `
		nowait ask execute Run
		withdraw
		say $result
		nowait form Name? name
		withdraw
		say $result
		nowait read a
		withdraw
		say $result
		nowait ask execute "Outlived by the turn"`, acp.Client{
		Permit: func(ctx context.Context, p acp.Permission) acp.Option {
			<-ctx.Done()
			return p.Options[0]
		},
		Elicit: func(ctx context.Context, _ acp.Elicitation) acp.Reply {
			<-ctx.Done()
			return acp.Reply{Action: acp.Accept}
		},
		ReadFile: func(ctx context.Context, _, _ string) (string, error) {
			<-ctx.Done()
			return "", ctx.Err()
		},
	})
	equal(t, got.said, []string{`{"outcome":{"outcome":"cancelled"}}`, `{"action":"cancel"}`, "error -32800: context canceled"})
}

func TestElicitation(t *testing.T) {
	var asked []acp.Elicitation
	p := connect(t, `
		form Name? name
		say $result
		visit Decline https://example.com/no
		say $result
		call elicitation/create {"mode":"telepathy","message":"?"}
		say $result
		on authenticate
		visit "Log in" https://example.com/login`,
		acp.Client{Elicit: func(_ context.Context, e acp.Elicitation) acp.Reply {
			asked = append(asked, e)
			if e.Message == "Decline" {
				return acp.Reply{Action: acp.Decline}
			}
			return acp.Reply{Action: acp.Accept, Values: map[string]any{"name": "x"}}
		}})
	check(t, p.Authenticate(t.Context(), "web"))
	equal(t, prompt(t.Context(), p.open(t), "go").said, []string{
		`{"action":"accept","content":{"name":"x"}}`,
		`{"action":"decline"}`,
		"error -32602: an elicitation needs mode form and a schema, or mode url and a URL",
	})
	equal(t, asked, []acp.Elicitation{
		{Message: "Log in", URL: "https://example.com/login"},
		{Session: "s1", Message: "Name?", Schema: []byte(`{"properties":{"name":{"type":"string"}},"required":["name"],"type":"object"}`)},
		{Session: "s1", Message: "Decline", URL: "https://example.com/no"},
	})
}

// recorder is a set of terminals that runs nothing.
type recorder struct{ calls []string }

func (r *recorder) note(args ...any) {
	r.calls = append(r.calls, strings.TrimSpace(fmt.Sprintln(args...)))
}

func (r *recorder) Create(_ context.Context, session string, c acp.TerminalCommand) (string, error) {
	r.note("create", session, c)
	return "term", nil
}

func (r *recorder) Output(session, id string) (acp.TerminalOutput, error) {
	r.note("output", session, id)
	return acp.TerminalOutput{Text: "tail\xff", Truncated: true, Exit: &acp.Exit{Code: -1, Signal: "SIGKILL"}}, nil
}

func (r *recorder) Wait(_ context.Context, session, id string) (acp.Exit, error) {
	r.note("wait", session, id)
	return acp.Exit{Code: 3}, nil
}

func (r *recorder) Kill(session, id string) error {
	r.note("kill", session, id)
	return nil
}

func (r *recorder) Release(session, id string) error {
	r.note("release", session, id)
	return errors.New("gone")
}

func TestTerminals(t *testing.T) {
	script := []string{`call terminal/create {"command":"go","args":["test"],"env":[{"name":"A","value":"1"}],"cwd":"/w","outputByteLimit":9}`}
	for _, method := range []string{"wait_for_exit", "kill", "output", "release"} {
		script = append(script, "call terminal/"+method+` {"terminalId":"$terminal"}`, "say $result")
	}
	var terminals recorder
	equal(t, play(t, strings.Join(script, "\n"), acp.Client{Terminals: &terminals}).said, []string{
		`{"exitCode":3,"signal":null}`,
		`{}`,
		`{"exitStatus":{"exitCode":null,"signal":"SIGKILL"},"output":"tail` + "\uFFFD" + `","truncated":true}`,
		"error -32603: gone",
	})
	equal(t, terminals.calls, []string{"create s1 {go [test] [A=1] /w 9}", "wait s1 term", "kill s1 term", "output s1 term", "release s1 term"})
}

func TestPanicInAHandlerEndsTheConnection(t *testing.T) {
	got := play(t, "read a\nhang", acp.Client{ReadFile: func(context.Context, string, string) (string, error) { panic("oops") }})
	is(t, got.err, acp.ErrClosed, "oops")
}
