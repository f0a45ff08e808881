package chat

import (
	"fmt"
	"time"

	"acpbridge/adapter/internal/lspserver/conversation"
	"acpbridge/adapter/internal/lspserver/document"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/text"
)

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
// The next prompt then follows that answer up.
func (c *Chat) ShowTurn(t *conversation.Turn) error {
	if t.Session != "" && !c.standing().shows(t.Session) {
		c.locked(func() { c.sessions = append([]session.Summary{{ID: t.Session, Agent: t.Agent}}, c.sessions...) })
	}
	if t.Ended() && t.Session != "" {
		c.locked(func() { c.followed = t.Session })
	}
	return c.show(func(o document.Outline) int {
		switch q := t.Result.Question; {
		case q != nil:
			return o.Question(t.Agent, q.ID)
		case t.Ended():
			return o.Answer(t.Agent, t.Result.Turn)
		}
		return o.Heading
	})
}

// show opens the document at a line. That of the heading stands for the end of the draft.
func (c *Chat) show(lineIn func(document.Outline) int) error {
	if err := c.Flush(); err != nil {
		return err
	}
	c.save() // The next server finds the project by it.
	c.locked(func() { c.shownAt = time.Now() })
	doc := text.NewDocument(c.text(), c.parts.Client.Encoding)
	outline := document.OutlineOf(doc)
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
	defer c.wake()
	if b := c.open(); b != nil {
		if c.parts.Buffers.StopTyping(b.ID); c.parts.Client.EditsOnDemand {
			c.update(attempt{})
		}
		return nil
	}
	c.drawing.Lock()
	defer c.drawing.Unlock()
	c.locked(func() { c.shownAt = time.Time{} })
	if err := c.write(); err != nil {
		return fmt.Errorf("cannot write the conversation: %w", err)
	}
	return nil
}
