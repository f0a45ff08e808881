//go:build e2e

package e2e

import (
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

func TestCommitPushAmend(t *testing.T) {
	t.Parallel()
	forLevels(t, claudeAndCodex(), claudeAndCodex(), func(t *testing.T, w *harness.World, agent harness.Agent, _ string) {
		w.Write("a.txt", "one\n")
		w.Commit()
		w.Run("sh", "-ec", `git clone -q --bare . $TMPDIR/remote.git; git remote add origin $TMPDIR/remote.git; git fetch -q
printf '#!/bin/sh\necho pushing >> $TMPDIR/hook.log\n' | sed "s|.TMPDIR|$TMPDIR|" > .git/hooks/pre-push; chmod +x .git/hooks/pre-push`)
		const subjects = "for-each-ref --format='%(refname:short): %(subject)'"
		remote := func() string { return w.Run("sh", "-c", "git -C $TMPDIR/remote.git "+subjects) }
		c := newChat(t, w, agent, "--permissions", "approve-all")

		// Codex's own sandbox keeps .git read-only.
		r := c.done(nil, model.Write("b.txt", "new\n"),
			model.Escalate("git checkout -qb feat && git add -A && git commit -qm 'Add b' && git push -qu origin feat"))
		wantText(t, "the first result", string(r.Raw), `"Add b"`, `"pushed":true`)
		wantEqual(t, "the remote after a push", remote(), "feat: Add b\nmain: Save the project\n")

		c.done(nil, model.Escalate("echo more >> b.txt && git commit -qa --amend -m 'Add more' && git push -q --force-with-lease"))
		wantEqual(t, "the remote after an amend", remote(), "feat: Add more\nmain: Save the project\n")
		wantEqual(t, "the user's branch", w.Run("git", "status", "-sb"), "## feat...origin/feat\n")
		wantEqual(t, "the user's reflog", w.Run("git", "reflog", "--format=%gs", "feat"),
			"commit (amend): Add more\ncommit: Add b\nbranch: Created from HEAD\n")

		c.done(harness.Args{"edits": "propose"}, model.Escalate("git commit -q --amend -m Proposed && git push -q --force"))
		wantText(t, "a proposal's push", c.toolResults(1)[0], "this turn may not push")
		wantEqual(t, "the remote after a proposal", remote(), "feat: Add more\nmain: Save the project\n")
		wantEqual(t, "the user's hook", w.Run("sh", "-c", "cat $TMPDIR/hook.log"), "pushing\npushing\n")
		c.host.Call("agent_changes", harness.Args{"session": c.session, "action": "apply"})
		wantEqual(t, "the applied proposal", w.Run("git", "log", "--format=%s"), "Proposed\nSave the project\n")
	})
}
