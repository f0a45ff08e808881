//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

// An editor is what a user can do in any of them, by keys and eyes.
type editor interface {
	open(file string)
	goTo(line int)
	insert() // starts typing at the start of the line
	typeLine(text string)
	leaveInsert()
	undo()
	redo()
	act(title string) // picks from the code actions at the cursor, by the title after "AGENT: "
	sees(text string) // waits for text on the screen
	text() string     // the current buffer's
	snap(name string)
}

// Each flow has a file, with an instruction comment on line 3.
const (
	followFile = "follow.go"
	typingFile = "typing.go"
	stopFile   = "stop.go"

	editorOld = `const greeting = "hello"`
	editorNew = `const greeting = "goodbye"`
)

func editorSource(comment, typed, last string) string {
	return "package main\n\n" + comment + "const first = 1\n" + typed + "\nconst second = 2\n\n" + last + "\n"
}

func editorComment(steps ...model.Step) string { return "// AI: " + model.Script(steps...) + "\n" }

func editorWorld(t *testing.T, agent harness.Agent) *harness.World {
	w := harness.New(t, agent)
	for file, steps := range map[string][]model.Step{
		followFile: {model.Shell("touch allowed"), model.Shell("touch rejected")},
		typingFile: nil,
		stopFile:   nil,
	} {
		steps = append(steps, model.Read(file), model.Edit(file, editorOld, editorNew))
		if file != followFile {
			steps = append(steps, model.Gate(file))
		}
		w.Write(file, editorSource(editorComment(append(steps, model.Say("The greeting is changed."))...), "", editorOld))
	}
	w.Commit()
	return w
}

// editorFlows takes an editor that has followFile open through everything that must work in each.
func editorFlows(t *testing.T, w *harness.World, e editor) {
	editorFollows(t, w, e)
	editorKeepsTyping(t, w, e)
	editorStops(t, w, e)
	if changed := w.Run("git", "status", "--porcelain"); changed != "" {
		t.Errorf("nothing was saved, but the disk has changed:\n%s", changed)
	}
}

// editorHas waits for a buffer to hold want.
func editorHas(t *testing.T, w *harness.World, text func() string, what, want string) {
	t.Helper()
	var got string
	defer func() {
		if got != want {
			t.Logf("the buffer (-want +got):\n%s", cmp.Diff(want, got))
		}
	}()
	w.Await(what, func() bool {
		got = text()
		return got == want
	})
}

// editorFollows follows a comment, allows one command, rejects another, and undoes the turn in both ways.
func editorFollows(t *testing.T, w *harness.World, e editor) {
	const unsaved = "var unsaved = 0\n"
	e.goTo(5)
	e.insert()
	e.typeLine(strings.TrimSpace(unsaved))
	e.leaveInsert()
	before := strings.Replace(w.Read(followFile), "= 1\n", "= 1\n"+unsaved, 1)
	after := editorSource("", unsaved, editorNew)

	e.goTo(3)
	e.act("Follow this comment")
	e.sees("asks: Run: touch allowed")
	e.snap("question")
	e.act("Allow: ")
	e.sees("asks: Run: touch rejected")
	e.act("Reject: ")
	e.sees("changed allowed, follow.go")
	e.snap("followed")
	editorHas(t, w, e.text, "the agent's edit, without the comment", after)
	if !w.Exists("allowed") || w.Exists("rejected") {
		t.Errorf("the allowed command ran: %v; the rejected one ran: %v", w.Exists("allowed"), w.Exists("rejected"))
	}

	e.undo()
	editorHas(t, w, e.text, "one undo step to take back both hunks and no more", before)
	e.redo()
	editorHas(t, w, e.text, "the edit to be redone", after)

	e.goTo(1)
	e.act("Undo last turn")
	e.sees("undone")
	e.snap("undone")
	editorHas(t, w, e.text, "the turn to be undone", before)
	if w.Exists("allowed") {
		t.Error("undo left the file that the turn made")
	}
}

// editorKeepsTyping types 30 lines between the two places that a turn edits, and more once the edit has come.
func editorKeepsTyping(t *testing.T, w *harness.World, e editor) {
	var typed strings.Builder
	typeLines := func(from, to int) {
		for i := from; i <= to; i++ {
			line := fmt.Sprintf("var line%d = %d", i, i)
			e.typeLine(line)
			typed.WriteString(line + "\n")
		}
	}
	e.open(typingFile)
	e.goTo(3)
	e.act("Follow this comment")
	e.goTo(5)
	e.insert()
	typeLines(1, 10)
	w.Await("the agent to edit", func() bool { return w.Model.Reached(typingFile) })
	typeLines(11, 15)
	e.snap("typing")
	w.Model.Open(typingFile)
	typeLines(16, 30)
	e.sees(editorNew)
	typeLines(31, 33)
	e.snap("typed")
	e.leaveInsert()
	editorHas(t, w, e.text, "every typed line and the agent's edit", editorSource("", typed.String(), editorNew))
}

// editorStops stops a turn that has edited a file, and then applies what it had done.
func editorStops(t *testing.T, w *harness.World, e editor) {
	e.open(stopFile)
	e.goTo(3)
	e.act("Follow this comment")
	w.Await("the agent to edit", func() bool { return w.Model.Reached(stopFile) })
	e.act("Stop")
	e.sees("held")
	e.snap("stopped")
	editorHas(t, w, e.text, "the buffer as it was", w.Read(stopFile))

	e.goTo(1)
	e.act("Apply changes")
	editorHas(t, w, e.text, "the held edit, with the comment left", strings.Replace(w.Read(stopFile), editorOld, editorNew, 1))
}
