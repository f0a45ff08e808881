package session

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"acpbridge/adapter/internal/session/turn"
)

// newGate returns a line of script that waits until open is called.
func newGate(t *testing.T) (wait string, open func()) {
	path := filepath.Join(t.TempDir(), "gate")
	return "wait file " + path + "\n", func() { must(t, os.WriteFile(path, nil, 0o600)) }
}

func (f *fixture) last(id string) *turn.Turn {
	f.t.Helper()
	last, err := f.pool.Turn(id)
	must(f.t, err)
	return last
}

func TestAnAgentGoesOnAfterItsTurn(t *testing.T) {
	f := newFixture(t, "obey")
	first := f.start(Request{Attended: true, Prompt: "say started\nstop end_turn\nsay built,\nask execute Test command=make\nsay heard $result"})
	res := f.finish(turn.Done, first)
	f.question(first.After())

	waiting := f.last(res.Session)
	if got := waiting.Result(); res.Answer != "started" || got.Status != turn.NeedsInput || !strings.Contains(got.Background, "built,") {
		t.Fatalf("after %+v, the session stands at %+v", res, got)
	}
	f.answer(waiting, turn.Answer{Allow: true})
	f.until(first.After(), func(res turn.Result) bool { return res.Answer == "heard allow" })

	f.restart()
	if got := f.last(res.Session).Result(); got.Status != turn.Done || got.Answer != "started" || !strings.Contains(got.Background, "heard allow") {
		t.Errorf("after a restart the session stands at %+v", got)
	}
	next := f.run(turn.Done, Request{Session: res.Session, Prompt: "say next"})
	if next.Turn != 2 || next.Answer != "next" || !strings.Contains(next.Background, "heard allow") || len(next.Notes) != 1 {
		t.Errorf("the next turn gave %+v", next)
	}
}

func TestAQuestionOutlastsItsInterval(t *testing.T) {
	wait, open := newGate(t)
	f := newFixture(t, "obey")
	first := f.start(Request{Attended: true, Prompt: "say started\nstop end_turn\nask execute Test command=make"})
	f.finish(turn.Done, first)
	old := f.question(first.After())
	second := f.start(Request{Session: first.Session(), Attended: true, Prompt: wait + "say next"})
	if q := f.answer(second, turn.Answer{}); q.Title != old.Title || q.ID == old.ID || old.Open.Err() == nil {
		t.Errorf("%+v came back as %+v", old, q)
	}
	open()
	f.finish(turn.Done, second)
}

func TestPromptsQueueInOrder(t *testing.T) {
	wait, open := newGate(t)
	f := newFixture(t, "obey")
	first := f.start(Request{Prompt: wait + "say $turn"})
	id := first.Session()
	second := f.start(Request{Session: id, WhenBusy: Queue, Prompt: "say never"})
	third := f.start(Request{Session: id, WhenBusy: Queue, Prompt: "say $turn"})
	fourth := f.start(Request{Session: id, WhenBusy: Steer, Prompt: "say $turn"}) // which this agent cannot
	second.Cancel()
	f.finish(turn.Cancelled, second)
	open()
	if a, b := f.finish(turn.Done, third), f.finish(turn.Done, fourth); a.Answer != "2" || b.Answer != "3" || b.Turn != 3 {
		t.Errorf("the queued turns gave %+v and %+v", a, b)
	}
}

func TestACancelDropsWhatIsQueued(t *testing.T) {
	f := newFixture(t, "wait cancel")
	for _, cancel := range []func(*turn.Turn){(*turn.Turn).Cancel, func(*turn.Turn) { f.pool.Close() }} {
		running := f.start(Request{Prompt: "go"})
		queued := f.start(Request{Session: running.Session(), WhenBusy: Queue, Prompt: "more"})
		cancel(running)
		if res := f.finish(turn.Cancelled, queued); !noted(res, "not sent") {
			t.Errorf("the queued turn gave %+v", res)
		}
	}
}

func TestAPromptSteersTheTurn(t *testing.T) {
	f := newFixture(t, "also steer\nsay working,\nwait steer\nsay $result")
	running := f.start(Request{Prompt: "go"})
	f.until(running, func(res turn.Result) bool { return res.Answer != "" })
	joined := f.start(Request{Session: running.Session(), WhenBusy: Steer, Prompt: "go left"})
	if res := f.finish(turn.Done, joined); joined != running || res.Answer != "go left" {
		t.Errorf("the steered turn gave %+v", res)
	}
}

func TestTheEventLogHasEveryStep(t *testing.T) {
	f := newFixture(t, "option model big\nsay One\nsay \" two\"\nplan pending:Build\nask execute Make command=make\noutput built\ndone\nput a.txt x\nstop end_turn\nsay late")
	running := f.start(Request{Prompt: "go", Attended: true})
	f.answer(running, turn.Answer{Allow: true})
	id := f.finish(turn.Done, running).Session
	f.until(running.After(), func(res turn.Result) bool { return res.Answer != "" })

	page, next, err := f.pool.Events(id, 0)
	must(t, err)
	var got []string
	for _, e := range page {
		if e.Continues {
			got[len(got)-1] += e.Text
			continue
		}
		line := strings.TrimSpace(string(e.Kind) + " " + e.Model + e.Text + e.Output)
		if e.Background {
			line = "then " + line
		}
		got = append(got, line)
	}
	want := []string{"prompt go", "settings big", "message One two", "plan", "tool", "question make", "answer Allowed by the caller", "tool built", "end", "then message late"}
	if !slices.Equal(got, want) {
		t.Errorf("the log has\n%q, want\n%q", got, want)
	}
	if rest, _, err := f.pool.Events(id, next); len(rest) > 0 || err != nil {
		t.Errorf("after its end the log has %v, %v", rest, err)
	}
}

func TestLateFilesJoinTheNextTurnOrAreHeld(t *testing.T) {
	f := newFixture(t, "obey")
	writeLate := func(session, text string) string {
		wait, open := newGate(t)
		running := f.start(Request{Session: session, Prompt: "say started\nstop end_turn\n" + wait + "write a.txt " + text + "\nsay $result"})
		f.finish(turn.Done, running)
		open()
		f.until(running.After(), func(res turn.Result) bool { return res.Answer == "ok" })
		return running.Session()
	}
	id := writeLate("", "first")
	if res := f.run(turn.Done, Request{Session: id, Prompt: "say next"}); f.fileA() != "first" {
		t.Errorf("a.txt is %q after %+v", f.fileA(), res)
	}
	writeLate(id, "second")
	f.restart()
	list, _ := f.pool.List()
	if diff, _, err := f.pool.Diff(id); list[0].Held != 1 || !strings.Contains(diff, "+second") || f.fileA() != "first" {
		t.Errorf("a.txt is %q, the session %+v, and its diff %q, %v", f.fileA(), list[0], diff, err)
	}
}
