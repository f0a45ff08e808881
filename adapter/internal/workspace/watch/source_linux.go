package watch

import (
	"encoding/binary"
	"errors"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"acpbridge/adapter/internal/workspace/disk"
)

// wanted has IN_CLOSE_WRITE since that is the only sign of a write through a mapping.
const wanted = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE |
	unix.IN_ONLYDIR | unix.IN_EXCL_UNLINK

// A budget keeps a group to half of the watches that the user may have, since editors and build tools fail without theirs.
type budget struct {
	once sync.Once
	left atomic.Int64
}

func (b *budget) spend() bool {
	b.once.Do(func() {
		text, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
		limit, _ := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
		b.left.Add(limit / 2)
	})
	return b.left.Add(-1) >= 0
}

func (b *budget) refund(watches int) { b.left.Add(int64(watches)) }

// A source is an inotify instance for the directory that was at a path when it was opened.
type source struct {
	fd     int
	root   string
	top    int // the watch on the root
	mounts *mounts
	budget *budget
	paths  map[int][]string // by watch; a mount can show a directory twice
	lost   bool             // somebody has read another directory as the root
	buffer [16 << 10]byte
}

// openSource returns nil if the root cannot be watched, or can change without an event.
func openSource(root string, b *budget) *source {
	m := openMounts(root)
	if m == nil {
		return nil
	}
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		m.close()
		return nil
	}
	s := &source{fd: fd, root: root, mounts: m, budget: b, paths: map[int][]string{}}
	if s.top, err = unix.InotifyAddWatch(fd, root, wanted); err != nil {
		s.close()
		return nil
	}
	return s
}

func (s *source) close() {
	s.budget.refund(len(s.paths))
	s.mounts.close()
	_ = unix.Close(s.fd)
}

func (s *source) add(dir disk.Folder) (ok, exhausted bool) {
	watch, err := unix.InotifyAddWatch(s.fd, dir.OwnPath(), wanted)
	if err != nil {
		return false, errors.Is(err, unix.ENOSPC)
	}
	s.lost = s.lost || dir.Path == "." && watch != s.top
	known := s.paths[watch]
	if !slices.Contains(known, dir.Path) {
		s.paths[watch] = append(known, dir.Path)
	}
	ok = known != nil || s.budget.spend()
	return ok, !ok
}

// read reports each path that has changed. If it cannot know them all, the source is of no more use.
func (s *source) read(report func(path string)) (complete bool) {
	// A watch is on a directory and not on its path, so this tells whether the root or a parent was replaced.
	if top, err := unix.InotifyAddWatch(s.fd, s.root, wanted); err != nil || top != s.top || s.lost || s.mounts.changed() {
		return false
	}
	for _, name := range s.mounts.files {
		report(name)
	}
	// Only what is queued now is read, or else a busy writer could keep the reader here.
	queued, err := unix.IoctlGetInt(s.fd, unix.TIOCINQ)
	moved := map[string]bool{}
	for complete = err == nil; complete && queued > 0; {
		n, err := unix.Read(s.fd, s.buffer[:])
		complete, queued = err == nil && s.parse(s.buffer[:n], moved, report), queued-n
	}
	if complete && len(moved) > 0 {
		s.forget(moved)
	}
	return complete
}

// parse reports the paths in some events, and notes the directories that were moved away.
func (s *source) parse(events []byte, moved map[string]bool, report func(path string)) (complete bool) {
	for len(events) > 0 {
		watch, mask := int(int32(binary.NativeEndian.Uint32(events))), binary.NativeEndian.Uint32(events[4:])
		end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
		name := path.Clean(unix.ByteSliceToString(events[unix.SizeofInotifyEvent:end]))
		events = events[end:]
		if mask&unix.IN_Q_OVERFLOW != 0 {
			return false
		}
		for _, dir := range s.paths[watch] {
			if report(disk.Join(dir, name)); mask&unix.IN_MOVED_FROM != 0 && mask&unix.IN_ISDIR != 0 {
				moved[disk.Join(dir, name)] = true
			}
		}
		if mask&unix.IN_IGNORED != 0 {
			s.drop(watch)
		}
	}
	return true
}

// forget stops watching at and below some paths, which have been reported.
func (s *source) forget(dirs map[string]bool) {
	for watch, paths := range s.paths {
		s.paths[watch] = slices.DeleteFunc(paths, func(dir string) bool {
			for dir != "." && !dirs[dir] {
				dir = path.Dir(dir)
			}
			return dir != "."
		})
		if len(s.paths[watch]) == 0 {
			_, _ = unix.InotifyRmWatch(s.fd, uint32(watch)) // the directory may have gone
			s.drop(watch)
		}
	}
}

func (s *source) drop(watch int) {
	if _, ok := s.paths[watch]; ok {
		delete(s.paths, watch)
		s.budget.refund(1)
	}
}
