//go:build e2e

// Package parity checks that a job ends the same through the bridge as by hand. See testdata/parity/README.md.
package parity

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"acpbridge/adapter/internal/test/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m, "acpbridge/adapter/internal/test/testkit/agent") }

var modes = []struct{ name, config string }{
	{"contained", `contain = "require"`},
	{"uncontained", `contain = "off"`},
	{"direct", `contain = "off"` + "\n" + `view = "direct"`},
}

// finalState is the last step of every job.
const finalState = `git status --porcelain --branch; git stash list; git rev-parse HEAD; git for-each-ref | grep -v refs/acp/
git diff --cached; git diff; git fsck --no-dangling --no-progress
[ ! -d $TMPDIR/remote.git ] || git -C $TMPDIR/remote.git for-each-ref`

func TestParity(t *testing.T) {
	dir := filepath.Join(harness.Checkout(), "testdata", "parity")
	parts := map[string]*job{}
	_, err := readJobs(filepath.Join(dir, "parts.txt"), parts)
	check(t, err)
	files, err := filepath.Glob(filepath.Join(dir, "*.txt"))
	check(t, err)
	for _, file := range files {
		jobs, err := readJobs(file, parts)
		check(t, err)
		for _, j := range jobs {
			t.Run(strings.TrimSuffix(filepath.Base(file), ".txt")+"/"+j.name, j.compare)
		}
	}
}

func (j *job) compare(t *testing.T) {
	t.Parallel()
	top := newTop(t) // the same for each play, since paths are printed and committed
	want := j.play(newProject(t, top, ""), byHand{})
	t.Logf("by hand:\n%s", strings.Join(want, "\n"))
	for _, mode := range modes {
		if mode.name == "direct" && j.proposes() {
			continue
		}
		t.Run(mode.name, func(t *testing.T) {
			b := &bridge{}
			defer b.restart()
			if diff := cmp.Diff(want, j.play(newProject(t, top, mode.config), b)); diff != "" {
				t.Errorf("-by hand +%s:\n%s\nThe bridge said:\n%s", mode.name, diff, &b.said)
			}
		})
	}
}

// A worker does the agent's part of a job.
type worker interface {
	work(p *project, s step) (output string)
	apply(p *project)
	restart()
}

// play returns the lines that a job's commands print.
func (j *job) play(p *project, w worker) (lines []string) {
	for _, s := range slices.Concat(j.steps, []step{{"user", finalState}}) {
		output := ""
		switch s.verb {
		case "given":
			p.must(s.command)
			continue
		case "restart":
			w.restart()
		case "apply":
			w.apply(p)
		case "user":
			output = p.run(s.command)
		default:
			output = w.work(p, s)
		}
		first, _, _ := strings.Cut(s.command, "\n")
		lines = append(lines, s.verb+" "+first)
		lines = append(lines, strings.Split(strings.TrimSpace(output), "\n")...)
	}
	return lines
}

type byHand struct{}

func (byHand) work(p *project, s step) string {
	if s.verb == "discarded" || s.verb == "undone" {
		p.must("cp -a . $TMPDIR/kept")
		defer p.must("cd ..; rm -rf proj; mv $TMPDIR/kept proj")
	}
	return p.run(s.command)
}

func (byHand) apply(*project) {}
func (byHand) restart()       {}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
