package workspace_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace"
)

var (
	seed  = flag.Uint64("seed", 1, "seed of the property and fault tests")
	cases = flag.Int("cases", 800, "files whose history the property test follows; the fault test grows with it")
)

// rounds returns how often to run something that costs as much as so many cases.
func rounds(cost int) int { return max(*cases/cost, 1) }

// A story is the history of one file. Every line that is ever written is distinct.
type story struct {
	name   string
	ending string
	user   []string     // the lines that the user wrote and has not deleted since
	added  []string     // by the agent
	gone   []string     // the lines that the agent deleted
	state  change.State // Applied from then until it is undone
}

type stories struct {
	*fixture
	rand  *rand.Rand
	files []*story
	count int
}

func (s *stories) text(file *story) string {
	if buffer, open := s.editor.texts[file.name]; open {
		return buffer
	}
	return readFile(s.dir, file.name)
}

// edit replaces up to two lines with up to two others.
func (s *stories) edit(content, author, ending string) (edited string, added, gone []string) {
	lines := strings.Fields(content)
	at := s.rand.IntN(len(lines) + 1)
	gone = slices.Clone(lines[at:min(at+s.rand.IntN(3), len(lines))])
	for range s.rand.IntN(3) {
		s.count++
		added = append(added, fmt.Sprint(author, s.count))
	}
	return strings.Join(slices.Replace(lines, at, at+len(gone), added...), ending) + ending, added, gone
}

// userActs has the user type, save, open and close, in one in every few of the files.
func (s *stories) userActs(few int, files ...*story) {
	for _, file := range files {
		content := s.text(file)
		if s.rand.IntN(few) > 0 || text.HasMarkers(content) {
			continue
		}
		content, added, gone := s.edit(content, "user", file.ending)
		deleted := func(line string) bool { return slices.Contains(gone, line) }
		file.user, file.added = append(slices.DeleteFunc(file.user, deleted), added...), slices.DeleteFunc(file.added, deleted)
		file.gone = slices.DeleteFunc(file.gone, deleted)
		if _, open := s.editor.texts[file.name]; !open {
			s.editor.load(file.name)
		}
		s.editor.texts[file.name] = content
		if choice := s.rand.IntN(4); choice < 2 {
			if s.editor.save(file.name); choice == 0 {
				delete(s.editor.texts, file.name)
			}
		}
	}
}

func (s *stories) agentActs() {
	for _, file := range s.files {
		seen := must(s.ws.ReadFile(s.Context(), file.name))
		if !text.Same(seen, s.text(file)) {
			s.Fatalf("the agent sees %q in %s, and the user %q", seen, file.name, s.text(file))
		}
		var content string
		content, file.added, file.gone = s.edit(seen, "agent", "\n")
		if s.opts.Direct {
			s.userActs(2, file)
			if s.rand.IntN(3) == 0 { // as a tool does that reads before it writes
				must(s.ws.ReadFile(s.Context(), file.name))
			}
			if err := s.ws.WriteFile(s.Context(), file.name, content); err != nil && !errors.Is(err, workspace.ErrConflict) {
				s.Fatal(err)
			}
		} else {
			write(s.agent, tree{file.name: content})
		}
	}
}

// verify checks that the user's lines are there, and that each of the agent's
// changes is where the report says.
func (s *stories) verify(when string, r change.Report) {
	held := strings.Fields(s.diff())
	for _, file := range s.files {
		content := s.text(file)
		lines := strings.Fields(content)
		has := func(line string) bool { return slices.Contains(lines, line) }
		lacks := func(line string) bool { return !has(line) }
		var state change.State
		if i := slices.IndexFunc(r.Changes, func(c change.File) bool { return c.Path == file.name }); i >= 0 {
			state = r.Changes[i].State
		}
		isLost := func(line string) bool {
			return lacks(line) && (!slices.Contains(file.gone, line) || state != change.Applied && file.state != change.Applied)
		}
		if state == change.Undone {
			file.state = ""
		}
		var fault string
		switch {
		case slices.ContainsFunc(file.user, isLost):
			fault = "a line of the user's is lost"
		case strings.Count(content, "\n") != strings.Count(content, file.ending):
			fault = "a line ending has changed"
		case state == change.Applied && slices.ContainsFunc(file.added, lacks):
			fault = "applied, but a new line is missing"
		case state == change.Applied && slices.ContainsFunc(file.gone, has) && !text.HasMarkers(content):
			fault = "applied, but a deleted line is still there"
		case state == change.Undone && slices.ContainsFunc(file.added, has):
			fault = "undone, but a new line is still there"
		case state != change.Undone && file.state == "" && slices.ContainsFunc(file.added, func(line string) bool { return lacks(line) && !slices.Contains(held, "+"+line) }):
			fault = "a new line is neither applied nor held"
		case state != change.Applied && file.state == "" && slices.ContainsFunc(file.added, has):
			fault = "not applied, but a new line is there"
		}
		if fault != "" {
			s.Fatalf("%s, %s: %s\n%+v\n%q\n%+v", when, file.name, fault, *file, content, r)
		}
		if state == change.Applied {
			file.state = state
		}
	}
}

// play runs one turn over fresh files, with the user at work all the while.
func (s *stories) play(seen map[change.State]int) {
	note := func(when string, r change.Report) change.Report {
		s.verify(when, r)
		for _, c := range r.Changes {
			seen[c.State]++
		}
		return r
	}
	clear(s.editor.texts)
	for i := range s.files {
		file := &story{name: fmt.Sprint("f", i), ending: []string{"\n", "\r\n"}[s.rand.IntN(2)]}
		for n := range 10 + s.rand.IntN(30) {
			file.user = append(file.user, fmt.Sprint("line", n))
		}
		content := strings.Join(file.user, file.ending) + file.ending
		if s.files[i] = file; i%8 == 0 || readFile(s.dir, file.name) == "" {
			write(s.dir, tree{file.name: content})
		} else {
			s.editor.load(file.name)
			s.editor.texts[file.name] = content
		}
	}
	s.userActs(4, s.files...)
	s.begin()
	s.agentActs()
	if !s.opts.Direct {
		s.userActs(2, s.files...)
	}
	if note("after the turn", s.finish()).Has(change.Conflict) {
		s.userActs(8, s.files...)
		note("after apply", must(s.ws.Review(s.Context(), workspace.Request{Action: change.ActionApply, Editor: s.editor, Markers: true})))
	}
	if s.userActs(8, s.files...); s.ws.CanUndo() && !s.opts.Direct {
		note("after undo", s.undo())
	}
}

func TestNothingIsLost(t *testing.T) {
	const filesInATurn = 16
	for view, count := range map[string]int{"mirror": *cases, "direct": *cases / 20} {
		t.Run(view, func(t *testing.T) {
			t.Parallel()
			s := &stories{fixture: newFixture(t, nil), rand: rand.New(rand.NewPCG(*seed, 0)), files: make([]*story, filesInATurn)}
			s.opts.Direct = view == "direct"
			seen := map[change.State]int{}
			for range (count + filesInATurn - 1) / filesInATurn {
				s.play(seen)
			}
			t.Log(seen)
			if view == "mirror" && min(seen[change.Applied], seen[change.Held], seen[change.Conflict], seen[change.Undone]) < count/100 {
				t.Errorf("some outcome is too rare to be tested: %v", seen)
			}
		})
	}
}
