//go:build linux || darwin

package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"syscall"
)

// markerVariable is in the environment of every tree. Its value names the
// bridge that started the tree, and then the tree.
const markerVariable = "ACP_BRIDGE_OWNER"

func newMarker() string {
	self, ok := inspect(os.Getpid())
	if !ok {
		return rand.Text() // names no bridge, so no sweep acts on it
	}
	return fmt.Sprintf("%s %d %d %s", idSpace(), self.pid, self.started, rand.Text())
}

func markerOf(pid int) string { return getenv(environment(pid), markerVariable) }

// An owner is the bridge that a marker names. It is neither alive nor dead
// when that cannot be proved, as for one in another pid namespace.
type owner struct {
	pid         int
	alive, dead bool
}

func ownerOf(marker string) (o owner) {
	var space, tree string
	var started uint64
	if _, err := fmt.Sscan(marker, &space, &o.pid, &started, &tree); err != nil || o.pid <= 0 || space != idSpace() {
		return owner{}
	}
	if p, ok := inspect(o.pid); ok {
		o.alive = p.started == started && !p.zombie
		o.dead = !o.alive
	} else {
		o.dead = errors.Is(syscall.Kill(o.pid, 0), syscall.ESRCH)
	}
	return o
}

func nested() bool {
	if _, err := os.Lstat(containerMarker); err == nil || ownerOf(os.Getenv(markerVariable)).alive {
		return true
	}
	for p, ok := inspect(os.Getppid()); ok; p, ok = inspect(p.parent) {
		if isSupervisor(arguments(p.pid)) {
			return true
		}
		if p.parent == p.pid {
			break
		}
	}
	return false
}

func sweep() []int { return sweepTable(processes) }

func sweepTable(table func() []process) []int {
	ended := map[int]bool{}
	killAll(func() []process {
		found := orphans(table())
		for _, p := range found {
			ended[p.pid] = true
		}
		return found
	})
	return slices.Sorted(maps.Keys(ended))
}

// orphans returns the processes of trees whose bridge is dead. It leaves out a
// tree whose supervisor is still at work, and one that a live bridge runs in.
func orphans(table []process) []process {
	trees := map[string][]process{}
	for _, p := range living(table) {
		if marker := markerOf(p.pid); marker != "" {
			trees[marker] = append(trees[marker], p)
		}
	}
	spared := map[string]bool{os.Getenv(markerVariable): true}
	for marker, members := range trees {
		o := ownerOf(marker)
		if o.alive {
			spared[markerOf(o.pid)] = true
		}
		if !o.dead || slices.ContainsFunc(members, func(p process) bool { return isSupervisor(arguments(p.pid)) }) {
			spared[marker] = true
		}
	}
	var found []process
	for marker, members := range trees {
		if !spared[marker] {
			found = append(found, members...)
		}
	}
	return found
}
