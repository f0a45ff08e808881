//go:build linux || darwin

package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
)

// table lists only the given processes, so that a test ends no others.
func table(pids ...int) func() []process {
	return func() []process {
		return slices.DeleteFunc(processes(), func(p process) bool { return !slices.Contains(pids, p.pid) })
	}
}

func startMarked(t *testing.T, marker string) process {
	cmd := exec.Command("sleep", "60")
	cmd.Env = []string{markerVariable + "=" + marker}
	check(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	p, _ := inspect(cmd.Process.Pid)
	eventually(t, "the process shows its marker", func() bool { return markerOf(p.pid) == marker || !alive(p.pid) })
	return p
}

func alive(pid int) bool {
	p, ok := inspect(pid)
	return ok && !p.zombie
}

func TestSweepNeedsProof(t *testing.T) {
	self, _ := inspect(os.Getpid())
	marker := func(space string, pid int, started uint64) string {
		return fmt.Sprint(space, " ", pid, started, " tree")
	}
	zombie := startMarked(t, "")
	zombie.signal(syscall.SIGKILL)
	eventually(t, "the bridge is a zombie", func() bool { return !alive(zombie.pid) })
	const unusedID = 1 << 30

	for name, test := range map[string]struct {
		marker string
		ended  bool
	}{
		"a dead bridge":       {marker(idSpace(), unusedID, 1), true},
		"an unreaped bridge":  {marker(idSpace(), zombie.pid, zombie.started), true},
		"a reused id":         {marker(idSpace(), self.pid, self.started-1), true},
		"a live bridge":       {newMarker(), false},
		"another namespace":   {marker("pid:[1]", unusedID, 1), false},
		"a group for its id":  {marker(idSpace(), -unusedID, 1), false},
		"a marker of no form": {"yes", false},
		"no marker":           {"", false},
	} {
		p := startMarked(t, test.marker)
		if ended := sweepTable(table(p.pid)); alive(p.pid) == test.ended || !test.ended && len(ended) > 0 {
			t.Errorf("%s: alive is %v after ending %v", name, alive(p.pid), ended)
		}
	}
}

func TestSweepSparesATreeThatALiveBridgeRunsIn(t *testing.T) {
	self, _ := inspect(os.Getpid())
	bridge := startMarked(t, fmt.Sprint(idSpace(), " ", self.pid, self.started-1, " old"))
	agent := startMarked(t, fmt.Sprint(idSpace(), " ", bridge.pid, bridge.started, " new"))
	found := orphans(table(bridge.pid, agent.pid)())
	if len(found) > 0 && alive(bridge.pid) { // else a real bridge swept it before it had an agent
		t.Errorf("would end %v", found)
	}
}

func TestSweepEndsWhatABridgeAndItsSupervisorLeft(t *testing.T) {
	c, w := stubbornTree(t, "sleep 60")
	bridge := startBridge(t, c)
	w.awaitReady(t)
	members := findTree(bridge.Process.Pid, "")
	var pids []int
	for _, p := range members {
		pids = append(pids, p.pid)
	}
	supervisor := members[0]
	for _, p := range findTree(supervisor.pid, markerOf(supervisor.pid)) {
		pids = append(pids, p.pid)
	}

	check(t, bridge.Process.Signal(syscall.SIGSTOP)) // or one would do the other's work
	supervisor.signal(syscall.SIGKILL)
	eventually(t, "the supervisor is dead", func() bool { return !alive(supervisor.pid) })
	if ended := sweepTable(table(pids...)); len(ended) > 0 || w.gone() {
		t.Fatalf("the tree of a live bridge lost %v", ended)
	}
	_, _ = bridge.Process.Kill(), bridge.Wait()
	sweepTable(table(pids...))
	eventually(t, "the tree is gone", w.gone)
}
