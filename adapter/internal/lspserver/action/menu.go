package action

import (
	"cmp"
	"slices"

	"go.lsp.dev/protocol"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/lspserver/buffers"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/lspserver/conversation"
	"acpbridge/adapter/internal/lspserver/document"
	"acpbridge/adapter/internal/lspserver/instruction"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/lspserver/project"
)

// The only kinds that are offered. VS Code runs the source.* kinds on save.
const (
	QuickFix = protocol.CodeActionKindQuickFix
	Rewrite  = protocol.CodeActionKindRefactorRewrite
)

// A Situation is all that a menu depends on.
type Situation struct {
	conversation.State
	Scope   conversation.Scope
	Project *project.Project
	ByHand  bool // the user asked; VS Code also asks at each cursor move

	URI     string
	At      buffers.Location
	InFile  bool // the document is open, and is no page
	OnPage  bool
	OldPage bool              // that another server showed
	Outline *document.Outline // set in the conversation document
	Lags    bool              // the editor takes edits only in a command, so that document may be behind

	Comment      *instruction.Instruction
	CommentLines buffers.Location
	Problems     Problems

	Review Review

	PutBack        *protocol.WorkspaceEdit // makes an edit again that a completion removed
	PutBackMarkers bool
}

// Menu lists what can be done. What is most urgent comes first, but never an action that says yes: Enter picks the first.
func Menu(s *Situation) []protocol.CodeAction {
	needsUser := len(s.Asking()) > 0 || s.Holds() || s.Review.onHunk() || len(blocked(s)) > 0
	offered := tasks(s)
	if !s.ByHand && !needsUser && len(offered) == 0 {
		return putBack(s)
	}
	return slices.Concat(answers(s), putBack(s), inDocument(s), controls(s), blocked(s),
		decisions(s, true), offered, decisions(s, false), toDocument(s), history(s), afterTurn(s))
}

type menu []protocol.CodeAction

func (m *menu) add(kind protocol.CodeActionKind, agent, text, command string, args Args) {
	title := markup.Label(agent) + ": " + text
	*m = append(*m, protocol.CodeAction{
		Title: title, Kind: &kind,
		Command: protocol.Command{Title: title, Command: command, Arguments: []protocol.LSPAny{client.Encode(args)}},
	})
}

// answers are to the questions that wait.
func answers(s *Situation) (m menu) {
	for _, t := range s.Asking() {
		q := t.Result.Question
		target, title := Target{Turn: t.Number}, markup.OneLine(q.Title, markup.MaxLine)
		plain := &AnswerArgs{Target: target, Request: q.ID}
		m.add(QuickFix, t.Agent, "Reject: "+title, CommandReject, plain)
		if conversation.NeedsPage(q) {
			m.add(QuickFix, t.Agent, "Show question", CommandShow, &ShowArgs{Target: target, What: ShowQuestion})
		}
		for _, o := range q.Options {
			m.add(QuickFix, t.Agent, "Answer: "+markup.OneLine(o.Label(), markup.MaxLine), CommandAllow, &AnswerArgs{Target: target, Request: q.ID, Option: o.ID})
		}
		if len(q.Options) == 0 {
			m.add(QuickFix, t.Agent, "Allow: "+title, CommandAllow, plain)
		}
		if q.Grant != "" {
			m.add(QuickFix, t.Agent, "Allow for this session: "+title, CommandAllow, &AnswerArgs{Target: target, Request: q.ID, SessionOrTrue: true})
		}
	}
	return m
}

func putBack(s *Situation) menu {
	if s.PutBack == nil {
		return nil
	}
	title := "acp: Put back the removed edit"
	if s.PutBackMarkers {
		title += ", with conflict markers"
	}
	return menu{{Title: title, Kind: new(QuickFix), Edit: s.PutBack}}
}

