package ignored

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"acpbridge/adapter/internal/workspace/disk"
)

// Move puts a set's results in the workspace or, in reverse, its bases with the times that they had.
// If it fails, the workspace is as it was, and after a crash it can be called again. It leaves alone
// what the user has changed too, or has unsaved text for. It returns the real paths of the
// directories that are to stay even if they are empty.
func (s Store) Move(set *Set, reverse bool, unsaved func(path string) bool) (emptyDirs []string, err error) {
	entries, err := s.Entries(set)
	if err != nil {
		return nil, err
	}
	m := &mover{store: s, set: set, entries: entries, unsaved: unsaved, reverse: reverse}
	if !reverse {
		m.times = newTimes(set, entries, time.Now())
	}
	if err = m.run(); err == nil {
		err = s.save(set, entries)
	}
	if err != nil {
		m.reverse, m.times = !reverse, nil
		return nil, cmp.Or(err, m.run())
	}
	set.Left = m.left
	for i, e := range entries {
		if _, to := m.sides(i); to.isDir() && e.Name == e.Top {
			emptyDirs = append(emptyDirs, m.path(string(e.Name)))
		}
	}
	if !reverse {
		set.Tops = Tops(slices.DeleteFunc(entries, func(e Entry) bool { return !e.Applied }))
	}
	return emptyDirs, nil
}

// A mover takes the workspace from one side of a set to the other.
type mover struct {
	store   Store
	set     *Set
	entries []Entry
	unsaved func(path string) bool
	reverse bool
	times   []int64 // if nil, each file keeps its own

	dirs map[string]bool // known to be directories, and not links
	left []string
}

// run removes entries, the deepest first, and then makes the others.
func (m *mover) run() error {
	order := make([]int, 0, len(m.entries))
	for i := range m.entries {
		if _, to := m.sides(i); to == nil {
			order = append(order, i)
		}
	}
	slices.Reverse(order)
	removals := len(order)
	for i := range m.entries {
		if _, to := m.sides(i); to != nil {
			order = append(order, i)
		}
	}
	for step, i := range order {
		if step == 0 || step == removals {
			m.dirs = map[string]bool{".": true}
		}
		e := &m.entries[i]
		if e.Applied != m.reverse {
			continue
		}
		moved, err := m.move(i)
		if errors.Is(err, errTaken) || errors.Is(err, fs.ErrPermission) {
			m.left = append(m.left, m.path(string(e.Name)))
		} else if err != nil {
			return err
		}
		if moved {
			e.Applied = !m.reverse
		}
	}
	slices.Sort(m.left)
	return nil
}

var errTaken = errors.New("the user has changed it")

func (m *mover) sides(i int) (from, to *Version) {
	if m.reverse {
		return m.entries[i].Result, m.entries[i].Base
	}
	return m.entries[i].Base, m.entries[i].Result
}

// files returns where the bytes of the old version go, and where those of the new one are.
func (m *mover) files(i int) (aside, source string) {
	base, result := m.store.file(m.set, baseSide, i), m.store.file(m.set, resultSide, i)
	if m.reverse {
		return result, base
	}
	return base, result
}

func (m *mover) path(name string) string { return filepath.Join(string(m.set.Root), name) }

