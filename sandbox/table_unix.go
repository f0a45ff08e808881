//go:build linux || darwin

package sandbox

import (
	"os"
	"slices"
	"syscall"
	"time"
)

// A process is a row of the system's process table.
type process struct {
	pid, parent, session int
	started              uint64 // tells it from a later process with the same id
	zombie               bool
}

// signal sends sig to p, and never to a successor that has been given its id.
// A negative id names a process group.
func (p process) signal(sig syscall.Signal) {
	if p.pid < 0 {
		_ = syscall.Kill(p.pid, sig)
		return
	}
	handle, err := os.FindProcess(p.pid) // on Linux, this pins the process
	if err != nil {
		return
	}
	if now, ok := inspect(p.pid); ok && now.started == p.started {
		_ = handle.Signal(sig) // it may have ended meanwhile
	}
	_ = handle.Release()
}

func living(all []process) []process {
	return slices.DeleteFunc(all, func(p process) bool { return p.zombie })
}

// findTree returns what a supervisor has started: its children, the processes
// in its session or with its marker, and the descendants of all these.
func findTree(supervisor int, marker string) []process {
	var members []process
	children := map[int][]process{}
	for _, p := range processes() {
		switch {
		case p.pid == supervisor:
		case p.parent == supervisor, p.session == supervisor, marker != "" && markerOf(p.pid) == marker:
			members = append(members, p)
		default:
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(members); i++ {
		members = append(members, children[members[i].pid]...)
	}
	return members
}

// killAll kills what find returns until it returns nothing alive, since a
// process may fork just before it is killed.
func killAll(find func() []process) {
	for deadline := time.Now().Add(killGrace); time.Now().Before(deadline); time.Sleep(pollInterval) {
		targets := living(find())
		if len(targets) == 0 {
			return
		}
		for _, p := range targets {
			p.signal(syscall.SIGKILL)
		}
	}
}
