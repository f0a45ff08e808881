package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// lockPatience outlasts another bridge's look at a lock, but not its turn.
const lockPatience = 500 * time.Millisecond

// ErrLocked means that another bridge has the lock.
var ErrLocked = errors.New("locked")

// A Lock excludes other bridges. It ends with its process.
type Lock struct {
	id   string
	file *flock.Flock
}

// Lease returns the lock that is held for a turn, or for an action on the session's changes.
func (st Store) Lease(id string) *Lock { return &Lock{id, flock.New(st.Path(id, "claim.lock"))} }

// ProcessLock returns the lock that is held while a bridge has the session's agent running.
func (st Store) ProcessLock(id string) *Lock {
	return &Lock{id, flock.New(st.Path(id, "process.lock"))}
}

// Wish returns the lock that a bridge holds while it waits for another to end the session's idle agent.
func (st Store) Wish(id string) *Lock { return &Lock{id, flock.New(st.Path(id, "wish.lock"))} }

// IsWished reports whether a bridge waits so. It makes no file.
func (st Store) IsWished(id string) bool {
	wish := st.Wish(id)
	_, err := os.Stat(wish.file.Path())
	return err == nil && wish.Taken()
}

// Take takes the lock, unless it has it already.
func (l *Lock) Take() error {
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	_, err := l.file.TryLockContext(ctx, lockPatience/50)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return ErrLocked
	case err != nil:
		return fmt.Errorf("cannot lock session %s: %w", l.id, err)
	}
	return nil
}

// Release gives the lock back, if it has it.
func (l *Lock) Release() error { return l.file.Unlock() }

// Taken reports whether anybody has the lock. Those who look do not see each other.
func (l *Lock) Taken() bool {
	look := flock.New(l.file.Path())
	defer look.Close()
	free, err := look.TryRLock()
	return err == nil && !free
}
