//go:build e2e && linux

// Package machines runs agents through a real sshd, podman and Kubernetes, none of which shares a
// disk with the bridge. The last two need root. See docs/remote.md.
package machines

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m, "acpbridge/adapter/internal/test/testkit/agent") }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is missing from:\n%s", part, got)
		}
	}
}

// A chat is one session, through a host that may be replaced.
type chat struct {
	t       *testing.T
	w       *harness.World
	host    *harness.Host
	session string
}

func newChat(t *testing.T, w *harness.World) *chat {
	return &chat{t: t, w: w, host: w.Host(harness.HostOptions{})}
}

func (c *chat) call(tool string, args harness.Args) harness.Result {
	c.t.Helper()
	if c.session != "" {
		args["session"] = c.session
	}
	r := c.host.Call(tool, args)
	if c.session == "" {
		c.session = r.Session
	}
	return r
}

// want waits for a turn or its question, and checks the status.
func (c *chat) want(status string, r harness.Result) harness.Result {
	c.t.Helper()
	if r = c.host.Settle(r); r.Status != status {
		c.t.Fatalf("the status is %q, not %q:\n%s", r.Status, status, r.Text)
	}
	return r
}

func (c *chat) prompt(status, prompt string) harness.Result {
	c.t.Helper()
	return c.want(status, c.call("agent_prompt", harness.Args{"prompt": prompt}))
}

func (c *chat) start(prompt string) harness.Result {
	c.t.Helper()
	return c.call("agent_prompt", harness.Args{"prompt": prompt, "wait_seconds": 0})
}

// changes returns a result's changes as "path:state", with spaces between.
func changes(r harness.Result) string {
	var all []string
	for _, c := range r.Changes {
		all = append(all, c.Path+":"+c.State)
	}
	return strings.Join(all, " ")
}

func remoteOf(t *testing.T, data []byte) string {
	var r struct{ Remote string }
	check(t, json.Unmarshal(data, &r))
	return r.Remote
}

func awaitCommand(w *harness.World, mark string) {
	w.Await("the agent's command", func() bool { return isRunning(mark) })
}

// longCommand never ends, and has mark, a number, as an argument.
func longCommand(mark string) string { return "tail -n " + mark + " -f /dev/null" }

// isRunning looks at every machine, since all are inside the test's own process namespace.
func isRunning(mark string) bool {
	return slices.ContainsFunc(harness.AllProcesses(), func(p harness.Process) bool {
		return p.Args[0] == "tail" && slices.Contains(p.Args, mark)
	})
}
