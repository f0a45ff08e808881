package mirror

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"acpbridge/adapter/internal/workspace/disk"
)

// The bounds on the mirrors that no session is using.
const (
	maxSpare        = 8
	maxSparePerRoot = 2
	maxSpareBytes   = 8 << 30
	maxAge          = 30 * 24 * time.Hour
)

// ErrInUse means that another process has the session's mirror.
var ErrInUse = errors.New("the session's mirror is in use by another bridge process: end the session there, or start a new one")

// The cache is a directory of slots, each named after a workspace and a session.
// Beside a slot is a lock file, which its user holds. Slots are renamed and lock
// files removed only under the lock of the whole cache.
type cache struct {
	dir   string
	guard *flock.Flock
}

func lockCache(dir string) (*cache, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	c := &cache{dir, flock.New(filepath.Join(dir, "lock"))}
	return c, c.guard.Lock()
}

func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return fmt.Sprintf("%x", sum[:5])
}

func slotName(root, session string) string { return digest(root) + "-" + session }

// tryLock returns the lock of a slot, or ErrInUse.
func (c *cache) tryLock(slot string) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(c.dir, slot+".lock"))
	ok, err := lock.TryLock()
	if err == nil && !ok {
		err = ErrInUse
	}
	return lock, err
}

type spare struct {
	slot, root string
	used       time.Time
	bytes      int64
}

// spares lists the slots that nobody uses, the last used first. A slot with the
// work of an interrupted turn is kept for its session until it is too old.
func (c *cache) spares() []spare {
	entries, _ := os.ReadDir(c.dir)
	var spares []spare
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || !info.IsDir() {
			continue
		}
		lock, err := c.tryLock(entry.Name())
		if err != nil {
			continue
		}
		lock.Close()
		if exists(filepath.Join(c.dir, entry.Name(), turnFile)) && time.Since(info.ModTime()) < maxAge {
			continue
		}
		s := spare{slot: entry.Name(), used: info.ModTime()}
		s.root, _, _ = strings.Cut(s.slot, "-")
		if bases, err := os.Stat(filepath.Join(c.dir, s.slot, basesFile)); err == nil {
			s.bytes = 2 * bases.Size() // the tree is no larger than its bases
		}
		spares = append(spares, s)
	}
	slices.SortFunc(spares, func(a, b spare) int { return b.used.Compare(a.used) })
	return spares
}

func (c *cache) rename(from, to string) error {
	if err := os.Rename(filepath.Join(c.dir, from), filepath.Join(c.dir, to)); err != nil {
		return err
	}
	_ = os.Remove(filepath.Join(c.dir, from+".lock"))
	return nil
}

// claim locks a session's slot. If the session has none, it takes over a spare
// one of the same workspace, whose files keep their stamps through the rename.
func claim(dir, root, session string) (*flock.Flock, error) {
	c, err := lockCache(dir)
	if err != nil {
		return nil, err
	}
	defer c.guard.Close()
	slot := slotName(root, session)
	lock, err := c.tryLock(slot)
	if err != nil || exists(filepath.Join(dir, slot)) {
		return lock, err
	}
	// A session that has a slot under another root is one whose project has moved.
	if own, _ := fs.Glob(os.DirFS(dir), "*-"+session+"/"+turnFile); len(own) > 0 && c.rename(path.Dir(own[0]), slot) == nil {
		return lock, nil
	}
	for _, s := range c.spares() {
		if s.root == digest(root) && !exists(filepath.Join(dir, s.slot, turnFile)) && c.rename(s.slot, slot) == nil {
			return lock, nil
		}
	}
	if err := os.Mkdir(filepath.Join(dir, slot), 0o700); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

const trash = "trash"

// trim removes the spare slots that are over the bounds, and the one called unwanted.
func trim(dir, unwanted string) error {
	c, err := lockCache(dir)
	if err != nil {
		return err
	}
	doomed := map[string]*flock.Flock{}
	perRoot, count, bytes := map[string]int{}, 0, int64(0)
	for _, s := range c.spares() {
		if s.root != trash && s.slot != unwanted && time.Since(s.used) < maxAge &&
			count < maxSpare && perRoot[s.root] < maxSparePerRoot && bytes+s.bytes <= maxSpareBytes {
			perRoot[s.root]++
			count, bytes = count+1, bytes+s.bytes
			continue
		}
		// Removal is slow, so it happens under another name, outside the cache's lock.
		name := trash + "-" + digest(s.slot+time.Now().String())
		if lock, err := c.tryLock(name); err == nil {
			doomed[name] = lock
			_ = c.rename(s.slot, name)
		}
	}
	c.guard.Close()
	for name, lock := range doomed {
		err = errors.Join(err, removeSlot(dir, name), lock.Close())
		_ = os.Remove(lock.Path())
	}
	return err
}

func removeSlot(dir, name string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return disk.RemoveAll(root, name)
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}
