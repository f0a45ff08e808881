package turn

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func begin(t *testing.T) *Recorder {
	r, err := Begin(t.Context(), Header{Transcript: filepath.Join(t.TempDir(), "transcript"), Attended: true})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func end(t *testing.T, r *Recorder) Result {
	res, _, err := r.Close(Ending{Status: Done})
	if err != nil {
		t.Error(err)
	}
	r.Publish(res)
	return res
}

func TestAQuestionThatNobodyAnswersIsRejected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, began := begin(t), time.Now()
		if r.Ask(t.Context(), Question{Title: "Run: make"}).Allow || time.Since(began) != QuestionTimeout {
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
		time.AfterFunc(time.Second, func() { asking.Ask(t.Context(), Question{Title: "Run: make"}) })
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
