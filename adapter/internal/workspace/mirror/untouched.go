package mirror

import (
	"os"
	"path/filepath"

	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/watch"
)

// A comparison is what a Collect leaves for the start of the next turn.
type comparison struct {
	differing watch.Changes         // the entries that are not as Sync made them
	written   map[string]disk.Stamp // those of them that are files, and were written since
	unwatched bool                  // some directory is
}

// differs records an entry that is not as Sync made it. Its stamp is zero if it has gone.
func (c *collector) differs(name string, stamp disk.Stamp) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.differing.Add(name)
	if stamp != (disk.Stamp{}) && stamp.Mode.IsRegular() && !stamp.Settled(c.manifest.Synced) {
		c.written[name] = stamp
	}
}

func (c *collector) missesEvents() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unwatched = true
}

// Untouched reports whether the copy is known to be as the last Collect found it. It reads the status of the
// files that the turn wrote, since a command may still have them mapped, and for the rest relies on events.
func (m *Mirror) Untouched() bool {
	if m.compared == nil || m.compared.unwatched || !m.events.Quiet() {
		return false
	}
	for name, was := range m.compared.written {
		if info, err := os.Lstat(filepath.Join(m.Dir(), name)); err != nil || disk.StampOf(info) != was {
			return false
		}
	}
	return true
}

// Distrust has the next Sync look at all of the copy, which may have changed since the last Collect.
func (m *Mirror) Distrust() { m.compared = nil }
