package lspserver

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sourcegraph/conc"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/link"
)

const (
	original = "one 😀 1\ntwo\nthree\nfour é 4\nfive\n"
	edited   = "one 😀 I\ntwo\nthree\nfour é IV\nfive\nsix\n"
)

// inBubble runs a test for each kind of editor, with a.txt open and on a clock that needs no waiting.
func inBubble(t *testing.T, kinds []string, test func(*testing.T, *fake)) {
	t.Helper()
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			defer emptyPools()
			emptyPools()
			synctest.Test(t, func(t *testing.T) {
				e := newFake(t, setUp{kind: kind, files: map[string]string{"a.txt": original}})
				e.open("a.txt")
				test(t, e)
			})
		})
	}
}

// emptyPools drops the channels that jsonrpc2 keeps in a sync.Pool, since none may cross into or out of a bubble.
func emptyPools() {
	runtime.GC()
	runtime.GC()
}

func liveEditors() []string { return []string{neovim, helix, vscode} }

// edit has the server change original to result in a buffer, as for a turn of another process.
func (e *fake) edit(name, result string) editor.Edited {
	return e.shared.Edit(e.t.Context(), editor.Edit{Path: e.path(name), Base: original, Result: result})
}

func held(reason string) editor.Edited { return editor.Edited{State: change.Held, Reason: reason} }

func (e *fake) editsSent() int { return len(e.received("workspace/applyEdit")) }

// The fake fails any edit whose hunks touch, that has no version, or that is to several files.
func TestEditIsMinimalAndConfirmed(t *testing.T) {
	inBubble(t, liveEditors(), func(t *testing.T, e *fake) {
		same(t, "outcome", e.edit("a.txt", edited), editor.Edited{State: change.Applied, Before: original, After: edited})
		same(t, "buffer", e.text("a.txt"), edited)
		same(t, "disk", e.onDisk("a.txt"), original)
		if sent := string(e.received("workspace/applyEdit")[0]); strings.Contains(sent, "one") || strings.Contains(sent, "four") {
			t.Errorf("unchanged text was sent: %s", sent)
		}
	})
}

func TestHunksNeverTouch(t *testing.T) {
	inBubble(t, []string{helix}, func(t *testing.T, e *fake) {
		const replacedThenInserted = "new\nONE\nTWO\nmore\nthree\n"
		same(t, "state", e.edit("a.txt", replacedThenInserted).State, change.Applied)
		same(t, "buffer", e.text("a.txt"), replacedThenInserted)
	})
}

func TestEditTakesTheBuffersLineEndings(t *testing.T) {
	inBubble(t, liveEditors(), func(t *testing.T, e *fake) {
		e.openAs("crlf.txt", strings.ReplaceAll(original, "\n", "\r\n"))
		same(t, "state", e.edit("crlf.txt", edited).State, change.Applied)
		same(t, "buffer", e.text("crlf.txt"), strings.ReplaceAll(edited, "\n", "\r\n"))
	})
}

func TestNeovimOwnsTheFinalNewline(t *testing.T) {
	inBubble(t, []string{neovim}, func(t *testing.T, e *fake) {
		same(t, "state", e.edit("a.txt", strings.TrimSuffix(original, "\n")).State, change.Applied)
		same(t, "edits sent", e.editsSent(), 0)
	})
}

// The buffer is at version 0, which Neovim does not check, and it says "applied" of what it skips.
func TestEditThatCrossesTypingIsMergedAgain(t *testing.T) {
	inBubble(t, liveEditors(), func(t *testing.T, e *fake) {
		e.do(func() { e.beforeEdit = func() { e.typeLocked("a.txt", "three", "typed\nthree") } })
		same(t, "state", e.edit("a.txt", edited).State, change.Applied)
		same(t, "buffer", e.text("a.txt"), strings.Replace(edited, "three", "typed\nthree", 1))
		same(t, "edits sent", e.editsSent(), 2)
	})
}

// To the server, an editor that is too busy to report typing looks like a pause.
func TestEditThatABusyEditorRefusesLateIsMergedAgain(t *testing.T) {
	inBubble(t, liveEditors(), func(t *testing.T, e *fake) {
		e.do(func() {
			e.beforeEdit = func() {
				time.Sleep(time.Minute)
				e.typeLocked("a.txt", "three", "typed\nthree")
			}
		})
		if state := e.edit("a.txt", edited).State; state != change.Applied {
			t.Fatalf("the edit is %s", state)
		}
		same(t, "buffer", e.text("a.txt"), strings.Replace(edited, "three", "typed\nthree", 1))
	})
}

