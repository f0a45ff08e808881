package mirror

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"acpbridge/adapter/internal/workspace/disk"
)

// The bounds on the mirrors that no session is using.
const (
	maxSpare        = 8
	maxSparePerRoot = 2
	maxSpareBytes   = 16 << 30
	maxAge          = 30 * 24 * time.Hour
)

// ErrInUse means that another process has the session's mirror.
var ErrInUse = errors.New("the session's mirror is in use by another bridge process: end the session there, or start a new one")

// The cache is a directory of slots, each named after a workspace and numbered,
// so that its successive sessions get the same path.
// Beside a slot is a lock file, which its user holds. Slots are chosen and lock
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

// family returns how the names of the slots for a mirror begin. Contained copies
// differ from the others in their links and paths.
func family(o Options) string {
	switch {
	case o.Transient:
		return digest(o.Source) + "-" + o.Session + "."
	case o.Contained:
		return digest(o.Source) + "-c."
	}
	return digest(o.Source) + "-"
}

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
	slot  string
	used  time.Time
	bytes int64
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
		size, _ := os.ReadFile(filepath.Join(c.dir, s.slot, cleanFile))
		s.bytes, _ = strconv.ParseInt(string(size), 10, 64)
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

// turnOwner returns the session whose interrupted turn a slot holds, or "".
func (c *cache) turnOwner(slot string) string {
	if !exists(filepath.Join(c.dir, slot, turnFile)) {
		return ""
	}
	session, _ := os.ReadFile(filepath.Join(c.dir, slot, usedFile))
	_, inFormat1, _ := strings.Cut(slot, "-")
	return cmp.Or(string(session), inFormat1)
}

// claim locks a slot: the session's previous one if it can, and else the first that is free.
func claim(o Options) (slot string, lock *flock.Flock, err error) {
	c, err := lockCache(o.Cache)
	if err != nil {
		return "", nil, err
	}
	defer c.guard.Close()
	slot, _, _ = strings.Cut(o.Previous, "/")
	if interrupted := slot != "" && c.turnOwner(slot) == o.Session; interrupted {
		lock, err = c.tryLock(slot)
		return slot, lock, err
	}
	if strings.TrimRight(slot, "0123456789") != family(o) && slot != digest(o.Source)+"-"+o.Session {
		slot = family(o) + "0"
	}
	for next := 0; ; slot, next = family(o)+strconv.Itoa(next), next+1 {
		if c.turnOwner(slot) != "" {
			continue
		}
		if lock, err = c.tryLock(slot); errors.Is(err, ErrInUse) {
			continue
		} else if err != nil {
			return "", nil, err
		}
		if err := os.MkdirAll(filepath.Join(c.dir, slot), 0o700); err != nil {
			return "", nil, errors.Join(err, lock.Close())
		}
		return slot, lock, nil
	}
}

// isWorthKeeping reports whether a slot is among the first of its workspace, which later sessions take.
func isWorthKeeping(slot string) bool {
	number, err := strconv.Atoi(slot[strings.LastIndexAny(slot, "-.")+1:])
	return err == nil && number < maxSparePerRoot && !strings.HasPrefix(slot, trash)
}

const trash = "trash"

// trim removes the spare slots that are over the bounds, and the one called unwanted.
func trim(dir, unwanted string) error {
	c, err := lockCache(dir)
	if err != nil {
		return err
	}
	doomed := map[string]*flock.Flock{}
	count, bytes := 0, int64(0)
	for _, s := range c.spares() {
		if isWorthKeeping(s.slot) && s.slot != unwanted && time.Since(s.used) < maxAge &&
			count < maxSpare && bytes+s.bytes <= maxSpareBytes {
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
