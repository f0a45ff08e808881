package session

import (
	"time"

	"acpbridge/adapter/internal/session/turn"
)

// A user who goes on with a session in another face need not wait for idle_timeout: the bridge that has its agent is asked to end that now.
const (
	handOverPoll     = 500 * time.Millisecond // between two looks by that bridge
	handOverQuiet    = 2 * time.Second        // for which its agent must have done nothing by itself
	handOverPatience = 10 * time.Second
)

// takeOver starts a follow-up that was refused for another bridge's sake, if that gives the session up.
func (p *Pool) takeOver(req Request, refusal error) (*turn.Turn, error) {
	wish, running := p.store.Wish(req.Session), p.store.ProcessLock(req.Session)
	if p.store.Lease(req.Session).Taken() || wish.Take() != nil {
		return nil, refusal
	}
	defer p.live.unlock(wish)
	for began := time.Now(); running.Taken(); time.Sleep(leasePause) {
		if time.Since(began) > handOverPatience || p.ctx.Err() != nil {
			return nil, refusal
		}
	}
	return p.startStored(req, nil)
}
