//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
)

// A terminal is one program in an 80-column tmux, whose socket belongs to the test.
type terminal struct {
	t *testing.T
	w *harness.World
}

func startTerminal(t *testing.T, w *harness.World, command ...string) *terminal {
	term := &terminal{t, w}
	w.Write("~/.tmux.conf", "set -g status off\nset -g escape-time 0\nset -g default-terminal tmux-256color\n")
	term.tmux(append([]string{"new-session", "-d", "-x", "80", "-y", "50", "--"}, command...)...)
	t.Cleanup(func() {
		if t.Failed() {
			screen, _ := w.Command("tmux", "-S", term.socket(), "capture-pane", "-p").Output()
			t.Logf("the screen:\n%s", screen)
		}
		_ = w.Command("tmux", "-S", term.socket(), "kill-session").Run() // It fails if the program has quit.
	})
	return term
}

func (term *terminal) socket() string { return term.w.Path("~/tmux.sock") }

func (term *terminal) tmux(args ...string) string {
	term.t.Helper()
	return term.w.Run("tmux", append([]string{"-u", "-S", term.socket()}, args...)...)
}

// press sends keys by tmux's names for them.
func (term *terminal) press(keys ...string) { term.tmux(append([]string{"send-keys"}, keys...)...) }

func (term *terminal) typeText(text string) { term.tmux("send-keys", "-l", "--", text) }

// typeLine types text, then Enter.
func (term *terminal) typeLine(text string) {
	term.typeText(text)
	term.press("Enter")
}

func (term *terminal) screen() string { return term.tmux("capture-pane", "-p") }

func (term *terminal) sees(text string) {
	term.t.Helper()
	term.w.Await(text+" on the screen", func() bool { return strings.Contains(term.screen(), text) })
}

// snap keeps the screen, with its colours, among the test's artifacts.
func (term *terminal) snap(name string) {
	path := filepath.Join(harness.Artifacts(term.t), name+".ansi")
	if err := os.WriteFile(path, []byte(term.tmux("capture-pane", "-p", "-e")), 0o644); err != nil {
		term.t.Fatal(err)
	}
}