func TestEditWaitsForAPauseInTyping(t *testing.T) {
	inBubble(t, liveEditors(), func(t *testing.T, e *fake) {
		var turn conc.WaitGroup
		var typed strings.Builder
		for i := range 30 {
			line := fmt.Sprintf("line %d\n", i)
			e.typeOver("a.txt", "three", line+"three")
			if typed.WriteString(line); i == 0 {
				turn.Go(func() { same(t, "state", e.edit("a.txt", edited).State, change.Applied) })
			}
			time.Sleep(700 * time.Millisecond)
		}
		same(t, "edits sent during typing", e.editsSent(), 0)
		turn.Wait()
		same(t, "buffer", e.text("a.txt"), strings.Replace(edited, "three", typed.String()+"three", 1))
	})
}

// Wherever the keystrokes fall around an edit, all of them stay, and the edit is made exactly once.
func TestTypingAtRandomMoments(t *testing.T) {
	inBubble(t, liveEditors(), func(t *testing.T, e *fake) {
		random := rand.New(rand.NewPCG(1, 2))
		for round := range 200 {
			e.openAs("a.txt", original)
			keys := 0
			press := func() {
				keys++
				e.typeLocked("a.txt", "ree", []string{"é#", "#\n"}[keys%2]+"ree")
			}
			e.do(func() { e.beforeEdit, e.afterEdit = nil, nil })
			var turn conc.WaitGroup
			var state change.State
			turn.Go(func() { state = e.edit("a.txt", edited).State })
			for range random.IntN(6) {
				e.do([]func(){press, func() { e.beforeEdit = press }, func() { e.afterEdit = press }}[random.IntN(3)])
				time.Sleep(time.Duration(random.IntN(7)) * 250 * time.Millisecond)
			}
			turn.Wait()
			got := e.text("a.txt")
			e.do(func() {
				rest := strings.NewReplacer("é#", "", "#\n", "").Replace(got)
				if strings.Count(got, "#") != keys || state != change.Applied || rest != edited {
					t.Fatalf("round %d: %s, after %d keys: %q", round, state, keys, got)
				}
			})
		}
	})
}

func TestEditIsHeldIfTypingNeverStops(t *testing.T) {
	inBubble(t, []string{neovim}, func(t *testing.T, e *fake) {
		var turn conc.WaitGroup
		e.typeOver("a.txt", "three", "three.")
		turn.Go(func() { same(t, "outcome", e.edit("a.txt", edited), held("you were still typing in the file")) })
		for range 300 {
			time.Sleep(500 * time.Millisecond)
			e.typeOver("a.txt", "three", "three.")
		}
		turn.Wait()
	})
}

func TestEditThatTheUserUndidIsNotSentAgain(t *testing.T) {
	inBubble(t, liveEditors(), func(t *testing.T, e *fake) {
		e.do(func() { e.afterEdit = func() { e.typeLocked("a.txt", edited, original) } })
		same(t, "state", e.edit("a.txt", edited).State, change.Applied)
		same(t, "buffer", e.text("a.txt"), original)
		same(t, "edits sent", e.editsSent(), 1)
	})
}

func TestEditThatComesBackWithTyping(t *testing.T) {
	inBubble(t, []string{vscode}, func(t *testing.T, e *fake) {
		e.do(func() { e.mute = true })
		var turn conc.WaitGroup
		turn.Go(func() { same(t, "state", e.edit("a.txt", edited).State, change.Applied) })
		e.awaitSent("workspace/applyEdit", "six")
		e.typeOver("a.txt", original, strings.Replace(edited, "three", "typed\nthree", 1))
		turn.Wait()
		same(t, "edits sent", e.editsSent(), 1)
	})
}

func TestConflictOverwritesNothing(t *testing.T) {
	inBubble(t, liveEditors(), func(t *testing.T, e *fake) {
		e.do(func() { e.beforeEdit = func() { e.typeLocked("a.txt", "é 4", "mine") } })
		same(t, "state", e.edit("a.txt", edited).State, change.Conflict)
		same(t, "buffer", e.text("a.txt"), strings.Replace(original, "é 4", "mine", 1))
	})
}

func TestRefusedEditIsHeld(t *testing.T) {
	inBubble(t, liveEditors(), func(t *testing.T, e *fake) {
		e.do(func() { e.readOnly = true })
		same(t, "outcome", e.edit("a.txt", edited), held("the editor refused the edit"))
		e.do(func() { e.readOnly = false })
		same(t, "state of the next", e.edit("a.txt", edited).State, change.Applied)
	})
}

func TestUnansweredEditIsUnconfirmedAndNotPiledOn(t *testing.T) {
	inBubble(t, liveEditors(), func(t *testing.T, e *fake) {
		e.do(func() { e.mute = true })
		same(t, "state", e.edit("a.txt", edited).State, change.Unconfirmed)
		same(t, "the next", e.edit("a.txt", edited+"seven\n"), held("the editor has not confirmed an earlier edit"))
		same(t, "edits sent", e.editsSent(), 1)
	})
}

