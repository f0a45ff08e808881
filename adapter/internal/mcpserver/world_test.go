package mcpserver

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"acpbridge/acp/acptest"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/sandbox"
)

// TestMain lets the test binary be the supervisor and the agents too.
func TestMain(m *testing.M) {
	sandbox.Init()
	if len(os.Args) == 2 && filepath.Ext(os.Args[1]) == ".script" {
		acptest.Main()
	}
	goleak.VerifyTestMain(m)
}

// A world is a home directory with a project, a real pool, and three agents:
// one and two obey their prompts as acptest scripts, and broken does not start.
type world struct {
	t         *testing.T
	home, dir string
	cfg       *config.Config
	pool      *session.Pool
}

func newWorld(t *testing.T) *world {
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	w := &world{t: t, home: home, dir: filepath.Join(home, "my project")}
	w.write("a.txt", "one\n")
	const obedient = "option model fast deep\ncommands review\nalso steer\nobey"
	toml := []byte("default_agent = \"one\"\ncontain = \"off\"\nmax_agents = 16\n")
	for name, script := range map[string]string{"one": obedient, "two": obedient, "broken": "on start\nexit 1"} {
		w.write("../"+name+".script", script)
		toml = fmt.Appendf(toml, "[agents.%s]\ncommand = [%q, %q]\nenv = { NAME = %[1]q }\n", name, executable(t), filepath.Join(home, name+".script"))
	}
	if w.cfg, err = config.Parse("config.toml", toml, config.DirsIn(home)); err != nil {
		t.Fatal(err)
	}
	w.pool = session.NewPool(session.Options{Config: w.cfg})
	t.Cleanup(w.pool.Close)
	return w
}

func (w *world) connect(e era, capabilities ...string) *client {
	return serve(w.t, Options{Pool: w.pool, Config: w.cfg, Log: slog.New(slog.DiscardHandler)}).introduce(e, capabilities...)
}

// task returns the arguments that have an agent run these commands in the project.
func (w *world) task(commands ...string) object {
	return object{"cwd": w.dir, "prompt": strings.Join(commands, "\n")}
}

func (w *world) write(name, text string) {
	path := filepath.Join(w.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		w.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		w.t.Fatal(err)
	}
}

// read returns a file's text, which is empty if there is no such file.
func (w *world) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(w.dir, name))
	return string(text)
}

// gate is a command that keeps a turn running until open is called.
func (w *world) gate() string { return fmt.Sprintf("wait file %q", filepath.Join(w.home, "gate")) }
func (w *world) open()        { w.write("../gate", "") }

// await returns the session's turn once its result is ready.
func (w *world) await(id string, ready func(turn.Result) bool) *turn.Turn {
	w.t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if live, err := w.pool.Turn(id); err == nil && ready(live.Result()) {
			return live
		}
	}
	w.t.Fatal("the turn did not get there")
	return nil
}
