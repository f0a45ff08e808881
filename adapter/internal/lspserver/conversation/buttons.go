package conversation

import (
	"errors"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/session/turn"
)

// This file has the buttons of messages. Each names its turn or session, since a message can be old.

type arguments = map[string]any

func button(title, command string, args arguments) client.Button {
	return client.Button{Title: title, Command: command, Arguments: []any{args}}
}

func (t *Turn) showButton(title, what string) client.Button {
	return button(title, "acp.show", arguments{"what": what, "turn": t.Number})
}

// buttons go with the message of how the turn ended.
func (t *Turn) buttons() []client.Button {
	switch err := t.Result.Err; {
	case errors.Is(err, config.ErrNoAgent), errors.Is(err, config.ErrNotInstalled):
		return []client.Button{button("Try the Demo", "acp.use", arguments{"agent": config.Demo})}
	case t.inDocument:
	case t.HasWords():
		return []client.Button{t.showButton("Show Answer", "answer")}
	case t.Result.Status == turn.Failed:
		return []client.Button{t.showButton("Show Details", "answer")}
	}
	return nil
}

// buttons lead to the changes of the conversation's last turn. It may be nil.
func (c *Conversation) buttons() []client.Button {
	switch {
	case c == nil:
	case c.AwaitsDecision():
		return heldButtons(c.ID)
	case c.Applied != nil && c.Applied.Turn == c.Last.Number:
		return heldButtons(c.ID)[:1]
	}
	return nil
}

func heldButtons(session string) []client.Button {
	return []client.Button{
		button("Show Changes", "acp.show", arguments{"what": "changes", "session": session}),
		button("Apply", "acp.apply", arguments{"session": session}),
	}
}
