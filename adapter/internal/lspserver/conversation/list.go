// Package conversation runs an editor's turns, watches them, and tells the user of them and of their changes.
package conversation

import (
	"context"
	"slices"
	"sync"

	"go.lsp.dev/protocol"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/lspserver/async"
	"acpbridge/adapter/internal/lspserver/buffers"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/lspserver/project"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/workspace"
)

// A Pool is what is needed of a [session.Pool]. Any of its methods may wait.
type Pool interface {
	Start(session.Request) (*turn.Turn, error)
	Turn(id string) (*turn.Turn, error)
	List() ([]session.Summary, []string)
	Summary(id string) (session.Summary, error)
	ChangeReader
	Review(ctx context.Context, id string, r workspace.Request) (change.Report, error)
}

// MaxRemembered bounds the turns and the conversations that are kept once nothing is left to do about them.
const MaxRemembered = 32

// A List holds an editor's conversations. It is safe for concurrent use, but commands must come one at a time:
// only they make a conversation busy, so one that is idle in a snapshot stays so.
// With its lock held it may call the buffers, the client and the observer, and never the pool.
type List struct {
	pool     Pool
	client   *client.Client
	buffers  *buffers.Store
	projects *project.Finder
	observer Observer
	show     func(*Turn) error // opens the conversation at a turn's question

	reloading sync.Mutex // taken before mu; the observer hears of changes in the order in which they were read

	mu        sync.Mutex
	state     State
	count     int // numbers the turns
	visited   map[project.Place]bool
	searching int // visits that have yet to find what is held
	searched  async.Signal
	changed   async.Signal
	chosen    map[agentAt]choice
}

// NewList returns an empty list.
func NewList(pool Pool, c *client.Client, store *buffers.Store, projects *project.Finder, o Observer, showQuestion func(*Turn) error) *List {
	l := &List{show: showQuestion, pool: pool, client: c, buffers: store, projects: projects, observer: o, visited: map[project.Place]bool{}, chosen: map[agentAt]choice{}}
	if pool != nil {
		c.Go(l.poll)
	}
	return l
}

// Snapshot returns a copy of the state.
func (l *List) Snapshot() (s State) {
	l.mu.Lock()
	defer l.mu.Unlock()
	copyOf := func(t *Turn) *Turn {
		copied := *t
		copied.Asked = l.buffers.Locate(t.mark)
		return &copied
	}
	for _, t := range l.state.Turns {
		s.Turns = append(s.Turns, copyOf(t))
	}
	for _, c := range l.state.Conversations {
		copied := *c
		copied.Last, copied.Editor = copyOf(c.Last), copyOf(c.Editor)
		copied.Queued = slices.Clone(c.Queued)
		s.Conversations = append(s.Conversations, &copied)
	}
	return s
}

// Locate returns where the text that a turn was asked on is now.
func (l *List) Locate(t *Turn) buffers.Location { return l.buffers.Locate(t.mark) }

// update changes the state, and brings the notices of questions and held changes up to date.
// They are diagnostics, because a modal prompt takes the user's next keystrokes for the answer.
func (l *List) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	l.changed.Raise()
	var notices []buffers.Notice
	for _, t := range l.state.Asking() {
		notices = append(notices, buffers.Notice{Severity: protocol.DiagnosticSeverityWarning, Code: "question", Message: t.questionNotice()})
	}
	for _, c := range filter(l.state.Conversations, (*Conversation).AwaitsDecision) {
		notices = append(notices, buffers.Notice{
			At: c.Last.mark, Severity: protocol.DiagnosticSeverityInformation, Code: "held",
			Message: markup.Label(c.Agent) + ": changes are held: " + markup.OneLine(HeldReason(c.Held), markup.MaxLine) + " (apply or discard with a code action)",
		})
	}
	l.buffers.SetNotices(notices)
}

// remember makes a turn the latest, and its conversation too if it has one. The caller holds the lock.
func (l *List) remember(t *Turn, c *Conversation) {
	if t.Number == 0 {
		l.count++
		t.Number = l.count
	}
	s := &l.state
	if c != nil {
		s.Conversations = append(filter(s.Conversations, func(other *Conversation) bool { return other != c }), c)
		i := slices.IndexFunc(s.Conversations, func(c *Conversation) bool { return c.Phase == Idle && c.Held.IsEmpty() })
		if len(s.Conversations) > MaxRemembered && i >= 0 {
			s.Conversations = slices.Delete(s.Conversations, i, i+1)
		}
	}
	s.Turns = append(filter(s.Turns, func(other *Turn) bool { return other != t }), t)
	l.forget(func(*Turn) bool { return true }, len(s.Turns)-MaxRemembered)
}

// forget drops at most so many turns that fit, oldest first, if nothing is left to do about them. The caller holds the lock.
func (l *List) forget(fits func(*Turn) bool, most int) {
	l.state.Turns = slices.DeleteFunc(l.state.Turns, func(t *Turn) bool {
		if most <= 0 || !t.Ended() || t.Result.Question != nil || l.state.HolderOf(t) != nil || !fits(t) {
			return false
		}
		most--
		l.buffers.Drop(t.mark)
		return true
	})
}

// Retire makes the next turn in a scope's project start afresh, and returns that project. Held changes stay.
func (l *List) Retire(sc Scope) (project.Place, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	sc.Session = ""
	current, err := l.state.Select(sc, func(c *Conversation) bool { return c.Standing == Current })
	if err != nil {
		return project.Place{}, err
	}
	for _, c := range current {
		c.Standing, sc.Place = Retired, c.Place
	}
	l.forget(sc.Has, len(l.state.Turns))
	return sc.Place, nil
}
