//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"acpbridge/acp/acptest/conform"
	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

func TestVersion2(t *testing.T) {
	t.Parallel()
	forAgents(t, claudeAndCodex(), func(t *testing.T, agent harness.Agent) {
		w := harness.New(t, agent)
		w.Configure(fmt.Sprintf("agents.%s.protocol = 2", agent.Name))
		w.Write("greeting.txt", "hello\nworld\n")
		w.Write("draft.txt", "saved\n")
		c := newChat(t, w, agent)

		r := c.done(harness.Args{
			"prompt": "The word is marmalade.", "model": offerOf(agent).model,
			"buffers": []harness.Args{{"path": "draft.txt", "text": "typed, not saved\n"}},
		}, model.Read("draft.txt"), model.Read("greeting.txt"), model.Edit("greeting.txt", "world", "moon"), model.Say("Edited."))
		wantEqual(t, "the answer", r.Answer, "Edited.")
		wantEqual(t, "the usage", r.Usage.Tokens, usage(4))
		wantText(t, "the unsaved file", c.toolResults(3)[0], "typed, not saved")
		wantEqual(t, "the edited file", w.Read("greeting.txt"), "hello\nmoon\n")

		r = c.play(nil, model.Escalate("touch allowed.txt"))
		wantText(t, "the question", r.Text, "Run: touch allowed.txt")
		wantStatus(t, c.respond(r, "allow"), "done")
		c.respond(c.play(nil, model.Escalate("touch rejected.txt")), "reject")
		wantEqual(t, "the allowed and the rejected command ran", []bool{w.Exists("allowed.txt"), w.Exists("rejected.txt")}, []bool{true, false})

		if agent.Name == "claude" { // its subagent is a session of its own, which outlasts the parent's work
			r = c.play(nil, model.Tool("Agent", harness.Args{
				"description": "Touch", "subagent_type": "general-purpose", "prompt": model.Script(model.Shell("touch delegated.txt")),
			}))
			wantStatus(t, c.respond(r, "allow"), "done")
			wantEqual(t, "whether the subagent's file arrived", w.Exists("delegated.txt"), true)
		}

		c.start(nil, model.Gate("never"))
		w.Await("the model's turn", func() bool { return w.Model.Reached("never") })
		wantStatus(t, c.host.Settle(c.host.Call("agent_cancel", harness.Args{"session": c.session})), "cancelled")

		c.host.Call("agent_cancel", harness.Args{"session": c.session, "close": true})
		wantEqual(t, "the answer after a restore", c.done(nil, model.Seen("marmalade", "never said")).Answer, "[true,false]")
		wantText(t, "the model after a restore", c.lastRequest().Model, offerOf(agent).modelOnTheWire)
		wantText(t, "a model's error", wantStatus(t, c.play(nil, model.Fail(400)), "failed").Error, "scripted failure")

		checkVersion2(t, w, agent)
	})
}

// checkVersion2 checks what the bridge sent to the agent against the published schema.
func checkVersion2(t *testing.T, w *harness.World, agent harness.Agent) {
	var lines []string
	for line := range strings.Lines(w.Read(w.LastTrace())) {
		var entry struct {
			Peer, Dir string
			Message   json.RawMessage
		}
		if json.Unmarshal([]byte(line), &entry) == nil && strings.HasPrefix(entry.Peer, agent.Name+"/") {
			lines = append(lines, map[string]string{"out": "-> ", "in": "<- "}[entry.Dir]+string(entry.Message))
		}
	}
	traffic := strings.Join(lines, "\n")
	wantText(t, "the traffic", traffic, `"state_update"`, `"session/resume"`)
	violations, err := conform.CheckAgainst(filepath.Join(harness.Peers(), "npm/node_modules/@agentclientprotocol/sdk/schema/v2/schema.json"), traffic)
	if err != nil {
		t.Fatal(err)
	}
	for _, v := range violations {
		if v.ByClient {
			t.Errorf("%s\n%v", lines[v.Line], v.Err)
		}
	}
}

func TestVersion2IsOnlyAskedFor(t *testing.T) {
	t.Parallel()
	agent := harness.Kimi()
	w := harness.New(t, agent)
	w.Configure("agents.kimi.protocol = 2")
	r := newChat(t, w, agent).done(nil, model.Say("Hello."))
	wantText(t, "the notes", strings.Join(r.Notes, "\n"), "version 1")
}
