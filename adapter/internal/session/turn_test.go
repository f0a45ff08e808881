package session

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/session/turn"
)

func TestTheAnswerIsTheLastMessage(t *testing.T) {
	f := newFixture(t, `say "First.\n"
tool read "Read $cwd/a.go"
say "See $cwd/a.go"
done
say " and more."
tool read Last
say "\n"`)
	running := f.start(Request{Prompt: "go"})
	want := "See " + filepath.Join(f.dir, "a.go") + " and more."
	if res := f.finish(turn.Done, running); res.Answer != want {
		t.Errorf("the answer is %q, want %q", res.Answer, want)
	}
	all := "First.\n\n" + want
	for offset := range len(all) + 1 {
		if said, err := running.Said(int64(offset)); said != all[offset:] || err != nil {
			t.Errorf("Said(%d) = %q, %v; want %q", offset, said, err, all[offset:])
		}
	}
}

func TestALongAnswerGoesOnInTheTranscript(t *testing.T) {
	const chunks = 400
	chunk := strings.Repeat("語", 1000)
	f := newFixture(t, "chunks 400 "+chunk)
	res := f.run(turn.Done, Request{Prompt: "go"})

	f.restart()
	stored, err := f.pool.Turn(res.Session)
	must(t, err)
	if got := stored.Result(); got.Answer != res.Answer || got.NextOffset != res.NextOffset {
		t.Errorf("after a restart the answer has %d bytes up to %d, want %d up to %d", len(got.Answer), got.NextOffset, len(res.Answer), res.NextOffset)
	}

	var whole strings.Builder
	whole.WriteString(res.Answer)
	for offset := res.NextOffset; offset != 0; {
		var page string
		page, offset, err = f.pool.Transcript(res.Session, offset, 7001)
		if err != nil || len(page) > 7001 || !utf8.ValidString(page) {
			t.Fatalf("a page of %d bytes is too long or cuts a character: %v", len(page), err)
		}
		whole.WriteString(page)
	}
	if len(res.Answer) > 1<<20 || !strings.HasPrefix(whole.String(), strings.Repeat(chunk, chunks)+"\n") {
		t.Errorf("%d bytes of answer and their sequel are not what the agent said", len(res.Answer))
	}
}

func TestQuestionIDsAreNotReused(t *testing.T) {
	f := newFixture(t, "form Name? name\nsay $result")
	first := f.start(Request{Prompt: "go", Attended: true})
	old := f.question(first).ID
	first.Cancel()
	f.finish(turn.Cancelled, first)
	f.restart()

	second := f.start(Request{Session: first.Session(), Prompt: "go", Attended: true})
	id := f.question(second).ID
	if err := second.Respond(old, turn.Answer{Allow: true}); !errors.Is(err, turn.ErrStaleQuestion) {
		t.Errorf("an answer to the earlier turn's question gave %v", err)
	}
	for _, wrong := range []map[string]any{{"name": 7}, {"name": "Ada", "age": "36"}} {
		if second.Respond(id, turn.Answer{Allow: true, Values: wrong}) == nil {
			t.Fatalf("the form took %v", wrong)
		}
	}
	must(t, second.Respond(id, turn.Answer{Allow: true, Values: map[string]any{"name": "Ada"}}))
	if res := f.finish(turn.Done, second); !strings.Contains(res.Answer, `"Ada"`) {
		t.Errorf("the agent heard %s", res.Answer)
	}
}

func TestOnePermissionCoversOneTerminal(t *testing.T) {
	f := newFixture(t, `ask execute Greet "command=echo hello"
terminal "echo hello"
say $result
terminal "echo hello"
say $result`)
	running := f.start(Request{Prompt: "go", Attended: true})
	must(t, running.Respond(f.question(running).ID, turn.Answer{Allow: true}))
	again := f.question(running)
	if res := running.Result(); again.Title != "Run: echo hello" || res.Answer != "hello\n" {
		t.Fatalf("the second question is %+v, after the answer %q", again, res.Answer)
	}
	must(t, running.Respond(again.ID, turn.Answer{}))
	if res := f.finish(turn.Done, running); !strings.Contains(res.Answer, "rejected") {
		t.Errorf("the rejected terminal gave %q", res.Answer)
	}
}

