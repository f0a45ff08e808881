//go:build e2e

package e2e

import (
	"strings"
	"testing"
	"time"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

// With no configuration at all: an edit needs no question, and a command does.
func TestEditAndFollowUp(t *testing.T) {
	t.Parallel()
	forAgents(t, allAgents(), func(t *testing.T, agent harness.Agent) {
		w := harness.New(t, agent)
		w.Write("greeting.txt", "hello\nworld\n")
		c := newChat(t, w, agent)

		r := c.done(harness.Args{"prompt": "The word is marmalade."},
			model.Read("greeting.txt"), model.Edit("greeting.txt", "world", "moon"), model.Say("Edited."))
		wantEqual(t, "the answer", r.Answer, "Edited.")
		wantEqual(t, "the view", r.View, "contained")
		wantEqual(t, "the changes", r.Changes, []harness.Change{
			{Path: "greeting.txt", Kind: "modified", Added: 1, Removed: 1, State: "applied", Target: "disk"},
		})
		wantEqual(t, "the file", w.Read("greeting.txt"), "hello\nmoon\n")
		if agent.Name == "codex" { // It asks only to leave its own sandbox.
			wantText(t, "the first result", r.Text, "deny rules")
		}

		r = c.done(nil, model.Seen("marmalade", "never said"))
		wantEqual(t, "the follow-up's answer", r.Answer, "[true,false]")
		wantEqual(t, "the follow-up's changes", r.Changes, nil)

		r = wantStatus(t, c.play(nil, model.Escalate("touch allowed.txt")), "needs_input")
		wantText(t, "the question", r.Text, "touch allowed.txt")
		wantStatus(t, c.respond(r, "allow"), "done")
		r = c.respond(c.play(nil, model.Escalate("touch rejected.txt")), "reject")
		if r.Status != "done" && r.Status != "incomplete" { // some agents stop at a rejection, with no word
			t.Errorf("after a rejection the status is %q:\n%s", r.Status, r.Text)
		}
		wantEqual(t, "the allowed and the rejected command ran",
			[]bool{w.Exists("allowed.txt"), w.Exists("rejected.txt")}, []bool{true, false})

		checkDeniedCommand(t, c)
		if agent.Name != "droid" { // It sends a message only when it is whole.
			checkPartialAnswer(t, c)
		}
	})
}

func TestDirectView(t *testing.T) {
	t.Parallel()
	forAgents(t, allAgents(), func(t *testing.T, agent harness.Agent) {
		w := harness.New(t, agent)
		w.Write("greeting.txt", "hello\nworld\n")
		w.Write("draft.txt", "saved\n")
		c := newChat(t, w, agent, "--view", "direct", "--permissions", "approve-all")

		r := c.done(harness.Args{"buffers": []harness.Args{{"path": "draft.txt", "text": "typed, not saved\n"}}},
			model.Read("greeting.txt"), model.Edit("greeting.txt", "world", "moon"), model.Seen("typed, not saved"))
		wantEqual(t, "the view", r.View, "direct")
		wantEqual(t, "whether the unsaved text was in the prompt", r.Answer, "[true]")
		wantEqual(t, "the edited file", w.Read("greeting.txt"), "hello\nmoon\n")
		wantEqual(t, "the unsaved file", w.Read("draft.txt"), "saved\n")

		r = c.done(nil, model.Read("greeting.txt"), model.Edit("greeting.txt", "moon", "sun"), model.Shell("mv draft.txt moved.txt"))
		wantEqual(t, "the number of changes", len(r.Changes), 2)
		c.host.Call("agent_changes", harness.Args{"session": r.Session, "action": "undo"})
		wantEqual(t, "the files after undo", w.Read("greeting.txt")+w.Read("draft.txt"), "hello\nmoon\nsaved\n")
	})
}

func checkDeniedCommand(t *testing.T, c *chat) {
	c.w.Configure("permissions = 'approve-all'\n[sandbox]\ndeny_commands = ['touch']")
	c.done(nil, model.Shell("cp /dev/null approved.txt"))
	if !c.w.Exists("approved.txt") {
		t.Fatalf("an allowed command did not run: %q", c.toolResults(1))
	}
	r := c.play(nil, model.Escalate(`sh -c 'true && touch denied.txt'`))
	if c.w.Exists("denied.txt") || len(r.Changes) > 0 {
		t.Errorf("the denied command ran:\n%s", r.Text)
	}
	wantText(t, "the result", r.Text, "touch")
}

func checkPartialAnswer(t *testing.T, c *chat) {
	wantStatus(t, c.start(nil, model.Slow(100_000, 20*time.Millisecond)), "running")
	c.w.Await("the answer's start", func() bool {
		return strings.Contains(c.host.Call("agent_wait", harness.Args{"session": c.session, "wait_seconds": 0}).Answer, "tick1 ")
	})
	r := wantStatus(t, c.host.Settle(c.host.Call("agent_cancel", harness.Args{"session": c.session})), "cancelled")
	wantText(t, "the cancelled turn's answer", r.Answer, "tick0 tick1 ")
	wantEqual(t, "the next answer", c.done(nil, model.Say("Afresh.")).Answer, "Afresh.")
}
