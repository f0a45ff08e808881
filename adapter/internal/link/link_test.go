package link

import (
	"context"
	"encoding/gob"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/sourcegraph/conc"
	"go.uber.org/goleak"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/test/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	root  = filepath.FromSlash("/project")
	fileA = filepath.Join(root, "a.go")
	fileB = filepath.Join(root, "b.go")
)

// A fakeEditor merges edits into its buffers.
type fakeEditor struct {
	mu      sync.Mutex
	buffers []editor.Buffer
	before  func(context.Context) // if set, runs at the start of each call
}

func (f *fakeEditor) intercept(before func(context.Context)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.before = before
}

func (f *fakeEditor) enter(ctx context.Context) {
	f.mu.Lock()
	before := f.before
	f.mu.Unlock()
	if before != nil {
		before(ctx)
	}
}

func stall(ctx context.Context) { <-ctx.Done() }

func (f *fakeEditor) Buffers(ctx context.Context, root string) (found []editor.Buffer, notes []string) {
	f.enter(ctx)
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, b := range f.buffers {
		if paths.Within(root, b.Path) {
			found = append(found, b)
		}
	}
	return found, nil
}

func (f *fakeEditor) Edit(ctx context.Context, e editor.Edit) editor.Edited {
	f.enter(ctx)
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, b := range f.buffers {
		if text, ok := e.Merged(b.Text); ok && b.Path == e.Path && ctx.Err() == nil {
			f.buffers[i].Text = text
			return editor.Edited{State: change.Applied, Before: b.Text, After: text}
		}
	}
	return editor.Edited{State: change.Conflict}
}

func (f *fakeEditor) text() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.buffers[0].Text
}

func share(t *testing.T, dir string, buffers ...editor.Buffer) *fakeEditor {
	fake := &fakeEditor{buffers: buffers}
	listen(t, dir, fake)
	return fake
}

func listen(t *testing.T, dir string, fake editor.Editor) {
	testkit.Needs(t, testkit.Sockets)
	listener, err := Listen(dir, fake, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := listener.Close(); err != nil {
			t.Error(err)
		}
	})
}

// impersonate holds an endpoint whose connections go to serve. With a nil serve
// none is accepted, as by a stopped process. The result ends it as a crash would.
func impersonate(t *testing.T, dir string, serve func(net.Conn)) (crash func()) {
	testkit.Needs(t, testkit.Sockets)
	listener, lock, err := bind(endpoint(filepath.Join(dir, "4242-AAAAAA")))
	if err != nil {
		t.Fatal(err)
	}
	var tasks conc.WaitGroup
	tasks.Go(func() {
		for serve != nil {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			serve(conn)
			conn.Close()
		}
	})
	crash = func() { listener.Close(); tasks.Wait(); _ = lock.Unlock() }
	t.Cleanup(crash)
	return crash
}

func wantNote(t *testing.T, notes []string, want string) {
	t.Helper()
	if len(notes) != 1 || !strings.Contains(notes[0], want) {
		t.Errorf("notes = %q, want one with %q", notes, want)
	}
}

func TestBuffersAndEditsCrossTheLink(t *testing.T) {
	for name, dir := range map[string]string{
		"usual path": t.TempDir(),
		"long path":  filepath.Join(t.TempDir(), strings.Repeat("long-", 30), "link"),
	} {
		t.Run(name, func(t *testing.T) {
			mine := editor.Buffer{Path: filepath.Join(root, "caf\xe9.txt"), Text: "one\r\n\xff\r\n", Dirty: true}
			fake := share(t, dir, mine, editor.Buffer{Path: filepath.FromSlash("/other/c.go")})
			linked := Editors(dir)
			got, notes := linked.Buffers(t.Context(), root)
			if diff := cmp.Diff([]editor.Buffer{mine}, got); diff != "" || notes != nil {
				t.Fatalf("notes %q, buffers (-want +got):\n%s", notes, diff)
			}
			const result = "two\r\n\xff\r\n"
			edited := linked.Edit(t.Context(), editor.Edit{Path: mine.Path, Base: mine.Text, Result: result})
			if want := (editor.Edited{State: change.Applied, Before: mine.Text, After: result}); edited != want || fake.text() != result {
				t.Errorf("Edit = %+v, leaving %q", edited, fake.text())
			}
		})
	}
}

func TestNoEditor(t *testing.T) {
	linked := Editors(filepath.Join(t.TempDir(), "absent"))
	if buffers, notes := linked.Buffers(t.Context(), root); buffers != nil || notes != nil {
		t.Errorf("Buffers = %v, %q", buffers, notes)
	}
	if edited := linked.Edit(t.Context(), editor.Edit{Path: fileA}); edited.State != change.Held {
		t.Errorf("Edit = %+v", edited)
	}
}

