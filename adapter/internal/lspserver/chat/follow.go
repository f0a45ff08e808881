package chat

import (
	"errors"
	"time"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/lspserver/action"
	"acpbridge/adapter/internal/lspserver/buffers"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/lspserver/document"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/text"
)

const (
	pace      = 50 * time.Millisecond  // the least time between two updates
	pollPause = time.Second            // between two looks at sessions that another bridge may be running
	savePause = 500 * time.Millisecond // the most typing that killing the server can lose
	// openPatience is how long the file is left alone for an editor that is reading it.
	openPatience = 3 * time.Second
)

// follow keeps the document up to date until the server ends.
func (c *Chat) follow() {
	ctx := c.parts.Client.Context()
	// An update may wait for as long as the user types, which is when saving matters.
	c.parts.Client.Go(c.keepSaving)
	var drafted bool
	for {
		changed := c.parts.Turns.Changed()
		drafts := document.Split(c.text()).Prompt() != ""
		c.prepare(drafts && !drafted && c.open() != nil) // It may have been stopped for being idle.
		drafted = drafts
		began := time.Now()
		if isOpen := c.open() != nil; isOpen && !c.parts.Client.EditsOnDemand || !isOpen && c.home.lock.Locked() {
			c.update()
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-c.woken:
		case <-time.After(pollPause):
		}
		time.Sleep(pace - min(pace, time.Since(began)))
	}
}

func (c *Chat) keepSaving() {
	for {
		select {
		case <-c.parts.Client.Context().Done():
			c.leave()
			return
		case <-time.After(savePause):
			c.save()
		}
	}
}

// A refusal is an update that the editor did not take. The same is tried again only at a command.
type refusal struct{ before, after, reason string }

// update brings the buffer up to date, or else the file.
func (c *Chat) update() {
	c.drawing.Lock()
	defer c.drawing.Unlock()
	var flushed chan struct{}
	if c.locked(func() { flushed, c.flushed = c.flushed, nil }); flushed != nil {
		defer close(flushed)
		c.refused = refusal{}
	}
	b := c.open()
	if b == nil {
		if err := c.write(); err != nil {
			c.parts.Client.Log.Warn("cannot write the conversation", "error", err)
		}
		return
	}
	switch current, next := b.Content.Text, c.revise(b.Content.Text); {
	case next.text == current:
		c.locked(func() { c.sheet.commit(next) })
	case flushed == nil && c.mustWait(current), c.refused.before == current && c.refused.after == next.text:
	default:
		c.edit(b.ID, current, next)
	}
}

// edit takes a revision of a text into the buffer, or a newer one if the user types meanwhile. The caller holds c.drawing.
func (c *Chat) edit(id buffers.ID, from string, next revision) {
	var putOff bool
	edited := c.parts.Buffers.Rewrite(c.parts.Client.Context(), id, func(current string) (string, []text.Edit) {
		if current != from {
			if putOff = c.mustWait(current); putOff {
				return current, nil
			}
			from, next = current, c.revise(current)
		}
		putOff = false
		return next.text, document.Edits(current, next.text, c.parts.Client.Encoding)
	})
	switch {
	case putOff, buffers.WillPass(edited):
	case edited.State == change.Held:
		if edited.Reason != c.refused.reason {
			c.parts.Client.Tell(client.Warning, "acp: conversation not updated: "+edited.Reason)
		}
		c.refused = refusal{from, next.text, edited.Reason}
	default:
		c.refused = refusal{}
		c.locked(func() {
			if c.sheet.commit(next); edited.State == change.Unconfirmed {
				c.sheet.remember(next.before) // If it never lands, the user has not deleted it.
			}
		})
	}
}

func (c *Chat) revise(current string) revision {
	drawn := c.draw()
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sheet.revise(current, drawn)
}

// mustWait reports whether the user may have a completion open in an editor that an edit would then corrupt.
func (c *Chat) mustWait(current string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.parts.Client.MenusBreak && !c.sheet.waits() && document.Split(current).Prompt() != ""
}

// write updates the file of a document that is in no buffer. The caller holds c.drawing.
func (c *Chat) write() error {
	next := c.revise(c.text())
	file := c.home.file()
	c.mu.Lock() // Meanwhile didOpen waits, so that the file and the sheet agree for it.
	defer c.mu.Unlock()
	if time.Since(c.shownAt) < openPatience || c.parts.Buffers.Snapshot(c.buffer) != nil {
		return nil
	}
	if next.text != file {
		if err := replaceFile(c.Path, []byte(next.text)); err != nil {
			return err
		}
	}
	c.sheet.commit(next)
	c.sheet.text, c.sheet.file = next.text, digest(next.text)
	return nil
}

// prepare starts the next prompt's agent in the background, if that is wanted.
func (c *Chat) prepare(anyway bool) {
	var start bool
	c.locked(func() {
		if start = c.readiness == wanted || anyway && c.readiness == asItIs; start {
			c.readiness = starting
		}
	})
	if !start {
		return
	}
	c.parts.Client.Go(func() {
		err := c.startAgent()
		c.change(func() {
			if c.readiness == starting {
				c.readiness = asItIs
			}
			if c.problem = ""; err != nil && !errors.Is(err, session.ErrBusy) && !errors.Is(err, session.ErrFull) {
				c.problem = err.Error()
			}
		})
	})
}

// startAgent returns once the next prompt's agent can take it.
func (c *Chat) startAgent() error {
	ctx := c.parts.Client.Context()
	c.starting.Lock()
	await, err := c.parts.Pool.Prepare(ctx, c.sessionRequest(c.standing()))
	c.starting.Unlock()
	if err != nil {
		return err
	}
	return await(ctx)
}

// sessionRequest says which session the next prompt goes to, as the pool needs to know it.
func (c *Chat) sessionRequest(now standing) session.Request {
	req := now.request(action.Task{Place: c.Place, Action: config.Action{Result: config.ResultEdit}}).Request
	req.Dir, req.File, req.Editor = c.Place.Dir, c.Place.File, c.parts.Buffers.View(c.Place.Dir)
	if req.Session != "" {
		req.Dir = "" // It may have been begun in a subdirectory.
	}
	return req
}
