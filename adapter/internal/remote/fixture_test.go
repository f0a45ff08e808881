//go:build unix

package remote

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/remote/far"
	"acpbridge/adapter/internal/remote/tree"
	"acpbridge/adapter/internal/remote/wire"
	"acpbridge/adapter/internal/test/testkit"
	"acpbridge/sandbox"
)

// TestMain lets the test binary be the far program too.
func TestMain(m *testing.M) {
	sandbox.Init()
	if os.Args[len(os.Args)-1] != wire.Command {
		goleak.VerifyTestMain(m)
	}
	if script := os.Getenv(scriptVariable); script != "" {
		playFarEnd(script)
		return
	}
	if err := far.Serve(context.Background(), os.Stdin, os.Stdout, far.Options{Dirs: config.DirsIn(os.Getenv("HOME")), Version: "test"}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// A pair is a near mirror, and a far machine that is a directory and a process here.
type pair struct {
	t       *testing.T
	opts    Options
	mirror  Mirror
	project PushOptions
	link    *Link
	near    string // the trees
	far     string
	farHome string
}

func newPair(t *testing.T) *pair {
	t.Parallel()
	testkit.Needs(t, testkit.Shell)
	top, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	self, err := os.Executable()
	check(t, err)
	p := &pair{t: t, farHome: filepath.Join(top, "far")}
	p.opts = Options{
		Remote: config.Remote{Name: "box", Program: self, Command: []string{"env", "HOME=" + p.farHome, "GORACE=atexit_sleep_ms=0"}},
		Agent:  config.PortableAgent{Name: "shell", Command: []string{"sh"}}, Contain: config.ContainOff,
		Timeout: time.Minute, Version: "test", Home: filepath.Join(top, "home"), Log: slog.New(slog.DiscardHandler),
	}
	p.mirror = Mirror{Session: "one", Source: "/project", Base: filepath.Join(p.opts.Home, "slot"), Layout: tree.Layout{Tree: "tree/project", Git: "git/dirs"}}
	p.near = filepath.Join(p.mirror.Base, p.mirror.Layout.Tree)
	check(t, os.MkdirAll(p.near, 0o755))
	check(t, os.MkdirAll(p.farHome, 0o755))
	check(t, os.WriteFile(filepath.Join(p.opts.Home, ".gitconfig"), []byte("[user]\nname = Near\nemail = near@example.com\n"), 0o644))
	p.relink()
	t.Cleanup(func() { p.link.Close() })
	return p
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// relink is a new bridge, whose predecessor did not release the far mirror.
func (p *pair) relink() {
	if p.link != nil {
		p.link.Close()
	}
	p.link = NewLink(p.opts)
}

func (p *pair) push() string {
	p.t.Helper()
	farTree, notes, err := p.link.Push(p.t.Context(), p.mirror, p.project)
	check(p.t, err)
	p.far = farTree
	return strings.Join(notes, "\n")
}

func (p *pair) pull() string {
	p.t.Helper()
	notes, err := p.link.Pull(p.t.Context(), p.mirror)
	check(p.t, err)
	return strings.Join(notes, "\n")
}

func (p *pair) sh(dir, home, script string) string {
	p.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1", "LC_ALL=C"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.Join(strings.Fields(string(out)), " ")
}

func (p *pair) here(script string) string {
	p.t.Helper()
	return p.sh(p.near, p.opts.Home, script)
}

func (p *pair) there(script string) string {
	p.t.Helper()
	return p.sh(p.far, p.farHome, script)
}

func (p *pair) expect(got, want string) {
	p.t.Helper()
	if got != want {
		p.t.Errorf("got %q, want %q", got, want)
	}
}

func (p *pair) expectError(err error, parts ...string) {
	p.t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			p.t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

// expectNowhereThere looks through all the far machine's files.
func (p *pair) expectNowhereThere(texts ...string) {
	p.t.Helper()
	check(p.t, filepath.WalkDir(p.farHome, func(name string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(name)
		for _, text := range texts {
			if strings.Contains(string(data), text) {
				p.t.Errorf("%s has %q", name, text)
			}
		}
		return err
	}))
}
