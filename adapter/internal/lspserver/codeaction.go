package lspserver

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"acpbridge/adapter/internal/lspserver/instruction"
	"acpbridge/adapter/internal/text"
)

// The only kinds that are offered. VS Code runs the source.* kinds on save.
const (
	quickFix = protocol.CodeActionKindQuickFix
	rewrite  = protocol.CodeActionKindRefactorRewrite
)

// maxCommentSearch is how many lines of a selection are searched for an instruction comment.
const maxCommentSearch = 200

type codeActionParams struct {
	TextDocument documentRef
	Range        text.Range
	Context      struct {
		Diagnostics []problem
		Only        []string
		TriggerKind protocol.CodeActionTriggerKind
	}
}

// A menu collects code actions.
type menu []protocol.CodeAction

func (m *menu) add(kind protocol.CodeActionKind, agent, text, command string, args arguments) {
	title := label(agent) + ": " + text
	*m = append(*m, protocol.CodeAction{
		Title: title, Kind: &kind,
		Command: protocol.Command{Title: title, Command: command, Arguments: []protocol.LSPAny{wireValue(args)}},
	})
}

// codeAction lists what can be done at a range. It starts nothing.
// What is most urgent comes first, but never an action that says yes: Enter picks the first.
func (s *server) codeAction(ctx context.Context, p *codeActionParams) (any, error) {
	id, byHand := p.TextDocument.id(), p.Context.TriggerKind != protocol.CodeActionTriggerKindAutomatic
	s.mu.Lock()
	defer s.mu.Unlock()
	if byHand {
		s.awaitRestored(ctx)
	}
	m := menu{}
	s.offerAnswers(&m)
	needsUser := len(m) > 0 || slices.ContainsFunc(s.conversations, (*conversation).awaitsDecision)

	var tasks menu
	b, here := s.buffers[id], spot{document: id}
	if b != nil {
		here.Range = s.selection(b, p.Range)
		s.cursor = here
		s.offerTakenBack(&m, b)
		s.publish()
		if !s.isShown(b) {
			s.offerTasks(&tasks, b, here.Range, s.problemsAt(b, here.Range, p.Context.Diagnostics), byHand)
		}
	}
	if !byHand && !needsUser && len(tasks) == 0 {
		return m, nil
	}
	sc := s.scopeAt(p.TextDocument.URI)
	s.offerControls(&m, p.TextDocument, sc)
	m = append(m, tasks...)
	s.offerAfterTurn(&m, here, sc)
	if byHand {
		project := s.projectAt(s.placeOf(b), projectTTL)
		for _, other := range project.installed {
			if agent := s.agentFor(project); other != agent {
				m.add(rewrite, agent, "Switch to "+other, "acp.use", arguments{Agent: other})
			}
		}
	}
	return slices.DeleteFunc(m, func(a protocol.CodeAction) bool { return !wanted(*a.Kind, p.Context.Only) }), nil
}

func wanted(kind protocol.CodeActionKind, only []string) bool {
	return len(only) == 0 || slices.ContainsFunc(only, func(o string) bool { return o == "" || strings.HasPrefix(string(kind)+".", o+".") })
}

// selection returns the range that the user has selected, which is empty for a bare cursor.
func (s *server) selection(b *buffer, r text.Range) text.Range {
	r = b.doc.Clamp(r)
	if s.profile.blockCursor && r.End.Line-r.Start.Line <= 1 {
		if under := []rune(b.doc.Slice(r)); len(under) == 1 || string(under) == "\r\n" {
			r.End = r.Start
		}
	}
	return r
}

// problemsAt returns the diagnostics to fix: other servers' as the editor gives them, and our findings.
func (s *server) problemsAt(b *buffer, at text.Range, given []problem) []problem {
	problems := slices.DeleteFunc(given, func(p problem) bool { return p.Source == diagnosticSource || p.Message == "" })
	for _, f := range b.findings {
		if sharesLine(f.at, at) {
			problems = append(problems, problem{Range: f.at, Source: diagnosticSource, Message: f.message})
		}
	}
	return problems[:min(len(problems), maxDiagnostics)]
}

func sharesLine(a, b text.Range) bool {
	aFirst, aLast := a.Lines()
	bFirst, bLast := b.Lines()
	return aFirst <= bLast && bFirst <= aLast
}

func commentAt(b *buffer, at text.Range) (instruction.Instruction, bool) {
	first, last := at.Lines()
	return instruction.Find(b.doc, first, min(last, first+maxCommentSearch))
}

// isFollowing reports whether a turn is running on a comment. A second one could only conflict with it.
func (s *server) isFollowing(b *buffer, comment instruction.Instruction) bool {
	return slices.ContainsFunc(s.runs, func(r *run) bool {
		return !r.ended() && r.action.Name == actionComment && r.asked.document == b.id &&
			sharesLine(r.asked.Range, b.doc.Span(comment.First, comment.Last))
	})
}

