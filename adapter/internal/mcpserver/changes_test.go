package mcpserver

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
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

func TestEachHunkIsOnThePageThatShowsIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	c := w.connect(legacy)
	var before, after string
	for i := range 200 {
		between := strings.Repeat("between\n", 7)
		before, after = before+fmt.Sprintln("old", i)+between, after+fmt.Sprintln("new", i)+between
	}
	w.write("a.txt", before)
	id := c.call("agent_prompt", w.task(fmt.Sprintf("put a.txt %q", after))).is(turn.Done).Session
	lines := map[string]int{}
	for offset, pages := 0, 0; pages == 0 || offset > 0; pages++ {
		page := c.call("agent_changes", object{"session": id, "turn": 1, "offset": offset})
		for _, h := range page.Hunks {
			lines[h.ID] = h.Line
		}
		if shown := strings.Count(page.Diff, "\n@@ "); len(page.Hunks) < shown || len(page.Hunks) > shown+2 {
			t.Errorf("page %d starts %d hunks, and lists %d", pages, shown, len(page.Hunks))
		}
		offset = int(page.NextOffset)
	}
	if len(lines) != 200 {
		t.Fatalf("the pages list %d hunks", len(lines))
	}
	for hunk, line := range lines {
		if line == 8*150+1 {
			c.call("agent_changes", object{"session": id, "action": "undo", "hunks": []string{hunk}})
		}
	}
	if w.read("a.txt") != strings.Replace(after, "new 150\n", "old 150\n", 1) {
		t.Error("the undo did not take back just the hunk on that line")
	}
}

func TestALaterPageReadsNoChangeAgainUnlessThereAreOthers(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	c := w.connect(legacy)
	args := w.task(fmt.Sprintf("put a.txt %q", strings.Repeat("in a\n", 5000)), fmt.Sprintf("put b.txt %q", strings.Repeat("in b\n", 5000)))
	args["edits"] = "propose"
	id := c.call("agent_prompt", args).is(turn.Done).Session
	later := object{"session": id, "offset": c.call("agent_changes", object{"session": id}).NextOffset}

	stored := filepath.Join(w.cfg.Dirs.State, "sessions", id, "changes")
	if err := os.Rename(stored, stored+".away"); err != nil {
		t.Fatal(err)
	}
	c.call("agent_changes", later).says("+in a\n")
	if err := os.Rename(stored+".away", stored); err != nil {
		t.Fatal(err)
	}
	c.call("agent_changes", object{"session": id, "paths": []string{"b.txt"}, "offset": later["offset"]}).says("+in b\n")
	c.call("agent_changes", object{"session": id, "action": "discard", "paths": []string{"a.txt"}})
	c.call("agent_changes", later).says("+in b\n")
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
