package action

import (
	"strconv"

	"go.lsp.dev/protocol"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/lspserver/conversation"
	"acpbridge/adapter/internal/lspserver/document"
	"acpbridge/adapter/internal/lspserver/markup"
)

// A Button is a command on a line of the conversation document.
type Button struct {
	Line    int
	Command protocol.Command
}

// maxButtonTitle keeps a row of answers on the screen. The document has each in full.
const maxButtonTitle = 40

// Buttons lists what can be done in the conversation document. They come from the state of the
// conversations, and the text only says where each stands.
func Buttons(s *Situation) (buttons []Button) {
	o := s.Outline
	add := func(line int, title, command string, args Args) {
		if line >= 0 {
			buttons = append(buttons, Button{line, protocol.Command{Title: title, Command: command, Arguments: []protocol.LSPAny{client.Encode(args)}}})
		}
	}
	add(o.Heading, "Send", CommandSend, &Target{URI: s.URI})
	if s.Project.InstalledAgent() == "" {
		add(o.Heading, "Try the demo", CommandUse, &UseArgs{Agent: config.Demo})
	}
	for _, t := range s.Asking() {
		if !s.Scope.Has(t) {
			continue
		}
		q, target := t.Result.Question, Target{Turn: t.Number}
		line, plain := o.Question(t.Agent, t.Session, q.ID), &AnswerArgs{Target: target, Request: q.ID}
		add(line, "Reject", CommandReject, plain)
		for _, option := range q.Options {
			add(line, markup.OneLine(option.Name, maxButtonTitle), CommandAllow, &AnswerArgs{Target: target, Request: q.ID, Option: option.ID})
		}
		if len(q.Options) == 0 {
			add(line, "Allow", CommandAllow, plain)
		}
		if q.Grant != "" {
			add(line, "Allow for this session", CommandAllow, &AnswerArgs{Target: target, Request: q.ID, SessionOrTrue: true})
		}
	}
	if s.LastConversation(func(c *conversation.Conversation) bool { return s.Scope.Has(c.Last) && c.Phase == conversation.Running }) != nil {
		add(o.Heading, "Stop", CommandStop, &Target{URI: s.URI})
	}
	for _, c := range s.Conversations {
		if target := (Target{Session: c.ID}); s.Scope.Has(c.Last) && c.AwaitsDecision() {
			add(o.Held(c.ID), "Show changes", CommandShow, &ShowArgs{Target: target, What: ShowChanges})
			add(o.Held(c.ID), "Apply", CommandApply, &target)
			add(o.Held(c.ID), "Discard", CommandDiscard, &target)
		}
	}
	for _, changes := range o.Changes {
		add(changes.First, "Review", CommandShow, reviewOf(changes))
	}
	return buttons
}

func reviewOf(changes document.Changes) Args {
	return &ShowArgs{Target: Target{Session: changes.Session}, What: ShowChanges, SessionTurn: changes.Turn}
}

// inDocument is what only the conversation document offers.
func inDocument(s *Situation) (m menu) {
	if s.Outline == nil {
		return nil
	}
	var nearest *document.Changes
	for _, changes := range s.Outline.Changes {
		if nearest == nil || changes.First <= s.At.Start.Line {
			nearest = &changes
		}
	}
	m.add(QuickFix, "", "Send", CommandSend, &Target{URI: s.URI})
	if s.Lags {
		m.add(QuickFix, "", "Refresh", CommandChat, &Target{URI: s.URI})
	}
	if nearest != nil {
		m.add(Rewrite, "", "Review the changes of turn "+strconv.Itoa(nearest.Turn), CommandShow, reviewOf(*nearest))
	}
	m.add(Rewrite, "", "New conversation", CommandNew, &Target{URI: s.URI})
	return m
}

// toDocument leads from a file to the conversation.
func toDocument(s *Situation) (m menu) {
	switch {
	case !s.InFile, s.At.Empty() && !s.ByHand:
	case s.At.Empty():
		m.add(Rewrite, s.Project.Agent, "Open the conversation", CommandChat, &Target{URI: s.URI})
	default:
		m.add(Rewrite, s.Project.Agent, "Ask about this", CommandChat, &Target{URI: s.URI, Range: &s.At.Range})
	}
	return m
}
