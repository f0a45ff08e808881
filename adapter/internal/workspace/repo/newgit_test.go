//go:build e2e

package repo

import (
	"strings"
	"testing"
)

// These tests need git 2.52 and git-lfs on PATH, which .ci/run puts there.

func TestJobsWithReftable(t *testing.T) {
	for _, job := range jobs {
		job.setup = "git config --global init.defaultRefFormat reftable\n" + job.setup
		t.Run(job.name, job.run)
	}
	many := gitJob{"", "git init -q --ref-format=reftable\n" + firstCommit, "seq 900 | sed 's|.*|create refs/tags/v& HEAD|' | git update-ref --stdin"}
	t.Run("many blocks", many.run)
}

const withLFS = aRepo + aRemote + "git lfs install >/dev/null; git lfs track '*.bin' >/dev/null; seq 3000 > m.bin; git add -A; git commit -qm lfs\n"

func TestLFS(t *testing.T) {
	for name, prepare := range map[string]func(*world){"linked": func(*world) {}, "borrowed": (*world).moveMirrorToAnotherFileSystem} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, withLFS+"echo junk > m.bin")
			prepare(w)
			c := w.turn("git checkout -q m.bin; test $(wc -l < m.bin) = 3000; seq 70 > m.bin; git commit -qam new")
			w.apply(c, w.copy)
			contains(t, w.user("git lfs fsck; rm m.bin; git checkout -q m.bin; wc -l < m.bin"), "OK\n70")
		})
	}
}

func TestDamagedLFSObjectIsRefused(t *testing.T) {
	w := newWorld(t, withLFS)
	c := w.turn("seq 70 > m.bin; git commit -qam new; f=$(find .git/lfs/objects -type f -size -2); chmod +w $f; echo x >> $f")
	if err := w.store.Check(t.Context(), c); err == nil || !strings.Contains(err.Error(), "LFS object") {
		t.Errorf("got %v", err)
	}
}
