package lspserver

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/test/testkit"
)

// spellings returns other URIs for a.txt.
func (e *fake) spellings() []string {
	usual := e.uri("a.txt")
	return []string{
		strings.Replace(usual, "file://", "file://localhost", 1),
		strings.Replace(usual, "file://", "FILE://LocalHost", 1),
		strings.Replace(usual, "file://", "file:", 1),
		strings.Replace(usual, "a.txt", "%61%2etxt", 1),
		strings.Replace(usual, "a.txt", ".//a.txt", 1),
	}
}

// The fake finds its documents by the exact URI, so an edit under any other is refused.
func TestEverySpellingOfAURINamesTheFile(t *testing.T) {
	inBubble(t, []string{neovim}, func(t *testing.T, e *fake) {
		e.close("a.txt")
		for _, spelled := range e.spellings() {
			e.openAs(spelled, original)
			same(t, "state under "+spelled, e.edit("a.txt", edited).State, change.Applied)
			same(t, "buffers under "+spelled, e.seen(), "a.txt*")
			e.close(spelled)
		}
	})
}

func TestOneFileUnderTwoSpellings(t *testing.T) {
	inBubble(t, []string{vscode}, func(t *testing.T, e *fake) {
		for _, spelled := range e.spellings() {
			e.open("a.txt")
			e.openAs(spelled, original)
			e.typeOver(spelled, "three", "3")
			same(t, "state under "+spelled, e.edit("a.txt", edited).State, change.Applied)
			same(t, "the unsaved buffer", e.text(spelled), strings.Replace(edited, "three", "3", 1))
			same(t, "the clean buffer", e.text("a.txt"), original)

			e.typeOver("a.txt", "two", "2")
			same(t, "outcome with both unsaved", e.edit("a.txt", "zero\n"+original), held("the file is unsaved in two buffers; close one"))
			e.close(spelled)
			same(t, "buffers once one is closed", e.seen(), "a.txt*")
		}
	})
}

func TestBufferFollowsALinkThatChanges(t *testing.T) {
	testkit.Needs(t, testkit.Links)
	inBubble(t, []string{neovim}, func(t *testing.T, e *fake) {
		e.close("a.txt")
		e.openAs("later/a.txt", strings.Replace(original, "three", "3", 1))
		if err := os.Symlink(".", e.path("later")); err != nil {
			t.Fatal(err)
		}
		buffers, _ := e.shared.Buffers(t.Context(), filepath.Join(e.dir, "later"))
		if len(buffers) != 1 || buffers[0].Path != e.path("a.txt") {
			t.Fatalf("the buffers are %+v", buffers)
		}
		same(t, "state", e.edit("later/a.txt", edited).State, change.Applied)
	})
}
