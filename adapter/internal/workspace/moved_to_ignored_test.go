package workspace_test

import (
	"os/exec"
	"testing"

	"acpbridge/adapter/internal/change"
)

const note = "a line that exists nowhere else\n"

// strandedBy runs a turn of one shell command, in a repository with uncommitted work.
func strandedBy(t *testing.T, command string) (f *fixture, before tree, r change.Report) {
	t.Helper()
	f = newRepo(t, tree{".gitignore": "build/\nout/\n*.bak\n*.gz\n*.log\n.env\n", "main": five, "unused.c": "int unused;\n"})
	write(f.dir, tree{"notes.txt": note, "docs/plan": "the plan, not committed\n", "main": five + note[2:], "out/old.o": "\x00", "my.log": "first\n"})
	f.begin()
	sh := exec.Command("sh", "-ec", "git config user.name Test; git config user.email test@example.com; "+command)
	sh.Dir, sh.Env = f.agent, f.gitCommand(f.agent).Env
	if out, err := sh.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
	return f, read(f.dir), f.finish()
}

func TestMoveToAnIgnoredPathIsHeldWhole(t *testing.T) {
	for command, destination := range map[string]string{
		"mkdir build; mv notes.txt build/":                    "build/notes.txt",
		"mkdir build; mv notes.txt build/other":               "build/other",
		"mkdir build; mv docs build/":                         "build/docs/plan",
		"mv notes.txt out/":                                   "out/notes.txt",
		"mv notes.txt notes.bak":                              "notes.bak",
		"gzip notes.txt":                                      "notes.txt.gz",
		"cat notes.txt >> my.log; rm notes.txt":               "my.log",
		"tail -n 1 main > end.log; git checkout -q main":      "end.log",
		"echo d/ >> .gitignore; mkdir d; mv notes.txt d/kept": "d/kept",
	} {
		t.Run(command, func(t *testing.T) {
			f, before, r := strandedBy(t, command)
			f.equal("held", r.Has(change.Held), true)
			f.wantDisk(before)
			want := read(f.agent)
			f.restart()
			f.apply()
			f.equal("the destination", readFile(f.dir, destination), want[destination])
			f.wantDisk(want)
			f.undo()
			f.wantDisk(before)
		})
	}
}

func TestMoveToWhatIsNeverAppliedIsHeld(t *testing.T) {
	for command, reason := range map[string]string{
		"mv notes.txt .env":                    "text may have moved to .env",
		"echo KEY=1 > .env; git checkout main": "text may have moved to .env",
		"mv notes.txt .acp-bridge.toml":        "text may have moved to .acp-bridge.toml",
	} {
		t.Run(command, func(t *testing.T) {
			f, before, r := strandedBy(t, command)
			f.wantDisk(before)
			f.wantNote([]string{r.Changes[len(r.Changes)-1].Reason.Text}, reason)
		})
	}
}

func TestIgnoredOutputAloneHoldsNothing(t *testing.T) {
	for _, command := range []string{
		"rm unused.c; mkdir build; echo object > build/main.o; echo object > out/new.o; echo passed >> my.log",
		"sed -i.bak s/nowhere/somewhere/ main",
		"mv notes.txt moved.txt; cp moved.txt copy.log",
		"echo more >> main; echo KEY=1 > .env",
		"git stash; git stash pop; echo more >> main",
		"git checkout -b side; echo more >> main; git commit -am Work; git reset",
	} {
		t.Run(command, func(t *testing.T) {
			f, _, r := strandedBy(t, command)
			f.equal("applied, and held", []bool{r.Has(change.Applied), r.Has(change.Held)}, []bool{true, false})
		})
	}
}
