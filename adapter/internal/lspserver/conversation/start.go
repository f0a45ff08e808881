package conversation

import (
	"cmp"
	"errors"
	"time"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/lspserver/buffers"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/lspserver/project"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/text"
)

// MaxTitle is how many columns of a prompt name its turn.
const MaxTitle = 30

// A Request asks for a turn. Start fills in the session's part that says where. One that has a Session runs there or not at all.
type Request struct {
	session.Request
	Action     config.Action
	Place      project.Place
	Follows    string // the session of the page that it was asked on
	InDocument bool   // it was written in the conversation document, where the user will see the answer

	Buffer   *buffers.Snapshot // nil if it is about no file
	At       text.Range
	FileName string
	Fixes    []string // the messages of the findings that it is to mend
}

// Start begins a turn in the conversation that it follows up. If that one is running, the request
// steers it or is queued behind it if WhenBusy says so, and else runs beside it in a new one.
// A turn that cannot start is reported as one that failed, so that the whole error can be shown.
// Start returns the turn that has the prompt, or nil.
func (l *List) Start(req Request) *turn.Turn {
	t := &Turn{Agent: req.Agent, Title: req.Action.Title, Action: req.Action, Place: req.Place, FileName: req.FileName, inDocument: req.InDocument}
	var at buffers.Location
	if req.Buffer != nil {
		at = buffers.Location{Document: req.Buffer.ID, Range: req.At}
	}
	t.mark = l.buffers.Mark(at, req.Buffer)
	t.view, t.finished = l.buffers.View(req.Place.Dir), make(chan struct{})
	req.Dir, req.File, req.Editor = req.Place.Dir, req.Place.File, t.view
	var err error
	t.live, err = l.begin(&req)
	if err != nil {
		l.finish(t, &req, turn.Result{Agent: t.Agent, Status: turn.Failed, Err: err, Error: err.Error()})
		l.sendStatus(l.status(t))
		return nil
	}
	if l.Snapshot().LastTurn(func(other *Turn) bool { return other.live == t.live }) != nil {
		l.buffers.Drop(t.mark)
		l.client.Tell(client.Info, markup.Label(t.Agent)+": added to the running turn")
		return t.live
	}
	t.Session, t.Result = t.live.Session(), t.live.Result()
	t.Result.Status, t.Result.Question = turn.Running, nil // until watch says otherwise
	l.observer.TurnBegan(t.Place)
	ahead := l.add(t)
	if ahead != nil {
		l.client.Tell(client.Info, markup.Label(t.Agent)+": queued behind the running turn")
	}
	if !l.client.Go(func() { l.watch(t, &req, ahead) }) {
		t.Cancel()
	}
	return t.live
}

// begin chooses a request's session, and hands the request to the pool.
func (l *List) begin(req *Request) (t *turn.Turn, err error) {
	named := req.Session
	req.Follows = cmp.Or(named, req.Follows)
	continued := l.Snapshot().continued(req)
	req.Session = cmp.Or(named, continued.ID)
	// A session that was begun in a subdirectory goes on there, but would misread an action's names of files.
	if stored, err := l.pool.Summary(req.Session); err == nil && req.Dir != "" && stored.Dir != req.Dir {
		if req.Session == req.Follows {
			req.Dir = stored.Dir
		} else {
			req.Session, continued = "", &Conversation{}
		}
	}
	// The running turn has its own settings, so a prompt that is to have new ones waits for the next.
	if continued.Phase == Running && req.WhenBusy == session.Steer && !l.choiceFor(req.Place, req.Agent).isNew {
		req.Focus, req.Model, req.ByUser = nil, "", req.InDocument
		t, err = l.pool.Start(req.Request)
	} else {
		t, err = l.startChosen(req)
	}
	// Another process may have the session, or have deleted it.
	if req.Session != named && (errors.Is(err, session.ErrBusy) || errors.Is(err, session.ErrUnknownSession)) {
		req.Session, req.Dir = "", req.Place.Dir
		return l.startChosen(req)
	}
	return t, err
}

// add puts a turn that has started into its conversation, and returns the turn that it is queued behind, or nil.
func (l *List) add(t *Turn) (ahead *Turn) {
	l.update(func() {
		c := cmp.Or(l.state.Conversation(t.Session), &Conversation{ID: t.Session, Agent: t.Agent, Place: t.Place, Editor: t})
		if c.Phase == Running {
			ahead = cmp.Or(last(c.Queued, func(*Turn) bool { return true }), c.Last)
			c.Queued = append(c.Queued, t)
		} else {
			c.Last = t
			c.enter(Running)
		}
		if c.Standing == Restored {
			c.Standing = Current
		}
		l.remember(t, c)
	})
	return ahead
}

// continued returns the conversation that a request continues, or an empty one.
func (s State) continued(req *Request) *Conversation {
	waits := req.WhenBusy == session.Steer || req.WhenBusy == session.Queue
	fit := filter(s.Conversations, func(c *Conversation) bool {
		return c.Place == req.Place && c.Agent == req.Agent && (c.Phase == Idle || c.Phase == Running && waits)
	})
	return cmp.Or(
		last(fit, func(c *Conversation) bool { return c.ID == req.Follows }),
		last(fit, func(c *Conversation) bool { return c.Standing == Current }),
		&Conversation{})
}

// Cancel asks the agent to stop a turn that has started.
func (t *Turn) Cancel() { t.live.Cancel() }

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
