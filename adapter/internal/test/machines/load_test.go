//go:build e2e && linux

package machines

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"acpbridge/adapter/internal/test/e2e/harness"
)

var (
	rounds = flag.Int("rounds", 3, "the number of turns in each session of TestManySessionsWithCuts")
	seed   = flag.Uint64("seed", 1, "for the moments of its cuts")
)

// Each turn adds a line to its session's file, and records outside the mirror that it has.
func TestManySessionsWithCuts(t *testing.T) {
	const sessions = 32
	s := newScripted(t, func(*harness.World) harness.SSHOptions { return harness.SSHOptions{RoundTrip: 50 * time.Millisecond} })
	s.configure(fmt.Sprintf("max_agents = %d\ncontain = 'off'\nstart_timeout = '3m'", sessions), `remote = "far"`, "")
	host := s.Host(harness.HostOptions{})
	random := rand.New(rand.NewPCG(*seed, 0))
	chats := make([]*chat, sessions)
	for i := range chats {
		chats[i] = &chat{t: t, w: s.World, host: host}
		s.Write(fmt.Sprint("file", i), "")
		s.far.Write(fmt.Sprint("~/record", i), "")
	}

	statuses, cuts := map[string]int{}, 0
	for round := range *rounds {
		running := make([]harness.Result, sessions)
		for i, c := range chats {
			running[i] = c.start(fmt.Sprintf("sleep %dms\nsh echo %d >> file%d && echo %[2]d >> $HOME/record%[3]d\nsleep %[1]dms\nsay done", random.IntN(700), round, i))
		}
		for range sessions / 2 {
			if time.Sleep(time.Duration(random.IntN(150)) * time.Millisecond); s.ssh.CutOne() {
				cuts++
			}
		}
		for i, c := range chats {
			r := host.Settle(running[i])
			if statuses[r.Status]++; r.Status != "done" && !strings.Contains(r.Error, "far") {
				t.Errorf("a turn ended without naming the remote:\n%s", r.Text)
			}
			if r.Status != "done" {
				c.call("agent_changes", harness.Args{"action": "apply"})
			}
		}
	}

	lines := 0
	for i, c := range chats {
		c.call("agent_changes", harness.Args{"action": "apply"}) // what a busy machine let it fetch only at a later turn
		// A command may be ended between its two writes, so the file may have more than the record.
		got := "\n" + s.Read(fmt.Sprint("file", i))
		for line := range strings.Lines(s.far.Read(fmt.Sprint("~/record", i))) {
			if lines++; strings.Count(got, "\n"+line) != 1 {
				t.Errorf("session %d wrote %q, and its file has %q", i, line, got)
			}
		}
	}
	t.Logf("%d cuts; turns: %v; %d lines written and found", cuts, statuses, lines)
	if statuses["failed"] == 0 || lines == 0 {
		t.Error("the cuts hit no turn, or every one")
	}
	check(t, host.Process.Kill())
	harness.Within30s(t, "the far machine is idle", s.farIsIdle)
}