func TestOnlyTheUserCanOpenTheSocket(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the profile directory's access list guards it there")
	}
	dir := t.TempDir()
	if err := os.Chmod(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	listener, err := Listen(dir, &fakeEditor{}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	all, _ := endpoints(dir)
	for _, path := range []string{dir, all[0].socket()} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s: %v, %v", path, info.Mode(), err)
		}
	}
	if err := listener.Close(); err != nil {
		t.Error(err)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("Close left %v", left)
	}
}

func TestEachFileGoesToTheEditorThatHasItDirty(t *testing.T) {
	dir := t.TempDir()
	a, b := editor.Buffer{Path: fileA, Text: "a\n", Dirty: true}, editor.Buffer{Path: fileB, Text: "b\n", Dirty: true}
	first := share(t, dir, a, editor.Buffer{Path: fileB, Text: "saved\n"})
	second := share(t, dir, b, editor.Buffer{Path: fileA, Text: "saved\n"})
	linked := Editors(dir)
	got, notes := linked.Buffers(t.Context(), root)
	if diff := cmp.Diff([]editor.Buffer{a, b}, got); diff != "" || notes != nil {
		t.Fatalf("notes %q, buffers (-want +got):\n%s", notes, diff)
	}
	linked.Edit(t.Context(), editor.Edit{Path: fileA, Base: "a\n", Result: "A\n"})
	linked.Edit(t.Context(), editor.Edit{Path: fileB, Base: "b\n", Result: "B\n"})
	if first.text() != "A\n" || second.text() != "B\n" {
		t.Errorf("the editors hold %q and %q", first.text(), second.text())
	}
}

func TestAFileDirtyInTwoEditorsIsHeld(t *testing.T) {
	dir := t.TempDir()
	buffer := editor.Buffer{Path: fileA, Text: "a\n", Dirty: true}
	first, second := share(t, dir, buffer), share(t, dir, buffer)
	linked := Editors(dir)
	got, notes := linked.Buffers(t.Context(), root)
	if len(got) != 1 || got[0].UnsafeReason != dirtyTwice {
		t.Errorf("Buffers = %+v", got)
	}
	wantNote(t, notes, "two editors")
	edited := linked.Edit(t.Context(), editor.Edit{Path: fileA, Base: "a\n", Result: "A\n"})
	if edited.State != change.Held || first.text() != "a\n" || second.text() != "a\n" {
		t.Errorf("Edit = %+v, leaving %q and %q", edited, first.text(), second.text())
	}
}

func TestAStoppedProcessIsSkippedAndADeadOneSwept(t *testing.T) {
	dir := t.TempDir()
	share(t, dir, editor.Buffer{Path: fileA})
	crash := impersonate(t, dir, nil)
	linked := Editors(dir)
	buffers, notes := linked.Buffers(t.Context(), root)
	if len(buffers) != 1 {
		t.Errorf("the live editor's buffers = %v", buffers)
	}
	wantNote(t, notes, "4242 does not answer")
	peers, err := List(t.Context(), dir)
	if err != nil || len(peers) != 2 || (peers[0].Problem == "") == (peers[1].Problem == "") {
		t.Errorf("List = %v, %v; want one with a problem and one without", peers, err)
	}

	crash()
	_, notes = linked.Buffers(t.Context(), root)
	wantNote(t, notes, "4242 has exited")
	if _, notes = linked.Buffers(t.Context(), root); notes != nil {
		t.Errorf("it is still reported: %q", notes)
	}
	if peers, _ := List(t.Context(), dir); len(peers) != 1 || peers[0] != (Peer{PID: os.Getpid()}) {
		t.Errorf("List = %v", peers)
	}
}

func TestAnEditorThatStallsKeepsItsUnsavedFilesFromBeingWritten(t *testing.T) {
	dir := t.TempDir()
	fake := share(t, dir, editor.Buffer{Path: fileA, Text: "a\n", Dirty: true}, editor.Buffer{Path: fileB})
	linked := Editors(dir)
	linked.Buffers(t.Context(), root)

	fake.intercept(stall)
	got, notes := linked.Buffers(t.Context(), root)
	if len(got) != 1 || got[0].Text != "a\n" || got[0].UnsafeReason == "" {
		t.Errorf("Buffers = %+v, want the dirty one, in doubt", got)
	}
	wantNote(t, notes, "does not answer")
	if edited := linked.Edit(t.Context(), editor.Edit{Path: fileA, Base: "a\n", Result: "A\n"}); edited.State != change.Held {
		t.Errorf("Edit = %+v", edited)
	}

	fake.intercept(nil)
	for notes != nil {
		got, notes = linked.Buffers(t.Context(), root)
	}
	if len(got) != 2 || got[0].UnsafeReason != "" {
		t.Errorf("once it answers again, Buffers = %+v", got)
	}
}

