package disk

import (
	"io/fs"
	"os"
	"time"
)

// A Stamp stands for the state of an entry: a write gives it another stamp,
// unless the old one was not yet settled. The zero Stamp matches no entry.
type Stamp struct {
	Mode     fs.FileMode
	Size     int64
	Modified int64 // in nanoseconds, as is Changed
	Changed  int64 // the inode's change time, which no program can set
	Inode    uint64
}

// StampOf returns the stamp for info. On Windows it cannot be compared with one from [Lstat].
func StampOf(info fs.FileInfo) Stamp {
	s := Stamp{Mode: modeOf(info) & (fs.ModeType | fs.ModePerm), Size: info.Size(), Modified: info.ModTime().UnixNano()}
	s.Changed, s.Inode = identity(info)
	return s
}

// Lstat returns the stamp of name itself.
func Lstat(root *os.Root, name string) (Stamp, error) { return lstat(root, name) }

// IsLink reports whether the entry is a symbolic link or a junction.
func (s Stamp) IsLink() bool { return s.Mode&fs.ModeSymlink != 0 }

// Tick is how far the time that most file systems give a write may lie behind the clock.
const Tick = 20 * time.Millisecond

// FinestTime is the least difference between two times that NTFS keeps.
const FinestTime = 100 * time.Nanosecond

// Settled reports whether every write after the given time changes the stamp.
// File systems round their clocks: to a few milliseconds, or to two seconds.
func (s Stamp) Settled(at time.Time) bool {
	tick := Tick
	if s.Changed%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	return s.Changed < at.Add(-tick).UnixNano()
}
