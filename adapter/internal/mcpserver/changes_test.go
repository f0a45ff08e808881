package mcpserver

import (
	"testing"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/session/turn"
)

func TestAProposalFromShowToUndo(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	c := w.connect(legacy)
	args := w.task(`put a.txt "two\n"`)
	args["edits"] = "propose"
	id := c.call("agent_prompt", args).is(turn.Done, `"apply" or "discard"`).changed("a.txt", change.Held).Session
	args["session"] = id
	act := func(action string, state change.State, text string) outcome {
		t.Helper()
		o := c.call("agent_changes", object{"session": id, "action": action}).changed("a.txt", state)
		if got := w.read("a.txt"); got != text {
			t.Fatalf("after %s, a.txt = %q", action, got)
		}
		return o
	}
	act("show", change.Held, "one\n").says("-one\n+two\n")
	c.call("agent_changes", object{"session": id, "offset": 9999}).refused("past the end")
	act("apply", change.Applied, "two\n")
	c.call("agent_changes", object{"session": id, "action": "apply"}).refused("held")
	act("undo", change.Undone, "one\n")

	c.call("agent_prompt", args).is(turn.Done)
	act("discard", change.Discarded, "one\n")

	c.call("agent_prompt", args).is(turn.Done)
	w.write("a.txt", "mine\n")
	act("apply", change.Conflict, "mine\n").says("apply_with_markers")
	c.call("agent_changes", object{"session": id, "action": "apply_with_markers"})
	outcome{t: t, text: w.read("a.txt")}.says("<<<<<<<", "mine\n", "two\n")
}

func TestTheHostsBuffersAreReadAndLeftToIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	c := w.connect(legacy)
	args := w.task("cat a.txt", "say It says $result", `put a.txt "edited\n"`, `put b.txt "new\n"`)
	args["buffers"] = []object{{"path": "a.txt", "text": "unsaved\n"}}
	id := c.call("agent_prompt", args).is(turn.Done, "It says unsaved", "2 held").Session
	c.call("agent_changes", object{"session": id}).says("-unsaved\n+edited\n")
	c.call("agent_changes", object{"session": id, "action": "apply"})
	if a, b := w.read("a.txt"), w.read("b.txt"); a != "one\n" || b != "new\n" {
		t.Errorf("a.txt = %q, b.txt = %q", a, b)
	}
}
