package far

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"acpbridge/adapter/internal/lazy"
	"acpbridge/adapter/internal/remote/tree"
	"acpbridge/adapter/internal/remote/wire"
	"acpbridge/adapter/internal/workspace/disk"
)

// The entries of a slot.
const (
	baseDir     = "mirror"
	lockFile    = "lock"
	stateFile   = "state"
	indexFile   = "index"
	pendingFile = "pending" // the index after a pull that may not have arrived
	wantedFile  = "wanted"  // asks the holder of the lock to end
)

const (
	maxSpare      = 8
	maxAge        = 30 * 24 * time.Hour
	yieldPatience = 10 * time.Second
)

var digest = lazy.Regexp(`^[0-9a-f]{1,64}$`)

// A slot is the directory of one mirror, named after a workspace and a number. Successive
// sessions take the same slot, so that few files cross and an agent's own caches stay valid.
type slot struct {
	dir    string
	layout tree.Layout
	lock   *flock.Flock
}

// state is what a slot stores beside its index.
type state struct {
	Session string
	Spare   bool   // the near end has all of that session's work, so another may take the slot
	Clean   bool   // nothing of an earlier session is left in it
	Setup   string // the command that has run in it
	Rules   tree.Ignore
	Local   map[string]bool // what setup made, which is never pulled
	Ignored map[string]bool // the ignored entries that have been reported
}

func (s *slot) path(name string) string { return filepath.Join(s.dir, filepath.FromSlash(name)) }

func (s *slot) inBase(name string) string { return s.path(baseDir + "/" + name) }

func (s *slot) number() int {
	n, _ := strconv.Atoi(s.dir[strings.LastIndexByte(s.dir, '-')+1:])
	return n
}

func (s *slot) isWanted() bool {
	_, err := os.Lstat(s.path(wantedFile))
	return err == nil
}

// load takes a slot without a readable state for a spare one.
func (s *slot) load() (st state) {
	if data, err := os.ReadFile(s.path(stateFile)); err != nil || json.Unmarshal(data, &st) != nil {
		return state{Spare: true}
	}
	return st
}

func (s *slot) save(st state) error {
	data, err := json.Marshal(st)
	if err = cmp.Or(err, os.WriteFile(s.path(stateFile+".new"), data, 0o600)); err != nil {
		return err
	}
	return os.Rename(s.path(stateFile+".new"), s.path(stateFile))
}

func slotAt(dir string) *slot { return &slot{dir: dir, lock: flock.New(filepath.Join(dir, lockFile))} }

// slots is the directory of all slots. They are taken and removed only under its lock.
type slots string

func slotsIn(cache string) slots { return slots(filepath.Join(cache, "far")) }

func (d slots) lock() (*flock.Flock, error) {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return nil, err
	}
	guard := flock.New(filepath.Join(string(d), lockFile))
	return guard, guard.Lock()
}

func (d slots) list() (all []*slot) {
	entries, _ := os.ReadDir(string(d))
	for _, entry := range entries {
		if entry.IsDir() {
			all = append(all, slotAt(filepath.Join(string(d), entry.Name())))
		}
	}
	return all
}

// claim locks the session's slot, or else one that is spare or new. A far end that has the
// session's slot is left from a connection that the near end has given up, and is asked to end.
func (d slots) claim(ctx context.Context, o wire.Open) (*slot, error) {
	if !digest().MatchString(o.Workspace) || !tree.IsLocal(o.Layout.Tree) || !tree.IsLocal(o.Layout.Git) || o.Slot < 0 {
		return nil, errors.New("the request names no mirror")
	}
	ctx, cancel := context.WithTimeoutCause(ctx, yieldPatience, errors.New("the session's mirror is still in use by an earlier connection"))
	defer cancel()
	for {
		s, locked, err := d.tryClaim(o)
		if err != nil {
			return nil, err
		}
		if locked {
			s.layout = o.Layout
			return s, disk.IgnoreMissing(os.Remove(s.path(wantedFile)))
		}
		_ = os.WriteFile(s.path(wantedFile), nil, 0o600) // If not, it ends at the silence.
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (d slots) tryClaim(o wire.Open) (s *slot, locked bool, err error) {
	guard, err := d.lock()
	if err != nil {
		return nil, false, err
	}
	defer guard.Close()
	for _, s := range d.list() {
		if st := s.load(); st.Session == o.Session {
			if locked, err = s.lock.TryLock(); locked && st.Spare {
				st.Spare = false
				err = s.keep(st)
			}
			return s, locked, err
		}
	}
	if o.Collect {
		return nil, false, wire.ErrGone
	}
	for next, n := 0, o.Slot; ; n, next = next, next+1 {
		s = slotAt(filepath.Join(string(d), fmt.Sprintf("%s-%d", o.Workspace, n)))
		if err := os.MkdirAll(s.path(baseDir), 0o700); err != nil {
			return nil, false, err
		}
		if !s.load().Spare {
			continue
		}
		if locked, err = s.lock.TryLock(); err != nil {
			return nil, false, err
		} else if locked {
			return s, true, s.keep(state{Session: o.Session})
		}
	}
}

// keep stores the state of a slot that has just been locked, or else lets go of it.
func (s *slot) keep(st state) error {
	if err := s.save(st); err != nil {
		return errors.Join(err, s.lock.Close())
	}
	return nil
}

// trim removes the slots that are too old, and the spare ones beyond the most recent few.
func (d slots) trim() {
	guard, err := d.lock()
	if err != nil {
		return
	}
	used := func(s *slot) time.Time {
		info, err := os.Stat(s.dir)
		if err != nil {
			return time.Time{}
		}
		return info.ModTime()
	}
	all := d.list()
	slices.SortFunc(all, func(a, b *slot) int { return used(b).Compare(used(a)) })
	var doomed []string
	var spare int
	for _, s := range all {
		isSpare, isTrash := s.load().Spare, strings.HasPrefix(filepath.Base(s.dir), "trash-")
		if isSpare && !isTrash {
			spare++
		}
		if !isTrash && time.Since(used(s)) < maxAge && (!isSpare || spare <= maxSpare) {
			continue
		}
		// Removal is slow, so it happens under another name, outside the lock.
		name := "trash-" + strconv.FormatInt(time.Now().UnixNano(), 36)
		if free, _ := s.lock.TryLock(); free && s.lock.Close() == nil && os.Rename(s.dir, filepath.Join(string(d), name)) == nil {
			doomed = append(doomed, name)
		}
	}
	guard.Close()
	if root, err := os.OpenRoot(string(d)); err == nil {
		defer root.Close()
		for _, name := range doomed {
			_ = disk.RemoveAll(root, name) // The next trim tries again.
		}
	}
}
