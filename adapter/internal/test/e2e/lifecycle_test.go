//go:build e2e

package e2e

import (
	"slices"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

func TestCancelKillAndRestore(t *testing.T) {
	t.Parallel()
	// The commands of these two leave their process group, which only a container makes harmless.
	uncontained := []harness.Agent{harness.Claude(), harness.Opencode()}
	forLevels(t, allAgents(), uncontained, func(t *testing.T, w *harness.World, agent harness.Agent, level string) {
		w.Write("file.txt", "text\n")
		c := newChat(t, w, agent, "--permissions", "approve-all")
		r := c.done(harness.Args{"prompt": "The word is marmalade."}, model.Say("Noted."))
		wantEqual(t, "the view", r.View, level)

		startLongCommand(c, "3001")
		wantStatus(t, c.host.Settle(c.host.Call("agent_cancel", harness.Args{"session": c.session})), "cancelled")
		wantEqual(t, "the answer after a cancel", c.done(nil, model.Seen("marmalade")).Answer, "[true]")

		startLongCommand(c, "3002")
		if err := c.host.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		w.AwaitNoProcesses()

		c.host = w.Host(harness.HostOptions{})
		r = c.done(nil, model.Seen("marmalade", "never said"))
		wantText(t, "the answer after a restart", r.Answer, "[true,false]") // Copilot puts a warning before it
		wantNoText(t, "the result after a restart", r.Text, "lost")
	})
}

// Claude gives only the conversation's cost, and goes on from it in a new process.
func TestCostAfterARestore(t *testing.T) {
	t.Parallel()
	agent := harness.Claude()
	c := newChat(t, harness.New(t, agent), agent)
	before := c.done(nil, model.Say("One.")).Usage.Cost + c.done(nil, model.Say("Two.")).Usage.Cost
	c.host.Call("agent_cancel", harness.Args{"session": c.session, "close": true})
	if cost := c.done(nil, model.Say("Three.")).Usage.Cost; cost <= 0 || cost > before {
		t.Errorf("the turn cost %v, and the two before it %v", cost, before)
	}
}

// startLongCommand returns once a command runs that has mark, a number, as an argument. The turn cannot end by itself.
func startLongCommand(c *chat, mark string) {
	c.t.Helper()
	wantStatus(c.t, c.start(nil, model.Shell("tail -n "+mark+" -f /dev/null"), model.Gate("never")), "running")
	c.w.Await("the agent's command", func() bool {
		return slices.ContainsFunc(c.w.Processes(), func(p harness.Process) bool {
			return p.Args[0] == "tail" && slices.Contains(p.Args, mark)
		})
	})
}
