package lspserver

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"acpbridge/adapter/internal/workspace"
)

const commit = "sh git -c user.name=Bot -c user.email=bot@example.com commit -q --allow-empty -m "

func (e *fake) git(args ...string) string {
	e.t.Helper()
	cmd := exec.CommandContext(e.t.Context(), "git", append([]string{"-c", "user.name=Me", "-c", "user.email=me@example.com"}, args...)...)
	cmd.Dir, cmd.Env = e.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + e.path("../home"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		e.t.Fatalf("git %s: %v: %s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func inRepository(t *testing.T, with setUp) *fake {
	t.Helper()
	with.kind, with.files = neovim, map[string]string{".gitignore": "dist/\n"}
	e := withProgram(t, with)
	e.git("init", "-q", "-b", "main")
	e.git("add", "-A")
	e.git("commit", "-qm", "Start")
	return e
}

func TestTurnWithOnlyACommit(t *testing.T) {
	e := inRepository(t, setUp{config: proposals, script: commit + "Mark\non prompt 2\n" + commit + "More"})
	e.command("acp.ask", "commit")
	e.expect("bot: changes held")
	contains(t, "the answer", e.answer(), "1 new commit", "> **Held** in")
	page := e.openPage("changes")
	contains(t, "the diff", e.text(page), "# git main: ", "#     Mark")
	e.command("acp.ask", "again")
	e.expect("bot: changes held")
	e.awaitPage(page, "#     More", true)
	e.command("acp.apply", e.in(page))
	e.expect("bot: 2 commits on main")
	same(t, "the last commit", e.git("log", "-1", "--format=%s"), "More")
	e.choose("a.go", "var x", "bot: Undo last turn (again: 2 commits on main)")
	e.expect("bot: undone: ")
	same(t, "the last commit", e.git("log", "-1", "--format=%s"), "Start")
}

func TestCommitsThatConflictCanBeTakenAsABranch(t *testing.T) {
	e := inRepository(t, setUp{script: commit + "Theirs\n" + atGate})
	e.command("acp.ask", "commit")
	e.awaitGate()
	e.git("commit", "-q", "--allow-empty", "-m", "Mine")
	e.openGate()
	e.expect("bot: conflict, changes held")
	contains(t, "diagnostics", e.marks("a.go"), "changes are held: ", "main")
	e.choose("a.go", "var x", "bot: Take the commits as the branch acp/")
	e.expect("bot: the commits are on the branch acp/")
	same(t, "the branches", e.git("for-each-ref", "--format=%(subject)", "refs/heads"), "Theirs\nMine")
	same(t, "diagnostics", e.marks("a.go"), "")
}

func TestIgnoredEntries(t *testing.T) {
	e := inRepository(t, setUp{config: proposals, script: "put dist/a.js a\nput dist/b.js b"})
	e.command("acp.ask", "build")
	e.expect("bot: changes held")
	contains(t, "the diff", e.text(e.openPage("changes")), "# dist", "(2 ignored files)")
	e.command("acp.apply")
	e.expect("bot: changed ignored dist")
	same(t, "the file", e.onDisk("dist/b.js"), "b")
}

func TestHeldNoticeGoesWhenSettledElsewhere(t *testing.T) {
	for name, c := range map[string]struct {
		settle func(e *fake, id string) error
		undo   string
	}{
		"applied": {func(e *fake, id string) error {
			_, err := e.pool.Apply(e.t.Context(), id, workspace.ApplyOptions{})
			return err
		}, "bot: undone: b.go (go)"},
		"discarded": {func(e *fake, id string) error {
			_, err := e.pool.Discard(id)
			return err
		}, "acp: there is nothing to undo"},
		"deleted": {func(e *fake, id string) error { return e.pool.Delete(e.t.Context(), id) }, "acp: there is nothing to undo"},
	} {
		t.Run(name, func(t *testing.T) {
			e := withProgram(t, setUp{kind: neovim, config: proposals, script: "put b.go new"})
			e.command("acp.ask", "go")
			e.expect("bot: changes held")
			contains(t, "diagnostics", e.marks("a.go"), "changes are held")
			sessions, _ := e.pool.List()
			e.check(c.settle(e, sessions[0].ID))
			e.await("the notice to go", func() bool { return len(e.diagnostics[e.uri("a.go")]) == 0 })
			e.command("acp.undo")
			e.expect(c.undo)
		})
	}
}
