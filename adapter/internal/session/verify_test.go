package session

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/test/testkit"
	"acpbridge/adapter/internal/workspace"
	"acpbridge/sandbox"
)

func contained(c *config.Config) { c.Contain = config.ContainRequire }

func needContainer(t *testing.T) {
	if err := sandbox.ProbeContainer(t.Context()); err != nil {
		t.Skip(err)
	}
}

// put writes a file, by its path from the home directory.
func (f *fixture) put(name, text string) {
	f.t.Helper()
	path := filepath.Join(f.config.Dirs.Home, name)
	must(f.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(f.t, os.WriteFile(path, []byte(text), 0o644))
}

// replace removes a file or directory of the home directory, and makes it anew with one file.
func (f *fixture) replace(name, file, text string) {
	f.t.Helper()
	must(f.t, os.RemoveAll(filepath.Join(f.config.Dirs.Home, name)))
	f.put(filepath.Join(name, file), text)
}

func TestAReplacedMountRestartsTheAgent(t *testing.T) {
	needContainer(t)
	for name, c := range map[string]struct {
		between      func(*fixture)
		prompt, want string
	}{
		"the project":       {func(f *fixture) { f.replace("work", "a.txt", "new") }, "sh cat a.txt; echo agent > $cwd/a.txt", "new"},
		"the cache":         {func(f *fixture) { must(f.t, os.RemoveAll(f.config.Dirs.Cache)) }, "sh cat a.txt", "new"},
		"dependencies":      {func(f *fixture) { f.replace("work/node_modules", "lib", "newer") }, "sh cat node_modules/lib", "newer"},
		"a covered folder":  {func(f *fixture) { f.replace(".ssh", "id", "key") }, "sh cat ../.ssh/id 2>/dev/null || echo covered", "covered"},
		"a covered file":    {func(f *fixture) { f.replace(".netrc", "", "key") }, "sh grep key ../.netrc || echo covered", "covered"},
		"a new key":         {func(f *fixture) { f.put(".aws/key", "key") }, "sh cat ../.aws/key 2>/dev/null || echo covered", "covered"},
		"a new neighbour":   {func(f *fixture) { f.put("other/file", "") }, "sh touch ../other/file 2>/dev/null || echo refused", "refused"},
		"the agent's state": {func(f *fixture) { f.replace(".local/agent", "login", "newer") }, "sh cat ../.local/agent/login; touch ../.local/agent/x", "newer"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "obey", contained, func(c *config.Config) {
				withAgent(func(a *config.Agent) { a.Writable = []string{filepath.Join(c.Dirs.Home, ".local/agent")} })(c)
			})
			for _, name := range []string{"work/a.txt", "work/node_modules/lib", ".ssh/id", ".netrc"} {
				f.put(name, "new")
			}
			f.put("work/.gitignore", "node_modules\n")
			first := f.run(turn.Done, Request{Prompt: "say $session"})
			c.between(f)
			res := f.run(turn.Done, Request{Session: first.Session, Prompt: c.prompt + "\nsay $session $result", Edits: EditsDiscard})
			if strings.TrimSpace(res.Answer) != first.Answer+" "+c.want || res.View != "contained" || f.fileA() != "new" {
				t.Errorf("a.txt is %q after %+v", f.fileA(), res)
			}
		})
	}
}

func TestAnAgentIsKeptWhileItsWorldStands(t *testing.T) {
	needContainer(t)
	f := newFixture(t, "obey", contained)
	f.put(".zsh_history", "old")
	id := f.run(turn.Done, Request{Prompt: "sh mkdir ../.made ../.npm\nsay $turn"}).Session
	f.replace(".zsh_history", "", "new")
	f.put("work/a.txt", "saved")
	if res := f.run(turn.Done, Request{Session: id, Prompt: "say $turn"}); res.Answer != "2" || len(res.Notes) > 0 {
		t.Errorf("the follow-up gave %+v", res)
	}
}

func TestAProjectReplacedDuringATurnIsReported(t *testing.T) {
	needContainer(t)
	f := newFixture(t, "obey", contained)
	f.put("work/a.txt", "old")
	gate := filepath.Join(t.TempDir(), "gate")
	running := f.start(Request{Prompt: "say ready\nwait file " + gate + "\nput " + f.dir + "/b.txt agent", Edits: EditsDiscard})
	f.until(running, func(res turn.Result) bool { return res.Answer != "" })
	f.replace("work", "a.txt", "new")
	must(t, os.WriteFile(gate, nil, 0o600))
	if res := f.until(running, func(res turn.Result) bool { return res.Status.Ended() }); res.View != "mirror" || !noted(res, "Containment was incomplete") || !noted(res, "b.txt") {
		t.Errorf("the turn gave %+v", res)
	}
}

