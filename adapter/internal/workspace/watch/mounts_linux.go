package watch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"acpbridge/adapter/internal/paths"
)

const mountTable = "/proc/self/mountinfo"

// isLocal reports whether a type of file system is known to change only through this kernel.
func isLocal(fileSystem string) bool {
	switch fileSystem {
	case "ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs", "overlay":
		return true
	}
	return false
}

// mounts follows what is mounted at and below a root, of which inotify says nothing.
type mounts struct {
	fd    int // of the table, outside the runtime's poller, which would take its signal
	root  string
	table []mount
	files []string // the mount points below the root that are no directories; their writers are not seen
}

type mount struct{ id, point, fileSystem string }

// openMounts returns nil unless all of the root is on local file systems.
func openMounts(root string) *mounts {
	fd, err := unix.Open(mountTable, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	m := &mounts{fd: fd, root: root}
	if m.table = m.read(); !allLocal(m.table) {
		m.close()
		return nil
	}
	for _, below := range m.table[1:] {
		if info, err := os.Lstat(below.point); err == nil && !info.IsDir() {
			name, _ := paths.Rel(root, below.point)
			m.files = append(m.files, name)
		}
	}
	return m
}

func (m *mounts) close() { _ = unix.Close(m.fd) }

// changed reports whether the root's mounts are others than they were.
func (m *mounts) changed() bool {
	signalled, err := unix.Poll([]unix.PollFd{{Fd: int32(m.fd), Events: unix.POLLPRI}}, 0)
	return (signalled > 0 || err != nil) && !slices.Equal(m.read(), m.table)
}

func (m *mounts) read() []mount {
	table, _ := os.ReadFile(mountTable)
	return mountsOf(m.root, string(table))
}

func allLocal(table []mount) bool {
	return len(table) > 0 && !slices.ContainsFunc(table, func(m mount) bool { return !isLocal(m.fileSystem) })
}

// mountsOf returns the mount that root is on, and then those below it. It is empty if the table has no such mount.
func mountsOf(root, table string) []mount {
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace
	found := []mount{{}}
	for line := range strings.Lines(table) {
		before, after, _ := strings.Cut(line, " - ")
		fields := strings.Split(before, " ")
		if len(fields) < 5 {
			continue
		}
		m := mount{id: strings.Join(fields[:4], " "), point: filepath.Clean(unescape(fields[4]))}
		m.fileSystem, _, _ = strings.Cut(after, " ")
		if !paths.Within(m.point, root) {
			if paths.Within(root, m.point) {
				found = append(found, m)
			}
		} else if len(m.point) >= len(found[0].point) {
			found[0] = m
		}
	}
	if found[0] == (mount{}) {
		return nil
	}
	return found
}
