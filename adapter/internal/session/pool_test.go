package session

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sourcegraph/conc"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/test/testkit"
	"acpbridge/adapter/internal/workspace"
)

func TestOneOfManyRacersGetsTheSession(t *testing.T) {
	f := newFixture(t, "obey")
	id := f.run(turn.Done, Request{Prompt: "say hello"}).Session
	f.restart()

	var started, refused atomic.Int32
	var racers conc.WaitGroup
	for range 16 {
		racers.Go(func() {
			switch _, err := f.pool.Start(Request{Session: id, Prompt: "wait cancel"}); {
			case err == nil:
				started.Add(1)
			case errors.Is(err, ErrBusy):
				refused.Add(1)
			}
		})
	}
	racers.Wait()
	if started.Load() != 1 || refused.Load() != 15 {
		t.Errorf("%d turns started and %d were refused as busy, want 1 and 15", started.Load(), refused.Load())
	}
}

func TestTheLongestIdleAgentMakesRoom(t *testing.T) {
	f := newFixture(t, "obey", func(c *config.Config) { c.MaxAgents = 2 })
	older := f.run(turn.Done, Request{Prompt: "say $pid"})
	newer := f.run(turn.Done, Request{Prompt: "say $pid"})
	f.busy("")
	if again := f.run(turn.Done, Request{Session: newer.Session, Prompt: "say $pid"}); again.Answer != newer.Answer {
		t.Errorf("the newer agent was restarted: pid %s, then %s", newer.Answer, again.Answer)
	}
	if again := f.run(turn.Done, Request{Session: older.Session, Prompt: "say $pid"}); again.Answer == older.Answer {
		t.Error("the older agent was kept beyond max_agents")
	}

	f.busy(older.Session)
	before, _ := f.pool.List()
	if _, err := f.pool.Start(Request{Dir: f.dir, Prompt: "say hello"}); !errors.Is(err, ErrFull) {
		t.Errorf("with no agent idle, Start gave %v, want ErrFull", err)
	}
	if after, _ := f.pool.store.IDs(); len(after) != len(before) {
		t.Errorf("the refusal left a session behind: %v", after)
	}
}

func TestReapingSparesTurnsAndQuestions(t *testing.T) {
	f := newFixture(t, "obey", func(c *config.Config) { c.IdleTimeout = time.Microsecond })
	asking := f.start(Request{Prompt: "ask execute Build command=make\nsay $result", Attended: true})
	q := f.question(asking)

	// Each of these prompts races with the reaping of the process before it.
	id := ""
	for range 10 {
		res := f.run(turn.Done, Request{Session: id, Prompt: "say hello"})
		if id = res.Session; len(res.Notes) > 0 {
			t.Errorf("a restored turn has notes: %q", res.Notes)
		}
	}
	testkit.Eventually(t, "the idle agent is reaped", func() bool { return !f.live(id) })

	must(t, asking.Respond(q.ID, turn.Answer{Allow: true}))
	if res := f.finish(turn.Done, asking); res.Answer != "allow" {
		t.Errorf("the waiting agent heard %q", res.Answer)
	}
}

func TestTheUserTakesAnIdleSessionFromAnotherBridge(t *testing.T) {
	f := newFixture(t, "obey")
	was := f.run(turn.Done, Request{Prompt: "say $pid"})
	id, first := was.Session, f.pool
	f.pool = f.open()
	if res := f.run(turn.Done, Request{Session: id, Prompt: "say $pid", ByUser: true}); res.Turn != 2 || res.Answer == was.Answer {
		t.Errorf("turn %d was run by process %s, and the first by %s", res.Turn, res.Answer, was.Answer)
	}
	f.busy(id)
	if _, err := first.Start(Request{Session: id, Prompt: "say three", ByUser: true}); !errors.Is(err, ErrElsewhere) {
		t.Errorf("a prompt during another bridge's turn gave %v, want ErrElsewhere", err)
	}
}

func TestAnotherBridgeMayApplyButNotPrompt(t *testing.T) {
	f := newFixture(t, "obey")
	other := f.open()
	id := f.run(turn.Done, Request{Prompt: "put a.txt proposed", Edits: EditsPropose}).Session

	if _, err := other.Start(Request{Session: id, Prompt: "say hello"}); !errors.Is(err, ErrBusy) {
		t.Errorf("a second bridge's prompt gave %v, want ErrBusy", err)
	}
	if err := other.Delete(t.Context(), id); !errors.Is(err, ErrBusy) {
		t.Errorf("a second bridge's delete gave %v, want ErrBusy", err)
	}
	if err := other.End(t.Context(), id); !errors.Is(err, ErrElsewhere) {
		t.Errorf("a second bridge's close gave %v, want ErrElsewhere", err)
	}
	_, err := other.Apply(t.Context(), id, workspace.ApplyOptions{})
	must(t, err)
	last, err := f.pool.Turn(id)
	must(t, err)
	if changes := last.Result().Changes; f.fileA() != "proposed" || len(changes) != 1 || changes[0].State != change.Applied {
		t.Errorf("after the apply, the file is %q and the first bridge reports %+v", f.fileA(), changes)
	}

	f.busy(id)
	if _, err := other.Undo(t.Context(), id, nil); !errors.Is(err, ErrBusy) {
		t.Errorf("an undo during another bridge's turn gave %v, want ErrBusy", err)
	}
	if list, _ := other.List(); len(list) != 1 || list[0].Status != turn.Running {
		t.Errorf("the second bridge lists %+v, want one running session", list)
	}

	must(t, f.pool.End(t.Context(), id))
	f.pool = other
	f.run(turn.Done, Request{Session: id, Prompt: "say hello"})
}

