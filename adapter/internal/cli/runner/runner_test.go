package runner

import (
	"context"
	"io"
	"iter"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/cli/console"
	"acpbridge/adapter/internal/session/turn"
)

// A scriptedTurn is a turn that a test moves along by hand.
type scriptedTurn struct {
	mu        sync.Mutex
	result    turn.Result
	said      string
	answers   []turn.Answer
	cancelled bool
	withdraw  context.CancelFunc // the question
}

func (t *scriptedTurn) Result() turn.Result {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.result
}

func (t *scriptedTurn) Said(offset int64) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.said[offset:], nil
}

func (t *scriptedTurn) Follow(pause, _ time.Duration) iter.Seq[turn.Result] {
	return func(yield func(turn.Result) bool) {
		for r := t.Result(); yield(r) && !r.Status.Ended(); r = t.Result() {
			time.Sleep(pause)
		}
	}
}

func (t *scriptedTurn) Cancel() {
	t.change(func() { t.cancelled, t.result.Question = true, nil })
}

func (t *scriptedTurn) change(f func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f()
}

func (t *scriptedTurn) Respond(_ string, a turn.Answer) error {
	t.change(func() { t.answers, t.result.Question = append(t.answers, a), nil })
	return nil
}

// A terminal runs a Runner on a scriptedTurn, inside a synctest bubble.
type terminal struct {
	turn      *scriptedTurn
	keyboard  *io.PipeWriter
	interrupt context.CancelFunc
	ended     chan struct{}

	mu      sync.Mutex
	written strings.Builder
}

func follow(t *testing.T) *terminal {
	typed, keyboard := io.Pipe()
	ctx, interrupt := context.WithCancel(t.Context())
	term := &terminal{
		turn:     &scriptedTurn{result: turn.Result{Agent: "codex", Status: turn.Running}, withdraw: func() {}},
		keyboard: keyboard, interrupt: interrupt, ended: make(chan struct{}),
	}
	t.Cleanup(func() { keyboard.Close() })
	r := &Runner{Answer: console.NewTerminal(term, true), Status: console.NewTerminal(term, true), Input: console.NewInput(typed)}
	go func() {
		if _, err := r.Follow(ctx, term.turn); err != nil {
			t.Error(err)
		}
		close(term.ended)
	}()
	return term
}

func (term *terminal) Write(p []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.written.Write(p)
}

// screen returns what a person would see by now.
func (term *terminal) screen() string {
	time.Sleep(pause + frame)
	synctest.Wait()
	term.mu.Lock()
	defer term.mu.Unlock()
	return regexp.MustCompile(`.*\r\x1b\[K|\x1b\[(\d+m|\?7[hl])`).ReplaceAllString(term.written.String(), "")
}

func (term *terminal) say(text string) {
	term.turn.change(func() { term.turn.said, term.turn.result.Answering = term.turn.said+text, true })
}

func (term *terminal) ask(q *turn.Question) {
	term.turn.change(func() {
		term.turn.withdraw()
		if term.turn.result.Question = q; q != nil {
			q.Open, term.turn.withdraw = context.WithCancel(context.Background())
		}
	})
	term.screen()
}

func (term *terminal) enter(lines ...string) {
	for _, line := range lines {
		_, _ = io.WriteString(term, line+"\n") // the echo
		_, _ = io.WriteString(term.keyboard, line+"\n")
		term.screen()
	}
}

func (term *terminal) end() {
	term.turn.change(func() { term.turn.result.Status = turn.Done })
	<-term.ended
}

func TestLiveLineKeepsOutOfTheAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		term := follow(t)
		expect := func(pattern string) {
			t.Helper()
			if got := term.screen(); !regexp.MustCompile("^" + pattern + "$").MatchString(got) {
				t.Errorf("the screen is %q, want %q", got, pattern)
			}
		}
		expect(". 0s codex is working")
		term.say("Let me\x1b[")
		expect("Let me")
		term.turn.change(func() {
			term.turn.said += "2J look."
			term.turn.result.Activity, term.turn.result.Answering = "Read a.go", false
		})
		expect("Let me look.\n. 1s Read a.go")
		term.say("\n\nFound")
		expect("Let me look.\n\nFound")
		term.say(" it.")
		term.end()
		expect("Let me look.\n\nFound it.\n")
	})
}

func TestOnlyATypedYesAllows(t *testing.T) {
	for typed, want := range map[string]bool{"y": true, "YES": true, "what\ny": true, "": false, "n": false, "yep\nno": false, "EOF": false} {
		synctest.Test(t, func(t *testing.T) {
			term := follow(t)
			term.ask(&turn.Question{ID: "r1", Title: "Run: ls", Detail: "ls\x1b[8m; rm x"})
			if got, want := term.screen(), "\ncodex asks: Run: ls\n  ls\\x1b[8m; rm x\nAllow? [y/N] "; got != want {
				t.Errorf("the screen is %q, want %q", got, want)
			}
			if typed == "EOF" {
				term.keyboard.Close()
				term.screen()
			} else {
				term.enter(strings.Split(typed, "\n")...)
			}
			term.end()
			if got := term.turn.answers; len(got) != 1 || got[0].Allow != want {
				t.Errorf("typing %q answered %+v", typed, got)
			}
		})
	}
}

func TestWithdrawnQuestionTakesNoAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		term := follow(t)
		term.ask(&turn.Question{ID: "r1", Title: "Run: ls"})
		term.ask(nil)
		term.enter("y")
		term.ask(&turn.Question{ID: "r2", Title: "Run: rm x"})
		term.interrupt()
		screen := term.screen()
		if term.end(); !term.turn.cancelled || len(term.turn.answers) > 0 {
			t.Errorf("cancelled is %t, with the answers %+v", term.turn.cancelled, term.turn.answers)
		}
		if !strings.Contains(screen, "no longer open") || !strings.Contains(screen, "Stopping") {
			t.Errorf("the screen is %q", screen)
		}
	})
}

func TestChoicesAndAllowingForTheSession(t *testing.T) {
	options := []turn.Option{{ID: "a", Name: "Drop"}, {ID: "b", Name: "Keep\x1b[8m", Description: "as it is"}}
	form := []byte(`{"properties": {"pick": {"type": "string", "enum": ["a", "b"]}, "own": {"type": "string"}}}`)
	for _, test := range []struct {
		question turn.Question
		typed    string
		want     turn.Answer
		shows    string
	}{
		{turn.Question{Options: options}, "y\n3\no\n2", turn.Answer{Allow: true, Option: "b"}, "1. Drop\n  2. Keep\\x1b[8m (as it is)\n"},
		{turn.Question{Options: options}, "", turn.Answer{}, "[1-2, or N to reject]"},
		{turn.Question{Options: options, Schema: form}, "o\n\nmine", turn.Answer{Allow: true, Values: map[string]any{"own": "mine"}}, "o for another"},
		{turn.Question{Grant: "make"}, "s", turn.Answer{Allow: true, Session: true}, "s for the rest"},
		{turn.Question{Kind: turn.PlanQuestion, Detail: "# Plan\n@@ step"}, "s\nn", turn.Answer{}, "  # Plan\n  @@ step\nAllow? [y/N] "},
	} {
		synctest.Test(t, func(t *testing.T) {
			term := follow(t)
			test.question.ID, test.want.By = "r1", "the user, in the terminal"
			term.ask(&test.question)
			term.enter(strings.Split(test.typed, "\n")...)
			term.end()
			got := term.turn.answers
			if screen := term.screen(); !cmp.Equal(got, []turn.Answer{test.want}, cmpopts.EquateEmpty()) || !strings.Contains(screen, test.shows) {
				t.Errorf("typing %q answered %+v on the screen:\n%s", test.typed, got, screen)
			}
		})
	}
}

func TestForm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		term := follow(t)
		term.ask(&turn.Question{ID: "r1", Title: "Set it up", Schema: []byte(`{"type": "object", "required": ["name"], "properties": {
			"name":  {"type": "string"},
			"count": {"type": "integer"},
			"fast":  {"type": "boolean", "default": true},
			"db":    {"type": "string", "oneOf": [{"const": "pg", "title": "Postgres"}, {"const": "my", "title": "MySQL"}]},
			"tags":  {"type": "array", "items": {"enum": ["a", "b", "c"]}},
			"ratio": {"type": "number"}}}`)})
		term.enter("y", "", "app", "1.5", "3", "", "9", "mysql", "1, c", "NaN", "")
		term.end()
		want := map[string]any{"name": "app", "count": int64(3), "fast": true, "db": "my", "tags": []any{"a", "c"}}
		if got := term.turn.answers; len(got) != 1 || !got[0].Allow || !cmp.Equal(got[0].Values, want) {
			t.Errorf("answered %+v on the screen:\n%s", got, term.screen())
		}
	})
}

func TestSummary(t *testing.T) {
	var out strings.Builder
	Summary(console.NewPlain(&out), "acp-mcp", turn.Result{
		Session: "k3", Agent: "codex", Status: turn.Incomplete, StopReason: "max_tokens", View: "mirror", Seconds: 61.26,
		Usage: &turn.Usage{InputTokens: 100, OutputTokens: 10},
		Notes: []string{"a \x1b[31mnote"},
		Changes: change.Set{
			{Path: "a\n.go", Kind: change.Modified, Added: 3, Removed: 1, State: change.Held, Reason: change.Because("the turn is incomplete")},
			{Path: "c.png", From: "b.png", Kind: change.Renamed, Binary: true, State: change.Held, Reason: change.Because("the turn is incomplete")},
		},
	}, strings.Repeat("+line\n", maxDiffLines+2))
	want := "\n" + strings.Repeat("+line\n", maxDiffLines) + `... 2 lines more: acp-mcp sessions show k3

held      a\n.go (modified, +3 -1)
held      c.png (renamed from b.png, binary)
          the turn is incomplete
note: a note
codex: incomplete (max_tokens) after 1m1.3s (session k3; mirror view; 100 tokens in, 10 out)
Apply:      acp-mcp sessions apply k3
Discard:    acp-mcp sessions discard k3
Follow up:  acp-mcp run --session k3 PROMPT
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