func TestATitleCanDenyButNotAllow(t *testing.T) {
	f := newFixture(t, "obey", func(c *config.Config) {
		c.Sandbox = config.Sandbox{DenyCommands: []string{"git push"}, AllowCommands: []string{"go test"}}
	})
	res := f.run(turn.Done, Request{Prompt: "ask execute \"git push\"\nsay $result", Attended: true})
	if res.Answer != "reject" {
		t.Errorf("a denied title was answered %q", res.Answer)
	}
	f.question(f.start(Request{Prompt: `ask execute "go test"`, Attended: true}))
}

func TestAnEditOfTheRealFileFromAMirrorIsAsked(t *testing.T) {
	f := newFixture(t, "obey")
	if res := f.run(turn.Done, Request{Prompt: "ask edit Edit path=a.txt\nsay $result"}); res.Answer != "allow" {
		t.Errorf("an edit in the mirror was answered %q", res.Answer)
	}
	// The path is spelt so that the bridge does not translate it on the way in.
	path := strings.Replace(filepath.Join(f.dir, "a.txt"), "work", `\x77ork`, 1)
	if res := f.run(turn.Done, Request{Prompt: `ask edit Edit "path=` + path + "\"\nsay $result"}); res.Answer != "reject" {
		t.Errorf("an edit of the real file was answered %q", res.Answer)
	}
}

func TestOnlyTheUserChoosesAModeThatNeverAsks(t *testing.T) {
	f := newFixture(t, "option mode yolo ask\nobey", withAgent(func(a *config.Agent) {
		a.AskingMode, a.SilentModes = "ask", []string{"yolo"}
	}))
	res := f.run(turn.Done, Request{Prompt: "say $mode"})
	if res.Answer != "ask" {
		t.Errorf("the agent runs in mode %q", res.Answer)
	}
	req := Request{Session: res.Session, Prompt: "say $mode", Mode: "yolo"}
	if _, err := f.pool.Start(req); err == nil {
		t.Error("a host chose a mode that never asks")
	}
	req.ByUser = true
	if res := f.run(turn.Done, req); res.Answer != "yolo" {
		t.Errorf("after the user's choice the agent runs in mode %q", res.Answer)
	}
}

func TestAPlanChangesNothing(t *testing.T) {
	f := newFixture(t, "option mode default plan\nask edit Edit path=a.txt\nsay $result\nput a.txt written")
	res := f.run(turn.Done, Request{Prompt: "go", Mode: "plan"})
	followUp := f.run(turn.Done, Request{Session: res.Session, Prompt: "go"})
	if res.Answer != "reject" || followUp.Answer != "reject" || f.fileA() != "" {
		t.Errorf("in mode plan the edits were answered %q and %q, and the file is %q", res.Answer, followUp.Answer, f.fileA())
	}
	if f.run(turn.Done, Request{Session: res.Session, Prompt: "go", Mode: "default"}); f.fileA() != "written" {
		t.Errorf("after leaving mode plan the file is %q", f.fileA())
	}
}

func TestRootsAdmitAnUntitledBufferButNoLooseFile(t *testing.T) {
	f := newFixture(t, "say hello", func(c *config.Config) { c.Roots = []string{filepath.Join(c.Dirs.Home, "work")} })
	f.run(turn.Done, Request{Prompt: "go", File: filepath.Join(f.config.Dirs.Cache, "untitled", "Untitled-1")})
	if _, err := f.pool.Start(Request{Prompt: "go", File: filepath.Join(f.config.Dirs.Home, "notes.txt")}); !errors.Is(err, ErrWorkspace) {
		t.Errorf("a loose file outside the roots gave %v", err)
	}
}
