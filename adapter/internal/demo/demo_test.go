package demo

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/sourcegraph/conc"

	"acpbridge/acp"
)

// A desk is a client whose buffers differ from the disk.
type desk struct {
	dir     string
	buffers map[string]string
	onRead  func(context.Context)
	session *acp.Session
}

func newDesk(t *testing.T, buffers map[string]string) *desk {
	d := &desk{dir: t.TempDir(), buffers: buffers, onRead: func(context.Context) {}}
	for name := range buffers {
		path := filepath.Join(d.dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte("TODO: stale"), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	stdout, out := io.Pipe()
	in, stdin := io.Pipe()
	var agent conc.WaitGroup
	agent.Go(func() {
		if err := Serve(context.WithoutCancel(t.Context()), in, out); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(agent.Wait)

	name := func(path string) string { return filepath.ToSlash(path[len(d.dir)+1:]) }
	conn, err := acp.Connect(t.Context(), stdout, stdin, acp.Client{
		ReadFile: func(ctx context.Context, _, path string) (string, error) {
			d.onRead(ctx)
			if text, ok := d.buffers[name(path)]; ok {
				return text, nil
			}
			return "", os.ErrNotExist
		},
		WriteFile: func(_ context.Context, _, path, text string) error {
			d.buffers[name(path)] = text
			return nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	if d.session, err = conn.RestoreSession(t.Context(), "any", acp.SessionOptions{Dir: d.dir}); err != nil {
		t.Fatal(err)
	}
	return d
}

func TestAnswers(t *testing.T) {
	const code = "package a\r\n\r\n// TODO: name it\r\nvar s = \"TODO: a string\"\t// FIXME(x) too\r\n"
	tests := []struct{ prompt, attach, want, edited string }{
		{prompt: "hello", want: help},
		{prompt: "list the TODOs", want: "I read 2 files and found 2 TODOs:\n\n    a.go:3: TODO: name it\n    a.go:4: FIXME(x) too"},
		{prompt: "What is in `b/todo.txt`?", want: "I read 1 line in b/todo.txt:\n\n    x y x"},
		{prompt: "Explain\n\n```\nTODO replace \"x\" with \"z\"\n```", attach: "b/todo.txt", want: "I read 1 line in b/todo.txt:\n\n    x y x"},
		{prompt: `Replace "x" with "z" in b/todo.txt.`, want: `I replaced "x" with "z" in b/todo.txt (2 places).`, edited: "z y z"},
		{prompt: `replace " y" with ""`, attach: "b/todo.txt", want: `I replaced " y" with "" in b/todo.txt (1 place).`, edited: "x x"},
		{prompt: "read it", attach: "../notes.txt", want: "I read 1 line in OUTSIDE:\n\n    in the prompt"},
		{prompt: `replace "q" with "z" in a.go`, want: `I could not edit a.go: it does not contain "q".`},
		{prompt: `replace "x" with "z" in "no such.txt"`, want: "I could not edit no such.txt: file does not exist."},
	}
	for _, test := range tests {
		t.Run(test.prompt, func(t *testing.T) {
			d := newDesk(t, map[string]string{"a.go": code, "b/todo.txt": "x y x", "node_modules/c.js": "// TODO: theirs"})
			blocks := []acp.Block{acp.Text(test.prompt)}
			if test.attach != "" {
				blocks = append(blocks, acp.File(filepath.Join(d.dir, test.attach), "in the prompt"))
			}
			var said strings.Builder
			if _, err := d.session.Prompt(t.Context(), blocks, func(e acp.Event) { said.WriteString(e.Text) }); err != nil {
				t.Fatal(err)
			}
			want := strings.ReplaceAll(test.want, "OUTSIDE", filepath.Join(d.dir, test.attach))
			if diff := cmp.Diff(want+"\n\n"+signature+"\n", said.String()); diff != "" {
				t.Error(diff)
			}
			if got := d.buffers["b/todo.txt"]; test.edited != "" && got != test.edited {
				t.Errorf("the buffer holds %q, want %q", got, test.edited)
			}
		})
	}
}

func TestCancel(t *testing.T) {
	d := newDesk(t, map[string]string{"a": "x"})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	d.onRead = func(request context.Context) {
		cancel()
		<-request.Done()
	}
	outcome, err := d.session.Prompt(ctx, []acp.Block{acp.Text("list the TODOs")}, nil)
	if err != nil || outcome.Stop != acp.Cancelled {
		t.Errorf("got %v, %v; want a cancelled turn", outcome, err)
	}
}