// controls act on running turns and on held changes: on a page, only on those of its conversation.
// Their titles name the turn, unless it is the only one and was asked in this document, and its project if that is another.
func controls(s *Situation) (m menu) {
	active := slices.DeleteFunc(slices.Clone(s.Conversations), func(c *conversation.Conversation) bool {
		return c.Phase != conversation.Running && !c.AwaitsDecision() || s.OnPage && !s.Scope.Has(c.Last)
	})
	for _, c := range slices.Backward(active) {
		t := c.Editor
		if c.Phase == conversation.Running {
			t = c.Last
		}
		var which string
		switch {
		case !s.Scope.Has(t):
			which = " (" + t.String() + ", in " + c.Place.Name() + ")"
		case len(active) > 1 || c.Standing == conversation.Restored || t.FileName != "" && t.Asked.Document != s.At.Document:
			which = " (" + t.String() + ")"
		}
		target := Target{Session: c.ID}
		if c.Phase == conversation.Running {
			m.add(QuickFix, c.Agent, "Stop"+which, CommandStop, &target)
			if s.Outline == nil {
				m.add(QuickFix, c.Agent, "Show progress"+which, CommandShow, &ShowArgs{Target: target, What: ShowProgress})
			}
			continue
		}
		m.add(QuickFix, c.Agent, "Show changes"+which, CommandShow, &ShowArgs{Target: target, What: ShowChanges})
		if s.OldPage {
			continue
		}
		if s.OnPage {
			target.URI = s.URI
		}
		m.add(QuickFix, c.Agent, "Apply changes"+which, CommandApply, &target)
		switch next := c.Held.Next(); {
		case next == change.Resolve:
			m.add(QuickFix, c.Agent, "Apply with conflict markers"+which, CommandApply, &ApplyArgs{Target: target, Markers: true})
		case next == change.ResolveGit && len(c.Held.Changes) > 0:
			m.add(QuickFix, c.Agent, "Apply the files alone, with conflict markers"+which, CommandApply, &ApplyArgs{Target: target, Markers: true})
		}
		if branch := c.Branch(); branch != "" {
			m.add(QuickFix, c.Agent, "Take the commits as the branch "+branch+which, CommandApply, &ApplyArgs{Target: target, Branch: branch})
		}
		m.add(QuickFix, c.Agent, "Discard changes"+which, CommandDiscard, &target)
	}
	return m
}

// tasks start a turn.
func tasks(s *Situation) (m menu) {
	if !s.InFile {
		return nil
	}
	offer := func(kind protocol.CodeActionKind, a config.Action) {
		args := &RunArgs{Target: Target{URI: s.URI, Range: &s.At.Range, Diagnostics: s.Problems}, Action: a.Name}
		m.add(kind, cmp.Or(a.Agent, s.Project.Agent), a.Title, CommandAction, args)
	}
	// A second turn on a comment could only conflict with the first.
	if s.Comment != nil && !s.IsRunning(Comment, s.CommentLines) {
		a, _ := OfComment(s.Project, *s.Comment)
		offer(QuickFix, a)
	}
	if len(s.Problems) > 0 {
		a, _ := Named(s.Project, Fix)
		offer(QuickFix, a)
	}
	if s.At.Empty() && (!s.ByHand || s.Review.onHunk()) {
		return m
	}
	for _, a := range all(s.Project) {
		if a.Name != Fix && a.Name != Comment {
			offer(Rewrite, a)
		}
	}
	return m
}

// afterTurn acts on the turns of the scope that have ended.
func afterTurn(s *Situation) (m menu) {
	t := cmp.Or(s.AnsweredAt(s.At), s.LastTurn(func(t *conversation.Turn) bool { return t.Ended() && s.Scope.Has(t) }))
	if t == nil {
		return nil
	}
	if s.Outline == nil {
		m.add(Rewrite, t.Agent, "Show answer", CommandShow, &ShowArgs{Target: Target{Turn: t.Number}, What: ShowAnswer})
	}
	if c, err := s.LastApplier(s.Scope); err == nil && c.Phase == conversation.Idle {
		m.add(Rewrite, c.Agent, "Undo last turn ("+c.Applied.String()+")", CommandUndo, &Target{Session: c.ID, Turn: c.Applied.Turn})
	}
	return m
}
