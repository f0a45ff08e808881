package lspserver

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sourcegraph/conc"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/lspserver/client"
)

func TestEditWaitsForTheCompletionToClose(t *testing.T) {
	inBubble(t, []string{neovim}, func(t *testing.T, e *fake) {
		e.do(func() { e.completing = true })
		same(t, "outcome if it never does", e.edit("a.txt", edited), held("a completion was open in the file"))

		var turn conc.WaitGroup
		turn.Go(func() { same(t, "state", e.edit("a.txt", edited).State, change.Applied) })
		time.Sleep(time.Minute)
		e.do(func() { e.completing = false })
		turn.Wait()
		same(t, "buffer", e.text("a.txt"), edited)
	})
}

func TestEditWaitsForAGuessedCompletionInNeovimWithoutThePlugin(t *testing.T) {
	const lineAbove = "zero\n" + original
	for name, closeMenu := range map[string]func(*fake){
		"a space":      func(e *fake) { e.insertAfter("three fo", " ") },
		"a new line":   func(e *fake) { e.insertAfter("three fo", "\n") },
		"another line": func(e *fake) { e.insertAfter("five", "s") },
		"a save":       func(e *fake) { e.save("a.txt") },
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, []string{neovim}, func(t *testing.T, e *fake) {
				e.insertAfter("three", " F")
				e.typeOver("a.txt", "F", "")
				e.insertAfter("three ", "f")
				same(t, "an edit below", e.edit("a.txt", original+"six\n").State, change.Applied)
				e.insertAfter("three f", "o")
				same(t, "an edit above", e.edit("a.txt", lineAbove), held("a completion was open in the file"))
				closeMenu(e)
				same(t, "state afterwards", e.edit("a.txt", lineAbove).State, change.Applied)
			})
		})
	}
}

func (e *fake) insertAfter(part, s string) {
	e.do(func() {
		d := e.documents[e.uri("a.txt")]
		at := strings.Index(d.text, part) + len(part)
		e.splice(d, at, at, s)
	})
	e.sync()
}

// preview is what Helix does when an item is selected: it changes the text, and tells no server.
func (e *fake) preview() { e.do(func() { e.documents[e.uri("a.txt")].version++ }) }

// goBackTo is Helix's undo, and its first step in accepting a completion.
func (e *fake) goBackTo(earlier string) { e.typeOver("a.txt", e.text("a.txt"), earlier) }

func (e *fake) textAtRest() string {
	time.Sleep(time.Minute)
	return e.text("a.txt")
}

func TestEditWaitsForHelixsPreviewToEnd(t *testing.T) {
	inBubble(t, []string{helix}, func(t *testing.T, e *fake) {
		e.preview()
		var turn conc.WaitGroup
		turn.Go(func() { same(t, "state", e.edit("a.txt", edited).State, change.Applied) })
		time.Sleep(time.Minute)
		e.insertAfter("three", "fold")
		turn.Wait()
		same(t, "buffer", e.text("a.txt"), strings.Replace(edited, "three", "threefold", 1))
	})
}

func TestEditsThatACompletionRemovedAreMadeAgain(t *testing.T) {
	inBubble(t, []string{helix}, func(t *testing.T, e *fake) {
		e.insertAfter("three", "f")
		e.edit("a.txt", edited)
		e.insertAfter("threef", "o")
		e.shared.Edit(t.Context(), editor.Edit{Path: e.path("a.txt"), Base: edited, Result: strings.Replace(edited, "six", "SIX", 1)})
		e.preview()
		e.goBackTo(original)
		e.insertAfter("three", "fold")
		same(t, "buffer", e.textAtRest(), strings.NewReplacer("three", "threefold", "six", "SIX").Replace(edited))
	})
}

func TestUndoIsNotTakenForACompletion(t *testing.T) {
	for name, c := range map[string]struct {
		then func(*fake)
		want string
	}{
		"alone":        {func(*fake) {}, original},
		"then redo":    {func(e *fake) { e.goBackTo(edited) }, edited},
		"then typing":  {func(e *fake) { e.insertAfter("five\n", "x") }, original + "x"},
		"then a paste": {func(e *fake) { time.Sleep(time.Second / 4); e.insertAfter("five\n", "xyz") }, original + "xyz"},
		"then a completion": {func(e *fake) {
			time.Sleep(time.Second)
			e.insertAfter("five\n", "x")
			e.preview()
			e.goBackTo(original)
			e.insertAfter("five\n", "xyz")
		}, original + "xyz"},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, []string{helix}, func(t *testing.T, e *fake) {
				e.edit("a.txt", edited)
				e.goBackTo(original)
				c.then(e)
				same(t, "buffer", e.textAtRest(), c.want)
				same(t, "messages", len(e.received("window/showMessage")), 0)
			})
		})
	}
}

func TestRemovedEditIsOfferedIfItCannotJustBeMadeAgain(t *testing.T) {
	for name, c := range map[string]struct {
		previewed   bool
		line, title string
	}{
		"it may have been two undos": {false, "three", `"acp: Put back the removed edit"`},
		"the item is on its line":    {true, "é 4", `"acp: Put back the removed edit, with conflict markers"`},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, []string{helix}, func(t *testing.T, e *fake) {
				e.edit("a.txt", edited)
				if c.previewed {
					e.preview()
				}
				e.goBackTo(original)
				e.insertAfter(c.line, "item")
				same(t, "buffer", e.textAtRest(), strings.Replace(original, c.line, c.line+"item", 1))
				e.expect("acp: a completion removed the edit to a.txt")
				e.await("the warning", func() bool { return len(e.diagnostics[e.uri("a.txt")]) == 1 })
				var actions []object
				e.check(e.call("textDocument/codeAction", object{"textDocument": object{"uri": e.uri("a.txt")}}, &actions))
				contains(t, "the first action", string(client.Encode(actions[0])), c.title, "six")

				e.do(func() {
					d, _, edits := e.readEdit(client.Encode(object{"edit": actions[0]["edit"]}))
					for _, edit := range slices.Backward(edits) {
						e.splice(d, e.offset(d.text, edit.Range.Start), e.offset(d.text, edit.Range.End), edit.NewText)
					}
				})
				e.sync()
				contains(t, "the buffer", e.text("a.txt"), c.line+"item", "é IV", "six")
				e.await("the warning to go", func() bool { return len(e.diagnostics[e.uri("a.txt")]) == 0 })
			})
		})
	}
}
