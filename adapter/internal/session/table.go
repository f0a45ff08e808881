package session

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/conc"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/session/agent"
	"acpbridge/adapter/internal/session/store"
	"acpbridge/adapter/internal/session/turn"
)

// A state says whether a session is leased, and whether it has one of the max_agents slots.
type state int

const (
	stopped state = iota // neither; its agent may still be exiting
	idle                 // a slot: its agent waits for a turn
	leased               // a lease: somebody acts on its changes, or prepares a turn
	working              // both
	closing              // neither, but its last changes are being stored under the lease's file lock
)

// A session is the part of a conversation that lives in this process.
type session struct {
	id                 string
	lease, processLock *store.Lock
	turns              turn.Sequence
	agent              atomic.Pointer[agent.Agent] // of its latest worker, for those who have no lease

	// Guarded by table.mu.
	state     state
	run       *run // running, or ended without being stored
	idleSince time.Time
	idleTimer *time.Timer
	stopping  chan struct{} // closed when the previous worker is gone
	preparing chan struct{} // closed when the lease that starts its agent ahead of a turn ends
	spare     *store.Record // what it was started for, until a request takes it

	// Owned by the lease's holder; while there is none, guarded by table.mu.
	worker *worker
}

func (s *session) isLeased() bool { return s.state == leased || s.state == working }

// A table holds the sessions that are leased or have an agent, and gives out leases and slots.
type table struct {
	ctx     context.Context // no lease is given once it has ended
	store   store.Store
	config  *config.Config
	log     *slog.Logger
	holders sync.WaitGroup
	tasks   conc.WaitGroup

	mu       sync.Mutex
	sessions map[string]*session
}

func newTable(ctx context.Context, st store.Store, cfg *config.Config, log *slog.Logger) *table {
	return &table{ctx: ctx, store: st, config: cfg, log: log, sessions: map[string]*session{}}
}

// close waits for every lease to end, and then stops every agent. The table's context has ended.
func (t *table) close() {
	t.stopAll()
	t.holders.Wait()
	t.stopAll()
	t.tasks.Wait()
}

func (t *table) stopAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.sessions {
		t.stopLocked(s)
	}
}

// acquire gives the caller the lease on a stored session, until release.
func (t *table) acquire(id string) (*session, error) {
	if err := t.store.Find(id); err != nil {
		return nil, err
	}
	t.awaitPrepared(id)
	s, err := t.markLeased(id)
	for errors.Is(err, errClosing) {
		t.awaitStopped(s)
		s, err = t.markLeased(id)
	}
	if err != nil {
		return nil, err
	}
	if err := take(s.lease, id, runsElsewhere); err != nil {
		t.release(s, nil)
		return nil, err
	}
	return s, nil
}

var errClosing = errors.New("the session is being closed")

func (t *table) markLeased(id string) (*session, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.sessions[id]
	switch {
	case t.ctx.Err() != nil:
		return nil, ErrClosed
	case s == nil:
		s = &session{id: id, state: leased, lease: t.store.Lease(id), processLock: t.store.ProcessLock(id)}
		t.sessions[id] = s
	case s.state == closing:
		return s, errClosing
	case s.state == stopped:
		s.state = leased
	case s.state == idle:
		s.state = working
	default:
		return nil, fmt.Errorf("session %s is %w: wait for its turn to end, cancel it, or start a new session", id, ErrBusy)
	}
	t.holders.Add(1)
	return s, nil
}

// Why another bridge has one of a session's locks, and what to do.
const (
	runsElsewhere = "another bridge is running a turn in it; follow it there, or try again once it has ended"
	goOnThere     = "its agent is running in another bridge; go on there, close it there, or start a new session"
	closeItThere  = "its agent is running in another bridge; close it there"
)

// take takes a lock between bridges, or returns ErrElsewhere with the given reason.
func take(l *store.Lock, id, reason string) error {
	err := l.Take()
	if errors.Is(err, store.ErrLocked) {
		return fmt.Errorf("session %s is %w: %s", id, ErrElsewhere, reason)
	}
	return err
}

// release ends a lease. If last is not nil, it runs in the same step, under t.mu.
func (t *table) release(s *session, last func()) {
	defer t.holders.Done()
	t.unlock(s.lease)

	t.mu.Lock()
	defer t.mu.Unlock()
	if last != nil {
		last()
	}
	if s.state = idle; s.worker != nil && s.worker.agent.Running() {
		t.startIdleTimer(s)
	} else {
		t.stopLocked(s)
	}
}

func (t *table) unlock(l *store.Lock) {
	if err := l.Release(); err != nil {
		t.log.Warn("cannot release a lock", "error", err)
	}
}

// takeSlot counts a leased session toward max_agents, stopping the longest idle one to make room.
func (t *table) takeSlot(s *session) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.state == working {
		return nil
	}
	var taken int
	var oldest *session
	for _, other := range t.sessions {
		if other.state == idle || other.state == working {
			taken++
		}
		if other.state == idle && (oldest == nil || other.idleSince.Before(oldest.idleSince)) {
			oldest = other
		}
	}
	if limit := t.config.MaxAgents; taken >= limit {
		if oldest == nil {
			return fmt.Errorf("%w: max_agents is %d and none is idle; wait for a turn to end, cancel one, or raise max_agents", ErrFull, limit)
		}
		t.stopLocked(oldest)
	}
	s.state = working
	return nil
}

// setRun names the run that holds the session's lease.
func (t *table) setRun(s *session, r *run) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s.run = r
}

// run returns the session's running turn, or nil.
func (t *table) run(id string) *run {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.sessions[id]; s != nil {
		return s.run
	}
	return nil
}

// sequence returns the session's turns in this process, of which there may be none.
func (t *table) sequence(id string) *turn.Sequence {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.sessions[id]; s != nil {
		return &s.turns
	}
	return new(turn.Sequence)
}
