package session

import (
	"cmp"
	"errors"

	"acpbridge/adapter/internal/session/events"
	"acpbridge/adapter/internal/session/store"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/workspace"
)

// status says where a stored session stands, whichever bridge runs it.
func (p *Pool) status(rec *store.Record) turn.Status {
	switch turns, interval := p.unended(rec.ID), p.live.sequence(rec.ID).Interval(); {
	case len(turns) > 0:
		return turns[0].Result().Status
	case interval != nil && interval.Result().Question != nil:
		return turn.NeedsInput
	case p.ended(rec):
		return turn.Status(rec.Last.Status)
	case p.store.Lease(rec.ID).Taken():
		return turn.Running
	}
	return turn.Failed
}

// unended returns the session's running turn, if it has one here, and then those that are queued.
func (p *Pool) unended(id string) []*turn.Recorder {
	queued := p.queue.of(id) // first, since a turn leaves the queue only once it runs
	if r := p.live.run(id); r != nil {
		return append([]*turn.Recorder{r.turn}, queued...)
	}
	return queued
}

// ended reports whether the record has the end of the session's last turn.
func (p *Pool) ended(rec *store.Record) bool {
	return !p.store.Unfinished(rec) && turn.Status(rec.Last.Status).Ended()
}

// load returns the record of a session that lies within the roots.
func (p *Pool) load(id string) (*store.Record, error) {
	if err := p.store.Find(id); err != nil {
		return nil, err
	}
	rec, err := p.store.Load(id)
	if err != nil {
		return nil, err
	}
	return rec, checkRoots(p.opts.Config, rec.Dir, rec.File)
}

// loadEnded returns the record of a session in which no turn runs. It takes the lease only to migrate
// it, or if work was left unfinished, to tell a live bridge's from a dead one's, which it recovers.
func (p *Pool) loadEnded(id string) (*store.Record, error) {
	<-p.collected
	rec, err := p.load(id)
	if err != nil || p.ended(rec) && !rec.IsFormat1() && !workspace.Interrupted(p.store.Path(id)) {
		return rec, err
	}
	p.recovery <- struct{}{}
	defer func() { <-p.recovery }()
	leaseErr := p.withChanges(p.ctx, id, nil)
	if rec, err = p.load(id); err == nil && errors.Is(leaseErr, ErrBusy) && p.ended(rec) {
		return rec, nil // Somebody is applying its changes.
	}
	return rec, cmp.Or(leaseErr, err)
}

// Turn returns the session's running turn, or else its last one, even from an earlier bridge.
func (p *Pool) Turn(id string) (*turn.Turn, error) {
	if turns := p.unended(id); len(turns) > 0 {
		return turns[0].Turn, nil
	}
	rec, err := p.loadEnded(id)
	if turns := p.unended(id); len(turns) > 0 {
		return turns[0].Turn, nil
	}
	if err != nil {
		return nil, err
	}
	turns := p.live.sequence(id)
	turns.Flush()
	at := turn.Position{Size: rec.Transcribed, Answer: turn.Span(rec.Answer)}
	return turn.Stored(resultOf(rec), p.store.Transcript(id), at, turns.Interval()), nil
}

// Transcript returns at most limit bytes of a session's transcript from offset, cut at a
// character boundary, and the offset of the rest: 0 if there is none.
func (p *Pool) Transcript(id string, offset int64, limit int) (text string, next int64, err error) {
	// Without roots the record is not needed, so the transcript of a damaged session can be read.
	if err = p.store.Find(id); err == nil && len(p.opts.Config.Roots) > 0 {
		_, err = p.load(id)
	}
	if err != nil {
		return "", 0, err
	}
	p.live.sequence(id).Flush()
	return turn.ReadTranscript(p.store.Transcript(id), offset, limit)
}

// Events returns a page of a session's event log from a byte offset on, and the offset to go on
// from. The page is empty only at the end. Turns from format 1 are in the transcript alone.
func (p *Pool) Events(id string, offset int64) (page []events.Event, next int64, err error) {
	if _, err := p.load(id); err != nil {
		return nil, offset, err
	}
	p.live.sequence(id).Flush()
	return events.Read(p.store.Events(id), offset)
}

// TranscriptPath returns the file that has a session's transcript.
func (p *Pool) TranscriptPath(id string) string { return p.store.Transcript(id) }
