package workspace_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/workspace"
)

// TestOwnToolsAreReportedAndUndone has an agent do anything to a tree. The report must name
// exactly the files that differ, and undo must give the tree and the repository back.
func TestOwnToolsAreReportedAndUndone(t *testing.T) {
	f, r := newDirectRepo(t, tree{"a": five, "b/a": five}), rand.New(rand.NewPCG(*seed, 2))
	randomPath := func() string {
		parts := []string{"a", "b", "c"}
		r.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		return strings.Join(parts[:1+r.IntN(len(parts))], "/")
	}
	makeWay := func(name string) {
		for dir := filepath.Dir(name); dir != "."; dir = filepath.Dir(dir) {
			if info, err := os.Lstat(filepath.Join(f.dir, dir)); err == nil && !info.IsDir() {
				remove(f.dir, dir)
			}
		}
		remove(f.dir, name)
	}
	act := func(inTurn bool) {
		name, content := randomPath(), fmt.Sprintln(r.IntN(10))
		switch choice := r.IntN(12); {
		case choice == 0:
			f.git(f.dir, "add", "-A")
			f.git(f.dir, "commit", "-qm", "work", "--allow-empty")
		case choice < 3:
			makeWay(name)
		case choice < 5:
			_ = os.Rename(filepath.Join(f.dir, name), filepath.Join(f.dir, randomPath())) // where that is possible
		case choice < 7 && inTurn:
			makeWay(name)
			_, _ = f.ws.ReadFile(t.Context(), name) // it is missing
			f.fsWrite(name, content)
		default:
			makeWay(name)
			write(f.dir, tree{name: []string{"", "", "+x ", "-> nowhere", "\x00"}[r.IntN(5)] + content})
		}
	}
	state := func() string { return f.git(f.dir, "rev-parse", "HEAD") + f.git(f.dir, "ls-files", "--stage") }
	for range rounds(100) {
		act(false)
		before, gitBefore := read(f.dir), state()
		f.begin()
		for range 6 {
			act(true)
		}
		report, after := f.finish(), read(f.dir)
		differ, reported := map[string]bool{}, map[string]bool{}
		for _, name := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
			if before[name] != after[name] {
				differ[name] = true
			}
		}
		for _, c := range report.Changes {
			reported[c.Path], reported[c.From] = true, true
		}
		delete(reported, "")
		f.equal("the reported files", reported, differ)
		if len(report.Changes)+len(report.Git) > 0 && r.IntN(4) > 0 {
			f.equal("not undone", f.undo().NotUndone, false)
			f.wantDisk(before)
			f.equal("the repository", state(), gitBefore)
		}
		if t.Failed() {
			t.Fatalf("before: %q\nafter: %q\n%+v", before, after, report)
		}
	}
}

// A sharedFile is one that the user works on above its middle, and the agent below.
type sharedFile struct {
	*fixture
	rand  *rand.Rand
	name  string
	above []string // as the user last left it
	log   []string
}

const (
	middle = "m1\nm2\nm3\n"
	below  = "b1\nb2\nb3\nb4\n"
)

func (s *sharedFile) editLines(text, author string) string {
	lines := strings.Fields(text)
	at := s.rand.IntN(len(lines) + 1)
	lines = slices.Replace(lines, at, min(at+s.rand.IntN(2), len(lines)), fmt.Sprint(author, len(s.log)))
	return strings.Join(lines, "\n") + "\n"
}

func (s *sharedFile) agentsEdit(text string) string {
	top, bottom, _ := strings.Cut(text, middle)
	return top + middle + s.editLines(bottom, "agent")
}

func (s *sharedFile) isDirty() bool {
	text, open := s.editor.texts[s.name]
	return open && text != s.editor.loaded[s.name]
}

// visible returns the halves of what the file will be once the user has saved or reloaded it.
func (s *sharedFile) visible() (top, bottom string) {
	text := readFile(s.dir, s.name)
	if s.isDirty() {
		text = s.editor.texts[s.name]
	}
	top, bottom, _ = strings.Cut(text, middle)
	return top, bottom
}

