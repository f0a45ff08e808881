package workspace_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace"
)

// A reviewer edits, and reviews an agent's turns, at random. Every line is different.
type reviewer struct {
	*fixture
	rand  *rand.Rand
	count int
	own   []string // the lines that the user has written, and not removed
	ids   []string // of all the hunks ever shown, so that some are stale
	log   []string
}

var reviewed = []string{"a", "b", "open"}

func newReviewer(t *testing.T, stream uint64) *reviewer {
	f := newFixture(t, tree{"a": spaced("a", "A", "aa"), "b": spaced("b", "B", "bb"), "open": spaced("o", "O", "oo")})
	f.editor.texts["open"] = readFile(f.dir, "open")
	f.restart()
	return &reviewer{fixture: f, rand: rand.New(rand.NewPCG(*seed, stream))}
}

func (r *reviewer) visible() tree {
	files := read(r.dir)
	maps.Copy(files, r.editor.texts)
	return files
}

// edited returns s with a line added or replaced, that line, and the one that it replaced. Only the user replaces the user's.
func (r *reviewer) edited(s, who string) (result, added, removed string) {
	lines := text.Lines(s)
	r.count++
	i, added := r.rand.IntN(len(lines)+1), fmt.Sprintf("%s %d.\n", who, r.count)
	if i < len(lines) && r.rand.IntN(2) == 0 && (who == "user" || !strings.HasPrefix(lines[i], "user")) {
		removed = lines[i]
		lines = slices.Delete(lines, i, i+1)
	}
	return strings.Join(slices.Insert(lines, i, added), ""), added, removed
}

func (r *reviewer) userEdits() {
	name := reviewed[r.rand.IntN(len(reviewed))]
	s, added, removed := r.edited(r.visible()[name], "user")
	r.own = append(slices.DeleteFunc(r.own, func(line string) bool { return line == removed }), added)
	if r.log = append(r.log, fmt.Sprintf("in %s, %q replaces %q", name, added, removed)); name == "open" {
		r.editor.texts[name] = s
	} else {
		write(r.dir, tree{name: s})
	}
}

// agentEdits runs a turn, and returns the files as the agent left them.
func (r *reviewer) agentEdits(end workspace.Ending) tree {
	r.begin()
	for range 1 + r.rand.IntN(6) {
		name := reviewed[r.rand.IntN(len(reviewed))]
		s, added, removed := r.edited(readFile(r.agent, name), "agent")
		r.log = append(r.log, fmt.Sprintf("in %s, %q replaces %q", name, added, removed))
		write(r.agent, tree{name: s})
	}
	left := read(r.agent)
	must(r.ws.Finish(r.Context(), end))
	return left
}

func (r *reviewer) selection(turns int) (sel change.Selection) {
	switch r.rand.IntN(5) {
	case 0:
		return at(reviewed[r.rand.IntN(len(reviewed))])
	case 1:
		return from(1 + r.rand.IntN(turns))
	case 2:
		return sel
	}
	shown := r.hunks([]change.Selection{{}, {Applied: true}, from(change.WholeSession)}[r.rand.IntN(3)])
	r.ids = append(r.ids, only(shown...).Hunks...)
	if recent := r.ids[max(0, len(r.ids)-len(shown)-1):]; len(recent) > 0 {
		sel.Hunks = []string{recent[r.rand.IntN(len(recent))]}
	}
	return sel
}

// review makes a request, and reports whether it changed the files.
func (r *reviewer) review(request workspace.Request) bool {
	before := r.visible()
	report, err := r.ws.Review(r.Context(), request)
	r.log = append(r.log, fmt.Sprintf("%s %+v markers=%v: %v %v", request.Action, request.Selection, request.Markers, report.Changes, err))
	isRefusal := slices.ContainsFunc([]error{workspace.ErrSelection, workspace.ErrNothingHeld, workspace.ErrNothingToUndo, workspace.ErrNothingToRedo},
		func(known error) bool { return errors.Is(err, known) })
	changed := !maps.Equal(before, r.visible())
	if err != nil && !isRefusal || changed && (err != nil || report.Has(change.Conflict) && !request.Markers && !request.SkipConflicts) {
		r.Fatalf("the request failed, or was refused and yet changed files:\n%s", strings.Join(r.log, "\n"))
	}
	if changed && request.Action == change.ActionUndo && r.rand.IntN(3) == 0 {
		r.redo()
		r.equal("after an undo and a redo", r.visible(), before)
	}
	return changed
}

func TestReviewLosesNoLineOfTheUsers(t *testing.T) {
	t.Parallel()
	effective := map[change.Action]int{}
	for n := range rounds(400) {
		r, turns := newReviewer(t, uint64(100+n)), 0
		for range 60 {
			switch k := r.rand.IntN(12); {
			case k < 2 || turns == 0:
				r.agentEdits(workspace.Ending{Hold: []string{"", "a proposal"}[r.rand.IntN(2)]})
				turns, r.log = turns+1, append(r.log, "turn")
			case k < 5:
				r.userEdits()
			case k < 6:
				r.restart()
			default:
				request := workspace.Request{Editor: r.editor, Markers: r.rand.IntN(6) == 0, SkipConflicts: r.rand.IntN(6) == 0}
				request.Action = []change.Action{change.ActionApply, change.ActionApply, change.ActionDiscard, change.ActionUndo, change.ActionUndo, change.ActionRedo}[k-6]
				if request.Action != change.ActionRedo {
					request.Selection = r.selection(turns)
				}
				if r.review(request) {
					effective[request.Action]++
				}
			}
			all := fmt.Sprint(r.visible())
			if i := slices.IndexFunc(r.own, func(line string) bool { return !strings.Contains(all, line) }); i >= 0 {
				t.Fatalf("case %d lost %q:\n%s\n%q", n, r.own[i], strings.Join(r.log, "\n"), all)
			}
		}
	}
	if len(effective) != 3 {
		t.Errorf("the requests that changed files are only %v", effective)
	}
	t.Log(effective)
}

func TestHunksInAnyOrderMakeTheTurn(t *testing.T) {
	t.Parallel()
	r := newReviewer(t, 99)
	for range rounds(400) {
		before := r.visible()
		after := r.agentEdits(workspace.Ending{Hold: "a proposal"})
		for _, step := range []struct {
			action change.Action
			want   tree
		}{{change.ActionApply, after}, {change.ActionUndo, before}} {
			hunks := r.hunks(change.Selection{})
			for _, i := range r.rand.Perm(len(hunks)) {
				r.act(step.action, only(hunks[i]))
			}
			r.equal("after each hunk's "+string(step.action), r.visible(), step.want)
			r.wantChanges(must(r.ws.Held()))
		}
		r.userEdits()
	}
}