func TestAnUncontainedAgentFollowsItsDirectory(t *testing.T) {
	testkit.Needs(t, testkit.Unlink)
	for view, between := range map[config.View]func(*fixture){
		config.Direct: func(f *fixture) { f.replace("work", "a.txt", "text") },
		config.Mirror: func(f *fixture) { must(f.t, os.RemoveAll(f.config.Dirs.Cache)) },
	} {
		t.Run(string(view), func(t *testing.T) {
			f := newFixture(t, "obey", func(c *config.Config) { c.SetView(view) })
			f.put("work/a.txt", "text")
			id := f.run(turn.Done, Request{Prompt: "say hello"}).Session
			between(f)
			if res := f.run(turn.Done, Request{Session: id, Prompt: "sh cat a.txt\nsay $result"}); res.Answer != "text" || !noted(res, "started again") {
				t.Errorf("the follow-up gave %+v", res)
			}
		})
	}
}

func TestChangedSettingsReachTheNextTurn(t *testing.T) {
	f := newFixture(t, "obey")
	f.put("work/secret.txt", "key")
	id := f.run(turn.Done, Request{Prompt: "say hello"}).Session
	f.put("work/.acp-bridge.toml", "[sandbox]\nhidden = [\"secret.txt\"]\n")
	if res := f.run(turn.Done, Request{Session: id, Prompt: "exists secret.txt\nsay $result"}); res.Answer != "no" || len(res.Changes) > 0 {
		t.Errorf("with the file hidden, the turn gave %+v", res)
	}
	withAgent(func(a *config.Agent) { a.Env = map[string]string{"COLOUR": "red"} })(f.config)
	if res := f.run(turn.Done, Request{Session: id, Prompt: "say ${env.COLOUR}"}); res.Answer != "red" {
		t.Errorf("with a new variable, the turn gave %+v", res)
	}
	if sandbox.ProbeContainer(t.Context()) == nil {
		contained(f.config)
		if res := f.run(turn.Done, Request{Session: id, Prompt: "exists /dev/acp-bridge\nsay $result"}); res.Answer != "yes" || res.View != "contained" {
			t.Errorf("with containment required, the turn gave %+v", res)
		}
	}
}

func TestTheAgentStartsInAFilledMirror(t *testing.T) {
	testkit.Needs(t, testkit.Shell)
	f := newFixture(t, "say hello", withAgent(func(a *config.Agent) {
		a.Command = append([]string{"sh", "-c", `grep -q unsaved settings && exec "$@"`, "sh"}, a.Command...)
	}))
	f.put("work/settings", "saved")
	f.run(turn.Done, Request{Prompt: "go", Buffers: []editor.Buffer{{Path: "settings", Text: "unsaved"}}})
}

func TestAPanicAtATurnsEndFreesItsSession(t *testing.T) {
	f := newFixture(t, "say hello")
	f.pool = NewPool(Options{Config: f.config, Log: slog.New(brokenLog{slog.DiscardHandler})})
	defer f.pool.Close()
	res := f.run(turn.Failed, Request{Prompt: "go"})
	if !strings.Contains(res.Error, "a fault in acp-bridge") {
		t.Errorf("the error is %q", res.Error)
	}
	f.run(turn.Failed, Request{Session: res.Session, Prompt: "go"})
}

// A brokenLog panics when a turn ends.
type brokenLog struct{ slog.Handler }

func (brokenLog) Enabled(context.Context, slog.Level) bool { return true }

func (brokenLog) Handle(_ context.Context, r slog.Record) error {
	if r.Message == "turn ended" {
		panic("broken")
	}
	return nil
}

func TestASessionFollowsItsProject(t *testing.T) {
	f := newFixture(t, "obey")
	id := f.run(turn.Done, Request{Prompt: "put a.txt held", Edits: EditsPropose}).Session
	dropped := f.run(turn.Done, Request{Prompt: "put b.txt held", Edits: EditsPropose}).Session
	old := f.dir
	f.dir += "-moved"
	must(t, os.Rename(old, f.dir))

	if _, err := f.pool.Apply(t.Context(), id, workspace.ApplyOptions{}); !errors.Is(err, ErrWorkspace) {
		t.Errorf("an apply to the missing directory gave %v", err)
	}
	must(t, f.pool.Move(id, f.dir))
	_, err := f.pool.Apply(t.Context(), id, workspace.ApplyOptions{})
	must(t, err)
	if _, err := os.Stat(old); err == nil || f.fileA() != "held" {
		t.Errorf("a.txt is %q, and the old directory gives %v", f.fileA(), err)
	}
	if res := f.run(turn.Done, Request{Session: dropped, Prompt: "cat b.txt\nsay $result"}); res.Answer != "held" {
		t.Errorf("a follow-up in the new place gave %+v", res)
	}
}
