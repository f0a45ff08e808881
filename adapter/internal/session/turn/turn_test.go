package turn

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"acpbridge/acp"
)

// A fixture is a running turn, and its sequence.
type fixture struct {
	*Recorder
	turns *Sequence
}

func begin(t *testing.T) fixture {
	f, dir := fixture{New(t.Context(), "", "bot"), new(Sequence)}, t.TempDir()
	files := Files{filepath.Join(dir, "transcript"), filepath.Join(dir, "events")}
	if err := f.turns.Begin(f.Recorder, Header{Files: files, Attended: true}); err != nil {
		t.Fatal(err)
	}
	return f
}

func end(t *testing.T, f fixture) Result {
	res, _, err := f.turns.End(f.Recorder, Ending{Status: Done})
	if err != nil {
		t.Error(err)
	}
	f.turns.EndInterval()
	f.Publish(res)
	return res
}

func TestAQuestionThatNobodyAnswersIsRejected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, began := begin(t), time.Now()
		if r.turns.Ask(t.Context(), Question{Title: "Run: make"}).Allow || time.Since(began) != QuestionTimeout {
			t.Errorf("silence allowed the request, or ended after %v", time.Since(began))
		}
		if err := r.Respond("r1", Answer{Allow: true}); !errors.Is(err, ErrStaleQuestion) {
			t.Errorf("a late answer gave %v", err)
		}
		if notes := end(t, r).Notes; len(notes) != 1 || !strings.Contains(notes[0], "nobody answered") {
			t.Errorf("the notes are %q", notes)
		}
	})
}

func TestWatchersLearnOfAQuestionAndItsWithdrawal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		quiet, asking := begin(t), begin(t)
		time.AfterFunc(time.Second, func() { asking.turns.Ask(t.Context(), Question{Title: "Run: make"}) })
		Await(t.Context(), quiet.Turn, asking.Turn)
		open, stop := asking.Result().Question.While(t.Context())
		defer stop()
		if synctest.Wait(); open.Err() != nil {
			t.Fatal("the question closed by itself")
		}
		end(t, asking)
		<-open.Done()
		end(t, quiet)
		Await(t.Context(), quiet.Turn, asking.Turn)
	})
}

func TestFollowGathersChangesAndEndsWithTheResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := begin(t)
		time.AfterFunc(time.Millisecond, func() { r.SetActivity("first") })
		time.AfterFunc(2*time.Millisecond, func() { r.SetActivity("second") })
		time.AfterFunc(time.Minute, func() { end(t, r) })
		var seen []string
		for res := range r.Follow(time.Second, 0) {
			seen = append(seen, string(res.Status)+" "+res.Activity)
		}
		if want := []string{"running ", "running second", "done "}; !slices.Equal(seen, want) {
			t.Errorf("got %q, want %q", seen, want)
		}
	})
}

func TestThoughtsAndWhatToolsMakeAreKept(t *testing.T) {
	r := begin(t)
	call := func(kind acp.ToolKind, data string) acp.Event {
		image := acp.Block{Kind: acp.BlockImage, MIME: "image/png", Data: []byte(data)}
		return acp.Event{Kind: acp.EventTool, New: true, Tool: &acp.ToolCall{Kind: kind, Status: acp.ToolCompleted, Blocks: []acp.Block{image}}}
	}
	for _, e := range []acp.Event{
		{Kind: acp.EventThought, Text: "A moon"}, {Kind: acp.EventThought, Text: ", perhaps."}, {Kind: acp.EventMessage, Text: "Here."},
		call(acp.ToolRead, "read"), call(acp.ToolOther, "drawn"),
	} {
		r.Observe(e)
	}
	res := end(t, r)
	if len(res.Notes) != 1 || res.Answer != "Here." {
		t.Fatalf("the answer is %q, and the notes are %q", res.Answer, res.Notes)
	}
	_, saved, _ := strings.Cut(strings.TrimSuffix(res.Notes[0], "."), "saved as ")
	if data, err := os.ReadFile(saved); string(data) != "drawn" {
		t.Errorf("%s has %q: %v", saved, data, err)
	}
	if log, err := os.ReadFile(r.files.Events); !strings.Contains(string(log), `"kind":"thought","text":"A moon, perhaps."`) {
		t.Errorf("the log lacks the thought (%v):\n%s", err, log)
	}
}