func (s *sharedFile) act() {
	action := []string{"type", "type", "save", "reload", "close", "own tool", "own tool", "request"}[s.rand.IntN(8)]
	s.log = append(s.log, action)
	_, open := s.editor.texts[s.name]
	switch {
	case action == "type":
		if !open {
			s.editor.load(s.name)
		}
		top, bottom, _ := strings.Cut(s.editor.texts[s.name], middle)
		top = s.editLines(top, "user")
		s.editor.texts[s.name], s.above = top+middle+bottom, strings.Fields(top)
	case action == "save" && s.isDirty():
		s.editor.save(s.name)
	case action == "reload" && !s.isDirty():
		s.editor.load(s.name)
	case action == "close" && !s.isDirty():
		delete(s.editor.texts, s.name)
	case action == "own tool":
		write(s.dir, tree{s.name: s.agentsEdit(readFile(s.dir, s.name))})
	case action == "request":
		if err := s.ws.WriteFile(s.Context(), s.name, s.agentsEdit(s.fsRead(s.name))); !errors.Is(err, workspace.ErrConflict) {
			check(err)
		}
	}
}

// TestNothingIsLostToOwnTools interleaves the user's typing, saving and reloading with an
// agent that writes both through the bridge and with its own tools.
func TestNothingIsLostToOwnTools(t *testing.T) {
	t.Parallel()
	f, r := newFixture(t, nil), rand.New(rand.NewPCG(*seed, 3))
	f.opts.Direct = true
	seen := map[string]int{}
	for n := range rounds(20) {
		s := &sharedFile{fixture: f, rand: r, name: fmt.Sprint("f", n), above: []string{"a1", "a2"}}
		clear(f.editor.texts)
		write(f.dir, tree{s.name: "a1\na2\n" + middle + below})
		f.begin()
		for range 1 + r.IntN(7) {
			s.act()
		}
		report := f.finish()
		verify := func(fault string, isFaulty bool) {
			if top, _ := s.visible(); !slices.Equal(strings.Fields(top), s.above) {
				fault, isFaulty = "the user's lines have changed", true
			}
			if isFaulty {
				t.Fatalf("%s, after %q\ndisk: %q\nbuffer: %q\n%+v", fault, s.log, readFile(f.dir, s.name), f.editor.texts[s.name], report)
			}
		}
		_, bottom := s.visible()
		_, onDisk, _ := strings.Cut(readFile(f.dir, s.name), middle)
		verify("a change is not reported", len(report.Changes) == 0 && (bottom != below || onDisk != below))
		if len(report.Changes) == 0 {
			seen["unchanged"]++
			continue
		}
		if report.Has(change.Conflict) { // a request that took back the agent's own lines
			seen["conflict"]++
			must(f.discard())
			continue
		}
		verify("the user's work is reported", strings.Contains(f.diff(), "+user"))
		if !slices.Contains(s.log, "request") {
			verify("saving would erase the change", bottom != onDisk)
		}
		turnLeft := []string{readFile(f.dir, s.name), f.editor.texts[s.name]}
		if report = f.undo(); !report.NotUndone && n%2 == 0 {
			f.redo()
			verify("redo does not give what the turn left", !slices.Equal(turnLeft, []string{readFile(f.dir, s.name), f.editor.texts[s.name]}))
			report = f.undo()
		}
		_, bottom = s.visible()
		_, onDisk, _ = strings.Cut(readFile(f.dir, s.name), middle)
		verify("undo has left the agent's lines", !report.NotUndone && bottom != below)
		verify("undo has left them on the disk", !report.NotUndone && !slices.Contains(s.log, "request") && onDisk != below)
		seen[fmt.Sprint("undone: ", !report.NotUndone)]++
	}
	t.Log(seen)
	if seen["undone: true"] < *cases/40 {
		t.Errorf("too few turns were undone: %v", seen)
	}
}
