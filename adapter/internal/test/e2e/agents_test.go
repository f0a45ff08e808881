//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

func allAgents() []harness.Agent {
	return slices.Concat(harness.Presets(), harness.MorePresets(), []harness.Agent{harness.ClaudeCodeACP()})
}

func claudeAndCodex() []harness.Agent { return []harness.Agent{harness.Claude(), harness.Codex()} }

// forAgents runs a test for each agent, in parallel.
func forAgents(t *testing.T, agents []harness.Agent, test func(*testing.T, harness.Agent)) {
	for _, agent := range agents {
		t.Run(agent.Name, func(t *testing.T) {
			t.Parallel()
			test(t, agent)
		})
	}
}

// forLevels runs a test for some agents with bubblewrap, and for some without. The level is what results call the view.
func forLevels(t *testing.T, contained, uncontained []harness.Agent, test func(t *testing.T, w *harness.World, agent harness.Agent, level string)) {
	for level, agents := range map[string][]harness.Agent{"contained": contained, "mirror": uncontained} {
		t.Run(level, func(t *testing.T) {
			t.Parallel()
			forAgents(t, agents, func(t *testing.T, agent harness.Agent) {
				w := harness.New(t, agent)
				if level == "mirror" {
					w.Uninstall("bwrap")
					w.Configure(`contain = "off"`) // the system may have a bwrap of its own
				}
				test(t, w, agent, level)
			})
		})
	}
}

// A chat is one session with an agent, through a host.
type chat struct {
	t       *testing.T
	w       *harness.World
	host    *harness.Host
	agent   string
	session string
}

func newChat(t *testing.T, w *harness.World, agent harness.Agent, flags ...string) *chat {
	return &chat{t: t, w: w, agent: agent.Name, host: w.Host(harness.HostOptions{Args: flags})}
}

// start begins a turn that plays the steps after any prompt in args, and does not wait for it.
func (c *chat) start(args harness.Args, steps ...model.Step) harness.Result {
	c.t.Helper()
	call := harness.Args{"agent": c.agent, "prompt": model.Script(steps...), "wait_seconds": 1}
	if c.session != "" {
		call["session"] = c.session
	}
	for name, value := range args {
		if name == "prompt" {
			value = value.(string) + "\n" + model.Script(steps...)
		}
		call[name] = value
	}
	r := c.host.Call("agent_prompt", call)
	if r.Session != "" {
		c.session = r.Session
	}
	return r
}

// play runs a turn until it ends or asks a question.
func (c *chat) play(args harness.Args, steps ...model.Step) harness.Result {
	c.t.Helper()
	return c.host.Settle(c.start(args, steps...))
}

// done runs a turn that must end well.
func (c *chat) done(args harness.Args, steps ...model.Step) harness.Result {
	c.t.Helper()
	return wantStatus(c.t, c.play(args, steps...), "done")
}

func (c *chat) respond(r harness.Result, answer string) harness.Result {
	c.t.Helper()
	wantStatus(c.t, r, "needs_input")
	return c.host.Settle(c.host.Call("agent_respond", harness.Args{"session": r.Session, "request": r.Request.ID, "answer": answer}))
}

// lastRequest returns what the agent last sent to its model.
func (c *chat) lastRequest() model.Request {
	c.t.Helper()
	requests := c.w.Model.Requests()
	if len(requests) == 0 {
		c.t.Fatal("the agent has sent the model no script")
	}
	return requests[len(requests)-1]
}

// toolResults returns what the n tool calls of the last turn told the model.
func (c *chat) toolResults(n int) []string {
	c.t.Helper()
	results := c.lastRequest().Results
	if len(results) != n {
		c.t.Fatalf("the model got %d tool results, want %d: %q", len(results), n, results)
	}
	return results
}

func wantStatus(t *testing.T, r harness.Result, status string) harness.Result {
	t.Helper()
	if r.Status != status {
		t.Fatalf("the status is %q, want %q:\n%s", r.Status, status, r.Text)
	}
	return r
}

func wantEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func wantText(t *testing.T, what, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%s lacks %q:\n%s", what, part, got)
		}
	}
}

func wantNoText(t *testing.T, what, got, part string) {
	t.Helper()
	if strings.Contains(got, part) {
		t.Errorf("%s has %q:\n%s", what, part, got)
	}
}
