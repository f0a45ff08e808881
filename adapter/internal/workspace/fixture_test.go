package workspace_test

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/test/testkit"
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace"
)

// A tree maps paths to contents. "-> x" is a link to x, and "+x " marks an executable file.
type tree map[string]string

// A fixture is a user's project, with a session in it.
type fixture struct {
	testing.TB
	dir    string
	opts   workspace.Options
	editor *fakeEditor
	ws     *workspace.Workspace
	agent  string // the agent's working directory
}

func newFixture(tb testing.TB, files tree) *fixture {
	tb.Helper()
	base := must(filepath.EvalSymlinks(tb.TempDir()))
	f := &fixture{TB: tb, dir: filepath.Join(base, "project")}
	owners.Store(base, tb)
	f.editor = &fakeEditor{dir: f.dir, texts: map[string]string{}}
	f.opts = workspace.Options{
		Session: "s1", Dir: f.dir, Home: filepath.Join(base, "home"),
		CacheDir: filepath.Join(base, "cache"), StateDir: filepath.Join(base, "state", "s1"), Watchers: new(workspace.Watchers),
	}
	check(os.Mkdir(f.dir, 0o755))
	write(f.dir, files)
	return f
}

// newRepo returns a fixture whose files are committed.
func newRepo(tb testing.TB, files tree) *fixture {
	tb.Helper()
	f := newFixture(tb, files)
	f.commit(f.dir)
	return f
}

// session returns another session in the same project.
func (f *fixture) session(id string) *fixture {
	other := *f
	other.ws, other.opts.Session, other.opts.StateDir = nil, id, filepath.Join(filepath.Dir(f.opts.StateDir), id)
	return &other
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func write(dir string, files tree) {
	for name, content := range files {
		skipUnlessPossible(dir, name, content)
		path := filepath.Join(dir, name)
		check(os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			_ = os.Remove(path)
			check(os.Symlink(target, path))
		} else if script, ok := strings.CutPrefix(content, "+x "); ok {
			check(os.WriteFile(path, []byte(script), 0o755))
			check(os.Chmod(path, 0o755))
		} else {
			check(os.WriteFile(path, []byte(content), 0o644))
		}
	}
}

func remove(dir string, names ...string) {
	for _, name := range names {
		check(os.RemoveAll(filepath.Join(dir, name)))
	}
}

// readFile returns "" for a file that is missing.
func readFile(dir, name string) string {
	data, _ := os.ReadFile(filepath.Join(dir, name))
	return string(data)
}

// read returns all below dir but .git.
func read(dir string) tree {
	files := tree{}
	check(filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		name := filepath.ToSlash(must(filepath.Rel(dir, path)))
		switch {
		case err != nil:
			return err
		case d.Name() == ".git" && d.IsDir():
			return fs.SkipDir
		case d.IsDir() || d.Name() == ".git":
		case d.Type() == fs.ModeSymlink:
			files[name] = "-> " + must(os.Readlink(path))
		case must(d.Info()).Mode()&0o100 != 0:
			files[name] = "+x " + string(must(os.ReadFile(path)))
		default:
			files[name] = string(must(os.ReadFile(path)))
		}
		return nil
	}))
	return files
}

