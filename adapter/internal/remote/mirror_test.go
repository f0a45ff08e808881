//go:build unix

package remote

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"acpbridge/adapter/internal/remote/tree"
	"acpbridge/adapter/internal/test/testkit"
	"acpbridge/sandbox"
)

func TestChangesCrossBothWays(t *testing.T) {
	p := newPair(t)
	p.project.Ignore.Files = []tree.IgnoreFile{{Patterns: "*.tmp\n"}}
	p.here(`echo a > a; echo b > b; echo build/ > .gitignore; mkdir build; echo tracked > build/kept; ln -s "$PWD/a" absolute`)
	p.push()
	p.expect(p.there("cat absolute; readlink absolute"), "a "+p.far+"/a")

	p.there(`echo far >> a; rm b; echo "$PWD/a" > path; echo more >> build/kept; touch build/out x.tmp; mkfifo pipe`)
	p.expect(p.pull(), "Left on box, since they are ignored: build/out, x.tmp.\nLeft on box, since they are over 64 MiB, unreadable or not regular files: pipe.")
	p.expect(p.here("ls . build; cat a path build/kept"), ".: a absolute build path build: kept a far "+p.near+"/a tracked more")

	p.here("echo near > a; rm path")
	p.push()
	p.expect(p.there("rm pipe; cat a; ls"), "near a absolute build x.tmp")
	p.expect(p.pull(), "")
}

func TestWorkBetweenTurnsJoinsTheNext(t *testing.T) {
	p := newPair(t)
	p.here("echo old > mine; seq 30000 > both; echo old > its")
	p.push()
	p.there("echo late > its; echo late > both")
	p.here("echo new > mine; echo new >> both")
	p.expect(p.push(), "Your changes replaced what the agent had written on box since its last turn, in: both.")
	p.pull()
	p.expect(p.here("cat its mine; tail -n 1 both"), "late new new")
}

func TestTheFarEndTellsOfWorkBetweenTurns(t *testing.T) {
	p := newPair(t)
	p.here("mkdir -p deep/er; echo old > deep/er/a")
	p.push()
	for _, text := range []string{"late", "later"} {
		if p.pull(); !p.link.IsQuiet() {
			t.Skip("this file system reports no changes")
		}
		p.there("echo " + text + " > deep/er/a")
		testkit.Eventually(t, "the far end has told", func() bool { return !p.link.IsQuiet() })
		p.pull()
		p.expect(p.here("cat deep/er/a"), text)
	}
}

func TestALaterConnectionCollectsTheWork(t *testing.T) {
	p := newPair(t)
	p.here("echo old > a")
	p.push()
	p.there("echo work > a")
	earlier := p.link // whose far end has not noticed that it was given up
	defer earlier.Close()
	p.link = NewLink(p.opts)
	p.pull()
	p.expect(p.here("cat a"), "work")
	if _, err := earlier.ReadFile(t.Context(), "a"); !errors.Is(err, ErrUnreachable) {
		t.Errorf("the earlier connection gave %v", err)
	}

	p.relink()
	check(t, os.RemoveAll(p.farHome+"/.cache"))
	if _, err := p.link.Pull(t.Context(), p.mirror); !errors.Is(err, ErrAbandoned) {
		t.Errorf("a mirror that is gone gave %v", err)
	}
	p.expect(p.here("cat a"), "work")
	p.push()
	p.expect(p.there("cat a"), "work")
}

func TestAPullThatDidNotArriveIsRepeated(t *testing.T) {
	p := newPair(t)
	p.here("echo old > a")
	p.push()
	p.here("cp ../../remotes/box/index ../saved")
	p.there("echo work > a")
	p.pull()
	p.here("echo old > a; cp ../saved ../../remotes/box/index")
	p.relink()
	p.pull()
	p.expect(p.here("cat a"), "work")
}

func TestSessionsShareAFarMirrorOnlyOnceItIsReleased(t *testing.T) {
	p := newPair(t)
	p.opts.Remote.Setup = "echo ran >> made"
	p.relink()
	p.here("echo old > a; echo same > b; echo out > .gitignore")
	if note := p.push(); !strings.Contains(note, "The setup command `echo ran >> made` ran") {
		t.Errorf("the note is %q", note)
	}
	first := p.far
	p.relink()
	p.expect(p.push()+p.pull()+p.there("cat made")+p.here("ls"), "rana b")
	inode := p.there("echo left | tee a out new > /dev/null; ls -i b")

	p.link.Release()
	p.mirror.Session = "two"
	p.push()
	p.expect(p.far, first)
	p.expect(p.there("ls; cat a made; ls -i b"), "a b made old ran "+inode)

	p.relink()
	p.mirror.Session = "three"
	if p.push(); p.far == first {
		t.Error("a session took a mirror that may hold another's work")
	}
}

func TestAFailedSetupIsReportedAndTriedAgain(t *testing.T) {
	p := newPair(t)
	p.opts.Remote.Setup = "test -e ready || { echo no lock file; exit 3; }"
	p.relink()
	_, _, err := p.link.Push(t.Context(), p.mirror, p.project)
	p.expectError(err, "failed on box (exit status 3)", "no lock file")
	p.here("touch ready")
	if note := p.push(); !strings.Contains(note, "ran in the new mirror") {
		t.Errorf("the note is %q", note)
	}
}

func TestAnAgentsFilesAreTheFarOnes(t *testing.T) {
	p := newPair(t)
	p.push()
	check(t, p.link.WriteFile(t.Context(), "dir/a", "text \xff"))
	text, err := p.link.ReadFile(t.Context(), "dir/a")
	check(t, err)
	p.expect(text+p.here("ls")+p.there("ln -s ../../../state out; ls dir"), "text \xffa")
	for name, want := range map[string]error{"missing": fs.ErrNotExist, "out": sandbox.ErrOutside, "../x": sandbox.ErrOutside} {
		if _, err := p.link.ReadFile(t.Context(), name); !errors.Is(err, want) {
			t.Errorf("reading %s gave %v, want %v", name, err, want)
		}
	}
}