func TestAnEditWithNoReplyIsUnconfirmed(t *testing.T) {
	dir := t.TempDir()
	fake := share(t, dir, editor.Buffer{Path: fileA, Text: "a\n", Dirty: true})
	linked := Editors(dir)
	linked.Buffers(t.Context(), root)
	fake.intercept(func(context.Context) { panic("a bug") })
	if edited := linked.Edit(t.Context(), editor.Edit{Path: fileA, Base: "a\n", Result: "A\n"}); edited.State != change.Unconfirmed {
		t.Errorf("Edit = %+v", edited)
	}
	fake.intercept(nil)
	if got, _ := linked.Buffers(t.Context(), root); len(got) != 1 || got[0].Text != "a\n" {
		t.Errorf("afterwards, Buffers = %+v", got)
	}
}

func TestAnotherVersionIsNamed(t *testing.T) {
	dir := t.TempDir()
	impersonate(t, dir, func(conn net.Conn) { _ = gob.NewEncoder(conn).Encode(hello{format + 1}) })
	_, notes := Editors(dir).Buffers(t.Context(), root)
	wantNote(t, notes, "another version")
}

// A scriptedEditor has fileA unsaved, and makes each edit by calling its function.
type scriptedEditor struct {
	fakeEditor
	edit func(ctx context.Context, announce func(editor.Edited) bool) editor.Edited
}

func (s *scriptedEditor) EditAnnounced(ctx context.Context, _ editor.Edit, announce func(editor.Edited) bool) editor.Edited {
	return s.edit(ctx, announce)
}

func TestTheOutcomeOfAnInterruptedEditIsTrue(t *testing.T) {
	var (
		typing  = editor.Edited{State: change.Held, Reason: "still typing"}
		sending = editor.Edited{State: change.Unconfirmed, Before: "a typed\n", After: "A typed\n"}
		applied = editor.Edited{State: change.Applied, Before: sending.Before, After: sending.After}
	)
	// The editor announces some outcomes. Then the caller gives up, and the editor replies or stalls.
	for name, c := range map[string]struct {
		announced []editor.Edited
		reply     editor.Edited
		want      change.State
		reason    string
	}{
		"typing outlasts the caller":  {reply: typing, want: change.Held, reason: "still typing"},
		"the edit lands late":         {announced: []editor.Edited{sending}, reply: applied, want: change.Applied},
		"stalled before sending":      {want: change.Held, reason: "does not answer"},
		"stalled after sending":       {announced: []editor.Edited{sending}, want: change.Unconfirmed, reason: "may have made"},
		"stalled after a dropped try": {announced: []editor.Edited{sending, typing}, want: change.Held, reason: "does not answer"},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, giveUp := context.WithCancel(t.Context())
			defer giveUp()
			stalls, wake := c.reply.State == "", make(chan struct{})
			fake := &scriptedEditor{edit: func(ctx context.Context, announce func(editor.Edited) bool) editor.Edited {
				for _, standing := range c.announced {
					if !announce(standing) {
						t.Errorf("no consent to %+v", standing)
					}
				}
				giveUp()
				stall(ctx)
				if stalls {
					<-wake
				}
				if announce(sending) {
					t.Error("an edit may be sent after the caller gave up")
				}
				return c.reply
			}}
			fake.buffers = []editor.Buffer{{Path: fileA, Text: "a\n", Dirty: true}}
			dir := t.TempDir()
			listen(t, dir, fake)
			defer close(wake)
			linked := Editors(dir).(*editors)
			if stalls {
				linked.replyTimeout = 0
			}
			linked.Buffers(t.Context(), root)
			got := linked.Edit(ctx, editor.Edit{Path: fileA, Base: "a\n", Result: "A\n"})
			if got.State != c.want || !strings.Contains(got.Reason, c.reason) || (got.After == sending.After) == (c.want == change.Held) {
				t.Errorf("Edit = %+v, want %s with %q", got, c.want, c.reason)
			}
		})
	}
}

func TestAnEditThatTimesOutGetsTheEditorsReason(t *testing.T) {
	typing := editor.Edited{State: change.Held, Reason: "still typing"}
	fake := &scriptedEditor{edit: func(ctx context.Context, _ func(editor.Edited) bool) editor.Edited {
		stall(ctx)
		return typing
	}}
	fake.buffers = []editor.Buffer{{Path: fileA, Dirty: true}}
	dir := t.TempDir()
	listen(t, dir, fake)
	linked := Editors(dir).(*editors)
	linked.editTimeout = 200 * time.Millisecond
	linked.Buffers(t.Context(), root)
	if got := linked.Edit(t.Context(), editor.Edit{Path: fileA}); got != typing {
		t.Errorf("Edit = %+v", got)
	}
}