func (f *fixture) gitCommand(dir string, args ...string) *exec.Cmd {
	testkit.Needs(f, testkit.Git)
	cmd := exec.Command("git", slices.Concat([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "protocol.file.allow=always", "-c", "gc.auto=0"}, args)...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + f.opts.Home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	return cmd
}

func (f *fixture) git(dir string, args ...string) string {
	f.Helper()
	out, err := f.gitCommand(dir, args...).CombinedOutput()
	if err != nil {
		f.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out)
}

func (f *fixture) commit(dir string) {
	f.Helper()
	f.git(dir, "init", "-q", "--template=")
	f.git(dir, "add", "-A")
	f.git(dir, "commit", "-qm", "first", "--allow-empty")
}

// restart closes the workspace, if it is open, and opens it as a new process would.
func (f *fixture) restart() *workspace.Workspace {
	if f.ws != nil {
		check(f.ws.Close())
	}
	ws := must(workspace.Open(f.opts))
	f.Cleanup(func() { check(ws.Close()) })
	f.ws, f.agent = ws, ""
	return ws
}

// begin starts a turn with the fixture's editor, and returns the notes as one text.
func (f *fixture) begin(turn ...workspace.Turn) string {
	if f.ws == nil {
		f.restart()
	}
	if f.agent == "" {
		f.agent = must(f.ws.Prepare(f.Context())).Dir
	}
	t := append(turn, workspace.Turn{})[0]
	t.Editor = f.editor
	return strings.Join(must(f.ws.Begin(f.Context(), t)), "\n")
}

func (f *fixture) finish() change.Report {
	return must(f.ws.Finish(f.Context(), workspace.Ending{}))
}

func (f *fixture) propose() change.Report {
	return must(f.ws.Finish(f.Context(), workspace.Ending{Hold: "a proposal"}))
}

// turn runs a turn in which the agent writes files.
func (f *fixture) turn(files tree) change.Report {
	f.begin()
	write(f.agent, files)
	return f.finish()
}

func (f *fixture) apply() change.Report {
	return must(f.ws.Review(f.Context(), workspace.Request{Action: change.ActionApply, Editor: f.editor, ByPerson: true}))
}

func (f *fixture) undo() change.Report {
	return must(f.ws.Review(f.Context(), workspace.Request{Action: change.ActionUndo, Editor: f.editor}))
}

func (f *fixture) discard() (change.Report, error) {
	return f.ws.Review(f.Context(), workspace.Request{Action: change.ActionDiscard})
}

func (f *fixture) equal(what string, got, want any) {
	f.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (f *fixture) wantDisk(want tree) {
	f.Helper()
	f.equal("the workspace", read(f.dir), want)
}

func (f *fixture) wantMirror(want tree) {
	f.Helper()
	f.equal("the mirror", read(f.agent), want)
}

// wantChanges takes lines such as "a.go modified +1 -0 applied disk".
func (f *fixture) wantChanges(r change.Report, want ...string) {
	f.Helper()
	var got []string
	for _, c := range r.Changes {
		if c.From != "" {
			c.Path = c.From + ">" + c.Path
		}
		got = append(got, strings.TrimSpace(fmt.Sprintf("%s %s +%d -%d %s %s", c.Path, c.Kind, c.Added, c.Removed, c.State, c.Target)))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		f.Errorf("changes (-want +got):\n%s\n%+v", diff, r)
	}
}

func (f *fixture) wantNote(notes []string, part string) {
	f.Helper()
	if !strings.Contains(strings.Join(notes, "\n"), part) {
		f.Errorf("no note has %q: %q", part, notes)
	}
}

// A fakeEditor holds buffers by their paths in the project.
type fakeEditor struct {
	dir    string
	texts  map[string]string
	doubt  string
	onEdit func(name string) // runs first, as typing does while an edit waits for quiet
	refuse bool
	loaded map[string]string // the files as they were last loaded or saved
	saves  []editor.Save
}

func (e *fakeEditor) Buffers(context.Context, string) (buffers []editor.Buffer, notes []string) {
	for _, name := range slices.Sorted(maps.Keys(e.texts)) {
		path := filepath.Join(e.dir, name)
		saved, err := os.ReadFile(path)
		dirty := err != nil || !text.Same(string(saved), e.texts[name])
		if b := (editor.Buffer{Path: path, Text: e.texts[name], Dirty: dirty, UnsafeReason: e.doubt}); e.compareWithLoaded(name, &b) {
			buffers = append(buffers, b)
		}
	}
	return buffers, nil
}

func (e *fakeEditor) Edit(_ context.Context, edit editor.Edit) editor.Edited {
	name := filepath.ToSlash(must(filepath.Rel(e.dir, edit.Path)))
	if e.onEdit != nil {
		e.onEdit(name)
	}
	before, open := e.texts[name]
	if e.refuse || !open {
		return editor.Edited{State: change.Held, Reason: "the editor refused"}
	}
	after, ok := edit.Merged(before)
	if !ok {
		return editor.Edited{State: change.Conflict, Reason: "typed over"}
	}
	e.texts[name] = after
	return editor.Edited{State: change.Applied, Before: before, After: after}
}

func (f *fixture) diff() string {
	return must(f.ws.Changes(change.Selection{})).Text()
}

// slot returns the directory of the cache that holds the session's mirror.
func (f *fixture) slot() string {
	slot, _, _ := strings.Cut(f.agent, string(filepath.Separator)+"tree"+string(filepath.Separator))
	return slot
}
