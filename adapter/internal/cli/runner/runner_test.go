package runner

import (
	"context"
	"io"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/cli/console"
	"acpbridge/adapter/internal/session"
)

// A scriptedTurn is a turn that a test moves along by hand.
type scriptedTurn struct {
	mu      sync.Mutex
	result  session.Result
	said    string
	answers []session.Answer
	changed chan struct{}
	done    chan struct{}
}

func (t *scriptedTurn) Result() session.Result {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.result
}

func (t *scriptedTurn) Said(offset int64) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.said[offset:], nil
}

func (t *scriptedTurn) Changed() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.changed
}

func (t *scriptedTurn) Asked() <-chan struct{} { return t.Changed() }
func (t *scriptedTurn) Done() <-chan struct{}  { return t.done }

func (t *scriptedTurn) Cancel() {
	t.change(func() { t.result.Status, t.result.Question = session.Cancelled, nil })
}

func (t *scriptedTurn) Respond(_ string, a session.Answer) error {
	t.change(func() { t.answers, t.result.Question = append(t.answers, a), nil })
	return nil
}

func (t *scriptedTurn) change(f func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f()
	close(t.changed)
	t.changed = make(chan struct{})
}

// A terminal runs a Runner on a scriptedTurn, inside a synctest bubble.
type terminal struct {
	turn      *scriptedTurn
	keyboard  *io.PipeWriter
	interrupt context.CancelFunc
	ended     chan session.Result

	mu      sync.Mutex
	written strings.Builder
}

func follow(t *testing.T) *terminal {
	typed, keyboard := io.Pipe()
	ctx, interrupt := context.WithCancel(t.Context())
	term := &terminal{
		turn:     &scriptedTurn{result: session.Result{Agent: "codex"}, changed: make(chan struct{}), done: make(chan struct{})},
		keyboard: keyboard, interrupt: interrupt, ended: make(chan session.Result),
	}
	t.Cleanup(func() { keyboard.Close() })
	r := &Runner{Answer: console.NewTerminal(term, true), Status: console.NewTerminal(term, true), Input: console.NewInput(typed)}
	go func() {
		result, err := r.Follow(ctx, term.turn)
		if err != nil {
			t.Error(err)
		}
		term.ended <- result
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
	term.turn.change(func() { term.turn.said, term.turn.result.Activity = term.turn.said+text, session.Answering })
}

func (term *terminal) ask(q *session.Question) {
	term.turn.change(func() { term.turn.result.Question = q })
	term.screen()
}

func (term *terminal) enter(lines ...string) {
	for _, line := range lines {
		_, _ = io.WriteString(term, line+"\n") // the echo
		_, _ = io.WriteString(term.keyboard, line+"\n")
		term.screen()
	}
}

func (term *terminal) end() session.Result {
	close(term.turn.done)
	return <-term.ended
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
		term.turn.change(func() { term.turn.said, term.turn.result.Activity = term.turn.said+"2J look.", "Read a.go" })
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
			term.ask(&session.Question{ID: "r1", Title: "Run: ls", Detail: "ls\x1b[8m; rm x"})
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
		term.ask(&session.Question{ID: "r1", Title: "Run: ls"})
		term.ask(nil)
		term.enter("y")
		term.ask(&session.Question{ID: "r2", Title: "Run: rm x"})
		term.interrupt()
		screen := term.screen()
		if result := term.end(); result.Status != session.Cancelled || len(term.turn.answers) > 0 {
			t.Errorf("the turn is %s, with the answers %+v", result.Status, term.turn.answers)
		}
		if !strings.Contains(screen, "no longer open") || !strings.Contains(screen, "Stopping") {
			t.Errorf("the screen is %q", screen)
		}
	})
}

func TestForm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		term := follow(t)
		term.ask(&session.Question{ID: "r1", Title: "Set it up", Schema: []byte(`{"type": "object", "required": ["name"], "properties": {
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

func TestConclude(t *testing.T) {
	var out strings.Builder
	Summary(console.NewPlain(&out), "acp-mcp", session.Result{
		Session: "k3", Agent: "codex", Status: session.Incomplete, StopReason: "max_tokens", View: "mirror", Seconds: 61.26,
		Usage: &session.Usage{InputTokens: 100, OutputTokens: 10},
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
