package session

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/test/testkit"
	"acpbridge/sandbox"
)

var programs = testkit.NewPrograms()

func TestMain(m *testing.M) {
	sandbox.Init()
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		programs.Remove()
		os.Exit(code)
	}))
}

// A fixture is a home directory with one workspace and one scripted agent.
type fixture struct {
	t      *testing.T
	dir    string
	config *config.Config
	pool   *Pool
}

// newFixture opens a pool whose agent follows script. With the script "obey", prompts are scripts.
func newFixture(t *testing.T, script string, tune ...func(*config.Config)) *fixture {
	t.Helper()
	t.Parallel()
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	f := &fixture{t: t, dir: filepath.Join(home, "work"), config: config.Default(config.DirsIn(home))}
	must(t, os.Mkdir(f.dir, 0o755))
	f.config.DefaultAgent, f.config.Contain = "fake", config.ContainOff
	f.config.Agents["fake"] = config.Agent{Name: "fake", Command: programs.Agent(t, script), ClientFS: true}
	for _, change := range tune {
		change(f.config)
	}
	f.pool = f.open()
	return f
}

func withAgent(change func(*config.Agent)) func(*config.Config) {
	return func(c *config.Config) {
		agent := c.Agents["fake"]
		change(&agent)
		c.Agents["fake"] = agent
	}
}

// open returns another bridge's pool on the same home directory.
func (f *fixture) open() *Pool {
	p := NewPool(Options{Config: f.config})
	f.t.Cleanup(p.Close)
	return p
}

func (f *fixture) restart() {
	f.pool.Close()
	f.pool = f.open()
}

func (f *fixture) start(req Request) *turn.Turn {
	f.t.Helper()
	req.Dir = f.dir
	running, err := f.pool.Start(req)
	must(f.t, err)
	return running
}

// run returns the result of a turn, which must end with the given status.
func (f *fixture) run(want turn.Status, req Request) turn.Result {
	f.t.Helper()
	return f.finish(want, f.start(req))
}

func (f *fixture) finish(want turn.Status, running *turn.Turn) turn.Result {
	f.t.Helper()
	res := f.until(running, func(res turn.Result) bool { return res.Status.Ended() })
	if res.Status != want {
		f.t.Fatalf("the turn is %s, want %s: %+v", res.Status, want, res)
	}
	return res
}

func (f *fixture) until(running *turn.Turn, holds func(turn.Result) bool) turn.Result {
	f.t.Helper()
	began := time.Now()
	for res := range running.Follow(0, time.Second) {
		if holds(res) {
			return res
		}
		if time.Since(began) > testkit.Patience {
			break
		}
	}
	f.t.Fatalf("the turn is stuck, or ended first: %+v", running.Result())
	return turn.Result{}
}

func (f *fixture) question(running *turn.Turn) *turn.Question {
	f.t.Helper()
	return f.until(running, func(res turn.Result) bool { return res.Question != nil }).Question
}

// busy starts a turn of an obeying agent that runs until it is cancelled.
func (f *fixture) busy(session string) {
	f.t.Helper()
	running := f.start(Request{Session: session, Prompt: "say working\nwait cancel"})
	f.until(running, func(res turn.Result) bool { return res.Answer != "" })
}

// live reports whether the pool has the session in memory, as it does while its agent runs.
func (f *fixture) live(id string) bool {
	table := f.pool.live
	table.mu.Lock()
	defer table.mu.Unlock()
	return table.sessions[id] != nil
}

// fileA returns the text of a.txt in the workspace, or nothing if there is no such file.
func (f *fixture) fileA() string {
	data, _ := os.ReadFile(filepath.Join(f.dir, "a.txt"))
	return string(data)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func noted(res turn.Result, part string) bool {
	return slices.ContainsFunc(res.Notes, func(note string) bool { return strings.Contains(note, part) })
}