func TestBufferClosedUnderAnEdit(t *testing.T) {
	inBubble(t, liveEditors(), func(t *testing.T, e *fake) {
		e.typeOver("a.txt", "two", "2")
		var turn conc.WaitGroup
		turn.Go(func() { same(t, "outcome", e.edit("a.txt", edited), held("the buffer was closed")) })
		synctest.Wait()
		e.close("a.txt")
		turn.Wait()
	})
}

func TestEditsToOneBufferTakeTurns(t *testing.T) {
	inBubble(t, liveEditors(), func(t *testing.T, e *fake) {
		var turns conc.WaitGroup
		for _, word := range []string{"two", "three", "five"} {
			turns.Go(func() {
				same(t, "state", e.edit("a.txt", strings.Replace(original, word, strings.ToUpper(word), 1)).State, change.Applied)
			})
		}
		turns.Wait()
		same(t, "buffer", e.text("a.txt"), "one 😀 1\nTWO\nTHREE\nfour é 4\nFIVE\n")
		same(t, "edits sent", e.editsSent(), 3)
	})
}

func TestNoBackgroundEditWhereTypingMayBeUnreported(t *testing.T) {
	inBubble(t, []string{eglot, unknown}, func(t *testing.T, e *fake) {
		same(t, "outcome", e.edit("a.txt", edited), held("this editor takes edits only when you apply them"))
		same(t, "edits sent", e.editsSent(), 0)
	})
}

func TestEditEndsWhenTheEditorQuits(t *testing.T) {
	inBubble(t, []string{neovim}, func(t *testing.T, e *fake) {
		e.typeOver("a.txt", "two", "2")
		var turn conc.WaitGroup
		turn.Go(func() { same(t, "outcome", e.edit("a.txt", edited), held("the editor has quit")) })
		synctest.Wait()
		e.check(e.call("shutdown", nil, nil))
		turn.Wait()
	})
}

// announced has the server make the edit for a caller that answers each announcement with agree.
func (e *fake) announced(ctx context.Context, agree bool) (outcome editor.Edited, announcements string) {
	edit := editor.Edit{Path: e.path("a.txt"), Base: original, Result: edited}
	outcome = e.shared.(link.Announcer).EditAnnounced(ctx, edit, func(standing editor.Edited) bool {
		announcements += string(standing.State) + " "
		return agree
	})
	return outcome, announcements
}

func TestEachAttemptIsAnnounced(t *testing.T) {
	inBubble(t, liveEditors(), func(t *testing.T, e *fake) {
		outcome, _ := e.announced(t.Context(), false)
		same(t, "outcome without consent", outcome, held("the edit was stopped before it was sent"))
		same(t, "edits sent", e.editsSent(), 0)

		e.do(func() { e.beforeEdit = func() { e.typeLocked("a.txt", "three", "typed\nthree") } })
		outcome, announcements := e.announced(t.Context(), true)
		same(t, "state", outcome.State, change.Applied)
		same(t, "announcements", announcements, "unconfirmed held unconfirmed ")
	})
}

func TestCallerThatGivesUpLearnsWhatBecameOfTheEdit(t *testing.T) {
	inBubble(t, liveEditors(), func(t *testing.T, e *fake) {
		e.typeOver("a.txt", "three", "three")
		ctx, giveUp := context.WithTimeout(t.Context(), e.server.timing.Quiet/2)
		defer giveUp()
		outcome, _ := e.announced(ctx, true)
		same(t, "outcome during typing", outcome, held("you were still typing in the file"))
		time.Sleep(time.Hour)
		same(t, "edits sent", e.editsSent(), 0)

		ctx, giveUp = context.WithCancel(t.Context())
		defer giveUp()
		e.do(func() { e.beforeEdit = func() { giveUp(); time.Sleep(time.Second) } })
		outcome, _ = e.announced(ctx, true)
		same(t, "state once it is sent", outcome.State, change.Applied)
	})
}

func TestEditorThatStallsAfterOneHunkIsNotSaidToLackTheEdit(t *testing.T) {
	inBubble(t, []string{neovim}, func(t *testing.T, e *fake) {
		e.do(func() { e.mute = true })
		var turn conc.WaitGroup
		turn.Go(func() { same(t, "state", e.edit("a.txt", edited).State, change.Unconfirmed) })
		e.awaitSent("workspace/applyEdit", "six")
		e.typeOver("a.txt", "five\n", "five\nsix\n")
		turn.Wait()
	})
}
