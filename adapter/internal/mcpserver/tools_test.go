package mcpserver

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/mcpserver/stdio"
	"acpbridge/adapter/internal/session/turn"
)

func TestTheListOfToolsIsSmallAndNamesTheInstalledAgents(t *testing.T) {
	inBothEras(t, func(t *testing.T, e era) {
		opts := withoutPool(t)
		for i := range 300 {
			name := fmt.Sprintf("mine%03d", i)
			opts.Config.Agents[name] = config.Agent{Name: name, Command: []string{executable(t)}}
		}
		c := serve(t, opts).introduce(e)
		c.request("tools/list", object{})
		if list := string(c.receive().Result); len(list) >= 8000 || !strings.Contains(list, "mine000, mine001") {
			t.Errorf("%d bytes: %s", len(list), list)
		}
	})
}

func executable(t *testing.T) string {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return self
}

func TestBadArgumentsSayWhatToSend(t *testing.T) {
	t.Parallel()
	c := serve(t, withoutPool(t)).introduce(legacy)
	for _, test := range []struct {
		tool string
		args object
		says string
	}{
		{"agent_prompt", nil, "prompt is missing: send a string; call agent_prompt(prompt, agent?, session?,"},
		{"agent_prompt", object{"prompt": " \n"}, "prompt is missing"},
		{"agent_prompt", object{"task": "x"}, `unknown argument "task"; call agent_prompt(`},
		{"agent_prompt", object{"prompt": 5}, "prompt must be a string, not 5"},
		{"agent_prompt", object{"prompt": "x", "files": "a.go"}, "files must be a list of strings"},
		{"agent_prompt", object{"prompt": "x", "files": []any{nil}}, "files must be a list of strings"},
		{"agent_prompt", object{"prompt": "x", "buffers": []object{{"path": "a.go"}}}, `must be a list of {"path": string, "text": string}`},
		{"agent_prompt", object{"prompt": "x", "edits": "yes"}, `edits must be one of apply, propose, discard, not "yes"`},
		{"agent_wait", object{"session": "s", "wait_seconds": -1}, "wait_seconds must be a number, 0 or more"},
		{"agent_wait", object{"session": "s", "wait_seconds": ""}, "wait_seconds must be a number"},
		{"agent_respond", object{"session": "s", "request": "r1"}, "answer is missing: send one of allow, allow_session, reject"},
		{"agent_respond", object{"session": "s", "request": "r1", "answer": true}, "answer must be one of allow, allow_session, reject"},
		{"agent_cancel", object{"session": "s", "close": "true"}, "close must be true or false"},
		{"agent_transcript", object{"session": "s", "offset": 1.5}, "offset must be a whole number"},
		{"agent_transcript", object{"session": "s", "offset": 1e30}, "offset must be a whole number"},
		{"agent_compare", object{"prompt": "x", "agents": []string{"one"}}, "send 2 to 8"},
	} {
		c.call(test.tool, test.args).refused(test.says)
	}
	c.request("tools/call", object{"name": "agent_wait", "arguments": []string{"s"}})
	c.outcome(c.receive()).refused("must be an object")
}

func TestTheManualIsInStep(t *testing.T) {
	data, err := os.ReadFile("../../../docs/mcp.md")
	if err != nil {
		t.Fatal(err)
	}
	manual := string(data)
	has := func(format string, args ...any) {
		if want := fmt.Sprintf(format, args...); !strings.Contains(manual, want) {
			t.Errorf("docs/mcp.md lacks %q", want)
		}
	}
	for i, tool := range tools() {
		names := map[bool][]string{}
		for _, p := range tool.params {
			names[p.required] = append(names[p.required], "`"+p.name+"`")
			for _, value := range p.values {
				has("`%s`", value)
			}
		}
		has("| `%s` | %s; %s | %s |", tool.name, cmp.Or(strings.Join(names[true], ", "), "none"), strings.Join(names[false], ", "), annotated(definitions(nil)[i]))
	}
	if n := strings.Count(manual, "\n| `agent_"); n != len(tools()) {
		t.Errorf("docs/mcp.md has %d tools", n)
	}
	for title, name := range map[string]string{"Claude Code": "claude-code", "Gemini CLI": "gemini-cli-mcp-client", "Codex": "codex-mcp-client", "opencode otherwise": "opencode", "Any other": ""} {
		usual, longest := host{name: name}.waits(false)
		has("%s | %d s | %d s |", title, usual/time.Second, longest/time.Second)
	}
	has("in %.0f minutes is rejected", turn.QuestionTimeout.Minutes())
	has("| %d MiB,", stdio.MaxMessage>>20)
	has("| %d KiB |", maxDialog>>10)
	has("| 2 to %d |", maxCompared)
	has("| %d |", stdio.MaxCalls)
}

func annotated(tool mcp.Tool) string {
	switch a := tool.Annotations; {
	case *a.DestructiveHint:
		return "destructive"
	case *a.ReadOnlyHint:
		return "read-only"
	}
	return "not destructive"
}
