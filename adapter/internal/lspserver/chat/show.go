package chat

import (
	"cmp"
	"fmt"
	"time"

	"acpbridge/adapter/internal/lspserver/conversation"
	"acpbridge/adapter/internal/lspserver/document"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/text"
)

// showPatience is how long the cursor's place is waited for. A document that opens late takes the user's keystrokes.
const showPatience = 300 * time.Millisecond

// Show has the editor open the document, with the cursor in the draft. That gets the quote, if there is one.
func (c *Chat) Show(quote string) error {
	c.locked(func() {
		if c.readiness = wanted; quote != "" {
			c.sheet.additions = append(c.sheet.additions, quote)
		}
	})
	return c.show(func(o document.Outline) int { return o.Heading })
}

// ShowTurn has the editor open the document at a turn's question, or at its answer if it has ended.
// The next prompt then follows that answer up. If the user has deleted it, the history comes back.
func (c *Chat) ShowTurn(t *conversation.Turn) error {
	lineIn := func(o document.Outline) int {
		switch q := t.Result.Question; {
		case q != nil:
			return o.Question(t.Agent, t.Session, q.ID)
		case t.Ended():
			return o.Answer(t.Agent, t.Result.Turn)
		}
		return o.Heading
	}
	if t.Session == "" {
		return c.show(lineIn)
	}
	isShown := c.standing().shows(t.Session)
	_, outline := c.outline()
	c.locked(func() {
		if !isShown {
			c.sessions = append([]session.Summary{{ID: t.Session, Agent: t.Agent}}, c.sessions...)
		}
		if t.Ended() {
			c.followed = t.Session
		}
		// A question must be read whole.
		c.sheet.restores = c.sheet.restores || t.Result.Question != nil || t.Ended() && lineIn(outline) == outline.Heading
	})
	return c.show(lineIn)
}

func (c *Chat) outline() (*text.Document, document.Outline) {
	doc := text.NewDocument(c.text(), c.parts.Client.Encoding)
	return doc, document.OutlineOf(doc)
}

// show opens the document at a line. That of the heading stands for the end of the draft.
func (c *Chat) show(lineIn func(document.Outline) int) error {
	flushed, err := c.flush()
	if err != nil {
		return err
	}
	select {
	case <-flushed:
	case <-time.After(showPatience):
	}
	c.save() // The next server finds the project by it.
	c.locked(func() { c.shownAt = time.Now() })
	doc, outline := c.outline()
	at := text.Position{Line: lineIn(outline)}
	if at.Line == outline.Heading {
		last := max(doc.LineCount()-2, outline.Heading+1)
		if doc.Line(last+1) != "" {
			last++
		}
		at = doc.Span(last, last).End
	}
	c.parts.Client.ShowFileAt(c.Path, at)
	return nil
}

// Flush makes the changes that a command has led to without waiting for a pause, and before it
// returns where the editor could not get them later.
func (c *Chat) Flush() error {
	_, err := c.flush()
	return err
}

// flush returns a channel that is closed once the changes are made, or refused.
func (c *Chat) flush() (<-chan struct{}, error) {
	defer c.wake()
	flushed := make(chan struct{})
	if b := c.open(); b != nil {
		c.locked(func() {
			c.flushed = cmp.Or(c.flushed, flushed)
			flushed = c.flushed
		})
		if c.parts.Buffers.StopTyping(b.ID); c.parts.Client.EditsOnDemand {
			c.update()
		}
		return flushed, nil
	}
	c.drawing.Lock()
	defer c.drawing.Unlock()
	c.locked(func() { c.shownAt = time.Time{} })
	if err := c.write(); err != nil {
		return nil, fmt.Errorf("cannot write the conversation: %w", err)
	}
	close(flushed)
	return flushed, nil
}