func TestCloseHoldsTheWorkOfRunningTurns(t *testing.T) {
	f := newFixture(t, "ignore term eof\nput a.txt draft\nsay working\nhang")
	running := f.start(Request{Prompt: "go"})
	f.until(running, func(res turn.Result) bool { return res.Answer != "" })
	f.pool.Close()
	f.finish(turn.Cancelled, running)
	if _, err := f.pool.Start(Request{Dir: f.dir, Prompt: "go"}); !errors.Is(err, ErrClosed) {
		t.Errorf("a closed pool gave %v, want ErrClosed", err)
	}

	diff, _, err := f.open().Diff(running.Session())
	must(t, err)
	if f.fileA() != "" || !strings.Contains(diff, "+draft") {
		t.Errorf("the file is %q and the held diff %q", f.fileA(), diff)
	}
}

func TestAPanicFailsOneTurn(t *testing.T) {
	f := newFixture(t, "obey")
	res := f.run(turn.Failed, Request{Prompt: "say hello", Editor: brokenEditor{}})
	if !strings.Contains(res.Error, "a fault in acp-bridge") {
		t.Errorf("the error is %q", res.Error)
	}
	f.run(turn.Done, Request{Session: res.Session, Prompt: "say hello"})
}

// A brokenEditor panics at any call.
type brokenEditor struct{ editor.Editor }

func TestAProbeOutlivesACallerThatGivesUp(t *testing.T) {
	dir := t.TempDir()
	f := newFixture(t, "on new\nwait file "+dir+"/gate\nput "+dir+"/opened $run")
	impatient, giveUp := context.WithCancel(t.Context())
	giveUp()
	for range 2 {
		if _, err := f.pool.Probe(impatient, "fake"); !errors.Is(err, context.Canceled) {
			t.Fatalf("a caller that gave up got %v", err)
		}
	}
	must(t, os.WriteFile(filepath.Join(dir, "gate"), nil, 0o600))
	testkit.Eventually(t, "the one probe opens its conversation", func() bool {
		run, _ := os.ReadFile(filepath.Join(dir, "opened"))
		return string(run) == "1"
	})
	f.pool.Close()
	if run, _ := os.ReadFile(filepath.Join(dir, "opened")); string(run) != "1" {
		t.Errorf("the agent was started %s times", run)
	}
}

func TestReadersTakeNoLease(t *testing.T) {
	f := newFixture(t, "obey")
	id := f.run(turn.Done, Request{Prompt: "put a.txt proposed", Edits: EditsPropose}).Session
	s, err := f.pool.live.acquire(id)
	must(t, err)
	defer f.pool.live.release(s, nil)

	var readers conc.WaitGroup
	defer readers.Wait()
	for _, pool := range slices.Repeat([]*Pool{f.pool, f.open()}, 10) {
		readers.Go(func() {
			diff, _, err := pool.Diff(id)
			_, turnErr := pool.Turn(id)
			if err = errors.Join(err, turnErr); err != nil || !strings.Contains(diff, "+proposed") {
				t.Errorf("a reader got %q, %v", diff, err)
			}
		})
	}
}

func TestEarlierTurnsCanBeReadWhileOneRuns(t *testing.T) {
	f := newFixture(t, "obey")
	id := f.run(turn.Done, Request{Prompt: "put a.txt one"}).Session
	f.busy(id)
	for _, pool := range []*Pool{f.pool, f.open()} {
		for _, number := range []int{1, change.WholeSession} {
			if d, err := pool.Changes(id, change.Selection{Turn: number}); err != nil || !strings.Contains(d.Text(), "+one") {
				t.Errorf("turn %d: %q, %v", number, d.Text(), err)
			}
		}
		if _, err := pool.Changes(id, change.Selection{Turn: 2}); !errors.Is(err, ErrBusy) {
			t.Errorf("the running turn: %v", err)
		}
		if turns, err := pool.Log(id); err != nil || len(turns) != 2 || turns[1].Status != turn.Running {
			t.Errorf("the log: %+v, %v", turns, err)
		}
	}
}
