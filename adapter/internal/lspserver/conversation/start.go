package conversation

import (
	"cmp"
	"errors"
	"time"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/lspserver/buffers"
	"acpbridge/adapter/internal/lspserver/project"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/text"
)

// MaxTitle is how many columns of a prompt name its turn.
const MaxTitle = 30

// A Request asks for a turn. Start fills in the session's part that says where.
type Request struct {
	session.Request
	Action  config.Action
	Place   project.Place
	Follows string // the session of the page that it was asked on

	Buffer   *buffers.Snapshot // nil if it is about no file
	At       text.Range
	FileName string
	Fixes    []string // the messages of the findings that it is to mend
}

// Start begins a turn: in the conversation that it follows up, or beside it if that one is busy.
// A turn that cannot start is reported as one that failed, so that the whole error can be shown.
func (l *List) Start(req Request) {
	t := &Turn{Agent: req.Agent, Title: req.Action.Title, Action: req.Action, Place: req.Place, FileName: req.FileName}
	var at buffers.Location
	if req.Buffer != nil {
		at = buffers.Location{Document: req.Buffer.ID, Range: req.At}
	}
	t.mark = l.buffers.Mark(at, req.Buffer)
	view := l.buffers.View(req.Place.Dir)
	req.Dir, req.File, req.Editor, req.Session = req.Place.Dir, req.Place.File, view, l.Snapshot().continued(&req)

	var err error
	t.live, err = l.pool.Start(req.Request)
	// Another process may have the session, or have deleted it.
	if req.Session != "" && (errors.Is(err, session.ErrBusy) || errors.Is(err, session.ErrUnknownSession)) {
		req.Session = ""
		t.live, err = l.pool.Start(req.Request)
	}
	if err != nil {
		l.finish(t, &req, turn.Result{Agent: t.Agent, Status: turn.Failed, Error: err.Error()})
		l.sendStatus(l.status(t))
		return
	}
	t.Session, t.Result = t.live.Session(), t.live.Result()
	t.Result.Status, t.Result.Question = turn.Running, nil // until watch says otherwise
	l.update(func() {
		c := cmp.Or(l.state.Conversation(t.Session), &Conversation{ID: t.Session, Agent: t.Agent, Place: t.Place, Editor: t})
		c.Last, c.Phase, c.view = t, Running, view
		if c.Standing == Restored {
			c.Standing = Current
		}
		l.remember(t, c)
	})
	if !l.client.Go(func() { l.watch(t, &req) }) {
		t.Cancel()
	}
}

// continued returns the session that a request continues, or "".
func (s State) continued(req *Request) string {
	free := filter(s.Conversations, func(c *Conversation) bool { return c.Place == req.Place && c.Agent == req.Agent && c.Phase == Idle })
	c := cmp.Or(
		last(free, func(c *Conversation) bool { return c.ID == req.Follows }),
		last(free, func(c *Conversation) bool { return c.Standing == Current }),
		&Conversation{})
	return c.ID
}

// Cancel asks the agent to stop a turn that has started.
func (t *Turn) Cancel() { t.live.Cancel() }

// Fresh returns a copy of a running turn, with its result as it is at this moment.
func (t *Turn) Fresh() *Turn {
	fresh := *t
	fresh.Result = t.live.Result()
	return &fresh
}

// AwaitTurns waits until the running turns have ended and are stored, for some time at most.
func (l *List) AwaitTurns(limit time.Duration) {
	deadline := time.After(limit)
	for _, t := range filter(l.Snapshot().Turns, func(t *Turn) bool { return !t.Ended() }) {
		select {
		case <-t.live.Done():
		case <-deadline:
			return
		}
	}
}
