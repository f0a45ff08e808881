//go:build unix

package adapter_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"acpbridge/adapter/internal/text"
)

// remoteStories take each face through unsaved text, questions, cancel, proposals, review by
// hunk, undo, redo, commits, restore, the conversation and what an agent does after its turn.
var remoteStories = []string{
	"acp/cancel", "acp/restore-load", "acp/terminals", "fs/buffers-mirror", "held/commit-only", "held/editor",
	"lsp/conflict", "lsp/explain", "lsp/history", "lsp/killed", "lsp/question", "lsp/review", "lsp/stop",
	"mcp/between-turns", "mcp/compare", "mcp/link", "mcp/proposal", "mcp/review",
	"mirror/follow-up", "permissions/question", "restart/other-face",
}

var (
	remoteNamed = regexp.MustCompile(`(?m)^ *"?remote"?: "?far"?,?\n|"remote": ?"far", ?|(?:[,;]| ·)? on far\b`)
	farMirror   = regexp.MustCompile(`\S*/far/[0-9a-f]+-\d+/mirror/\S*?/work\b`)
)

// TestGoldenOnARemote plays stories again with their agents behind a far end. But for the remote's
// name, the host, the editor and the disk must get what they get from an agent on this machine.
func TestGoldenOnARemote(t *testing.T) {
	for _, story := range remoteStories {
		t.Run(story, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			archive, err := txtar.ParseFile("../testdata/" + story + ".txtar")
			w.check(err)
			w.remote = map[string]any{"command": []string{"env"}, "program": programs.Bridge(t)}
			given := slices.DeleteFunc(slices.Clone(archive.Files), func(f txtar.File) bool { return strings.HasPrefix(f.Name, "want ") })
			want, got := outcome(archive.Files), outcome(w.play(given))
			if strings.Contains(want, "> To bot") && !strings.Contains(got, "> To bot · on far") {
				t.Errorf("the conversation does not name the remote:\n%s", got)
			}
			if got = remoteNamed.ReplaceAllString(farMirror.ReplaceAllLiteralString(got, "$MIRROR"), ""); got != want {
				t.Error(text.Unified("here", "on a remote", want, got))
			}
			if _, err := os.Stat(w.home + "/.cache/acp-bridge/far"); err != nil {
				t.Errorf("no far end has run: %v", err)
			}
		})
	}
}

// outcome leaves out the agents' traffic, which has the far paths.
func outcome(sections []txtar.File) string {
	return string(txtar.Format(&txtar.Archive{Files: slices.DeleteFunc(sections, func(f txtar.File) bool {
		return !strings.HasPrefix(f.Name, "want ") || strings.HasPrefix(f.Name, "want acp")
	})}))
}
