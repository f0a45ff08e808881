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

func (f *fixture) start(req Request) *Turn {
	f.t.Helper()
	req.Dir = f.dir
	turn, err := f.pool.Start(req)
	must(f.t, err)
	return turn
}

// run returns the result of a turn, which must end with the given status.
func (f *fixture) run(want Status, req Request) Result {
	f.t.Helper()
	return f.finish(want, f.start(req))
}

func (f *fixture) finish(want Status, turn *Turn) Result {
	f.t.Helper()
	res := f.until(turn, func(res Result) bool { return res.Status.Ended() })
	if res.Status != want {
		f.t.Fatalf("the turn is %s, want %s: %+v", res.Status, want, res)
	}
	return res
}

func (f *fixture) until(turn *Turn, holds func(Result) bool) Result {
	f.t.Helper()
	patience := time.After(testkit.Patience)
	for {
		changed := turn.Changed()
		res := turn.Result()
		if holds(res) {
			return res
		}
		if res.Status.Ended() {
			f.t.Fatalf("the turn ended first: %+v", res)
		}
		select {
		case <-changed:
		case <-patience:
			f.t.Fatalf("the turn is stuck: %+v", res)
		}
	}
}

func (f *fixture) question(turn *Turn) *Question {
	f.t.Helper()
	return f.until(turn, func(res Result) bool { return res.Question != nil }).Question
}

// busy starts a turn of an obeying agent that runs until it is cancelled.
func (f *fixture) busy(session string) {
	f.t.Helper()
	turn := f.start(Request{Session: session, Prompt: "say working\nwait cancel"})
	f.until(turn, func(res Result) bool { return res.Answer != "" })
}

// live reports whether the pool has the session in memory, as it does while its agent runs.
func (f *fixture) live(id string) bool {
	f.pool.mu.Lock()
	defer f.pool.mu.Unlock()
	return f.pool.sessions[id] != nil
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

func noted(res Result, part string) bool {
	return slices.ContainsFunc(res.Notes, func(note string) bool { return strings.Contains(note, part) })
}