// offerTasks adds the actions that start a turn.
func (s *server) offerTasks(m *menu, b *buffer, at text.Range, problems []problem, byHand bool) {
	comment, onComment := commentAt(b, at)
	onComment = onComment && !s.isFollowing(b, comment)
	if !onComment && len(problems) == 0 && at.Empty() && !byHand {
		return
	}
	project := s.projectAt(s.placeOf(b), projectTTL)
	agent := s.agentFor(project)
	on := func(action string) arguments {
		return arguments{Action: action, URI: string(b.uri), Range: &at, Diagnostics: problems}
	}
	if onComment {
		a, _ := project.commentAction(comment.Text, comment.Question)
		m.add(quickFix, cmp.Or(a.Agent, agent), a.Title, "acp.action", on(a.Name))
	}
	if len(problems) > 0 {
		a, _ := project.action(actionFix)
		m.add(quickFix, cmp.Or(a.Agent, agent), a.Title, "acp.action", on(a.Name))
	}
	if at.Empty() && !byHand {
		return
	}
	for _, a := range project.actions() {
		if a.Name != actionFix && a.Name != actionComment {
			m.add(rewrite, cmp.Or(a.Agent, agent), a.Title, "acp.action", on(a.Name))
		}
	}
}

// offerAnswers adds the answers to the questions that wait.
func (s *server) offerAnswers(m *menu) {
	for _, r := range s.asking() {
		q := r.result.Question
		args := arguments{Session: r.result.Session, Request: q.ID}
		m.add(quickFix, r.agent, "Reject: "+oneLine(q.Title, maxQuotedLine), "acp.reject", args)
		m.add(quickFix, r.agent, "Allow: "+oneLine(q.Title, maxQuotedLine), "acp.allow", args)
	}
}

// offerControls adds the actions on running turns and on held changes: on a page, only those of its conversation.
// Their titles name the turn, unless it is the only one and was asked in this document, and its project if that is another.
func (s *server) offerControls(m *menu, here documentRef, sc scope) {
	active := slices.DeleteFunc(slices.Clone(s.conversations), func(c *conversation) bool {
		return !c.running() && !c.awaitsDecision() || sc.page != nil && !sc.has(c)
	})
	for _, c := range slices.Backward(active) {
		r := c.last
		if !c.running() {
			r = c.editor
		}
		var which string
		switch {
		case !sc.has(c):
			which = " (" + r.describe() + ", in " + c.place.name() + ")"
		case len(active) > 1 || c.restored || r.file != "" && r.asked.document != here.id():
			which = " (" + r.describe() + ")"
		}
		args := arguments{Session: c.id}
		if c.running() {
			m.add(quickFix, c.agent, "Stop"+which, "acp.stop", args)
			m.add(quickFix, c.agent, "Show progress"+which, "acp.show", arguments{Session: c.id, What: showProgress})
			continue
		}
		m.add(quickFix, c.agent, "Show changes"+which, "acp.show", arguments{Session: c.id, What: showChanges})
		if sc.oldPage {
			continue
		}
		if sc.page != nil {
			args.URI = here.URI
		}
		m.add(quickFix, c.agent, "Apply changes"+which, "acp.apply", args)
		if c.conflicts() {
			m.add(quickFix, c.agent, "Apply with conflict markers"+which, "acp.apply", arguments{Session: c.id, URI: args.URI, Markers: true})
		}
		m.add(quickFix, c.agent, "Discard changes"+which, "acp.discard", args)
	}
}

// offerAfterTurn adds the actions on the turns of a scope that have ended.
func (s *server) offerAfterTurn(m *menu, here spot, sc scope) {
	r := cmp.Or(s.answeredAt(here), latest(s.runs, func(r *run) bool { return r.ended() && sc.hasRun(r) }))
	if r == nil {
		return
	}
	m.add(rewrite, r.agent, "Show answer", "acp.show", arguments{Turn: r.number, What: showAnswer})
	if c, err := s.lastChanger(sc); err == nil && c.canUndo() {
		m.add(rewrite, c.agent, "Undo last turn ("+c.applied.describe()+")", "acp.undo", arguments{Session: c.id, Turn: c.applied.by.number})
	}
	if c := latest(s.conversations, func(c *conversation) bool { return !c.retired && sc.has(c) }); c != nil {
		m.add(rewrite, c.agent, "New conversation", "acp.new", arguments{Session: c.id})
	}
}

// latest returns the last element that fits, or nil.
func latest[E any](list []*E, fits func(*E) bool) *E {
	for _, e := range slices.Backward(list) {
		if fits(e) {
			return e
		}
	}
	return nil
}