// move takes one entry to the other side, and reports whether that is something to take back.
func (m *mover) move(i int) (moved bool, err error) {
	from, to := m.sides(i)
	aside, source := m.files(i)
	name := string(m.entries[i].Name)
	if err := m.reach(path.Dir(name), to != nil); err != nil {
		return errors.Is(err, fs.ErrNotExist) && (!from.isFile() || Look(aside) != nil), disk.IgnoreMissing(err)
	}
	target := m.path(name)
	now := Look(target)
	switch {
	case to.isDir() && now.isDir():
		return false, nil
	case from.isDir() && to == nil:
		return now == nil || now.isDir() && os.Remove(target) == nil, nil // it stays if the user has put something in it
	case to.isFile() && Look(source) == nil: // it was moved before a crash
		if now.isFile() && now.Size == to.Size {
			*to = *now
		}
		return true, nil
	case to == nil && from.isFile() && !from.Is(now) && Look(aside) != nil: // and this was removed
		return true, nil
	case !to.isFile() && to.Is(now):
		return !from.isFile(), nil
	case to.isFile() && !from.Is(now) && sameBytes(source, target, now):
		return Look(aside) != nil, nil
	case now != nil && !from.Is(now), m.unsaved(target):
		return false, errTaken
	case now == nil && from != nil && m.reverse:
		return false, nil // the user has removed it since
	}
	if now == nil && !m.reverse {
		m.entries[i].Base = nil
	}
	if now.isFile() {
		if err := setAside(target, aside, now); err != nil {
			return false, err
		}
	}
	if err := m.replace(i, target, source); err != nil {
		return false, errors.Join(err, disk.IgnoreMissing(os.Remove(aside)))
	}
	return true, nil
}

// reach checks that dir and its parents are directories, and makes those that are missing if asked to.
func (m *mover) reach(dir string, create bool) error {
	if m.dirs[dir] {
		return nil
	}
	if err := m.reach(path.Dir(dir), create); err != nil {
		return err
	}
	var err error
	switch now := Look(m.path(dir)); {
	case now == nil && create:
		err = os.Mkdir(m.path(dir), 0o777)
	case now == nil, !now.isDir() && !create:
		err = fs.ErrNotExist
	case !now.isDir():
		err = errTaken
	}
	m.dirs[dir] = err == nil
	return err
}

// replace makes target the new version of an entry in one step.
func (m *mover) replace(i int, target, source string) error {
	_, to := m.sides(i)
	temp := filepath.Join(filepath.Dir(target), ".acp-bridge-"+m.set.ID+".tmp")
	_ = os.Remove(temp) // a crash may have left it
	switch {
	case to == nil:
		return os.Remove(target)
	case to.isDir():
		return os.Mkdir(target, to.Mode.Perm()|0o700)
	case !to.isFile():
		if err := disk.MakeLinkAt(temp, string(to.Link), to.Mode); err != nil {
			return err
		}
		return renameOrRemove(temp, target)
	}
	modified := time.Unix(0, to.Modified)
	if m.times != nil {
		modified = time.Unix(0, m.times[i])
	}
	if err := os.Chtimes(source, time.Time{}, modified); err != nil {
		return err
	}
	if os.Rename(source, target) != nil { // as from another file system
		if err := copyFile(source, temp, Look(source)); err != nil {
			return err
		}
		if err := renameOrRemove(temp, target); err != nil {
			return err
		}
		_ = os.Remove(source) // if it stays, it only takes room
	}
	if now := Look(target); now != nil {
		*to = *now
	}
	return nil
}

func renameOrRemove(temp, target string) error {
	err := disk.Replace(temp, target)
	if err != nil {
		_ = os.Remove(temp) // the first error is the one to report
	}
	return err
}

// setAside keeps a file that is about to be replaced.
func setAside(target, aside string, v *Version) error {
	_ = os.Remove(aside) // a crash may have left it
	if os.Link(target, aside) == nil {
		return nil
	}
	return copyFile(target, aside, v)
}

func copyFile(from, to string, v *Version) error {
	_, err := copyTo(to, v.Mode, func() (io.ReadCloser, error) { return os.Open(from) })
	if err == nil {
		err = os.Chtimes(to, time.Time{}, time.Unix(0, v.Modified))
	}
	if err != nil {
		_ = os.Remove(to) // the first error is the one to report
	}
	return err
}

func sameBytes(source, target string, now *Version) bool {
	if !now.isFile() {
		return false
	}
	a, err := os.Open(source)
	if err != nil {
		return false
	}
	defer a.Close()
	b, err := os.Open(target)
	if err != nil {
		return false
	}
	defer b.Close()
	return disk.SameBytes(a, b)
}
