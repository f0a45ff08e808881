package lspserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/text"
)

var (
	errNoFile    = errors.New("open a file first")
	errWhichFile = errors.New("which file? Use a code action, or pass the place")
)

// maxTitle is how many columns of a prompt name its turn.
const maxTitle = 30

// ask starts a turn on the user's own words.
func (s *server) ask(_ context.Context, args arguments) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	t, project, err := s.taskAt(args)
	if err != nil {
		return err
	}
	if t.Agent, t.Prompt, err = project.mentioned(strings.TrimSpace(cmp.Or(args.Prompt, args.words))); err != nil {
		return err
	}
	if t.Prompt == "" {
		return errors.New(`say what to do: acp.ask "add a timeout"`)
	}
	t.Title, t.Result = oneLine(t.Prompt, maxTitle), config.ResultEdit
	s.start(t, cmp.Or(args.Agent, t.Agent), project, nil)
	return nil
}

// act starts a turn on a named action.
func (s *server) act(_ context.Context, args arguments) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := cmp.Or(args.Action, args.words, actionComment)
	// These two need something at the place, so the user's last known place cannot be a wrong guess unnoticed.
	if files := s.openFiles(); (name == actionComment || name == actionFix) && args.Range == nil && args.Line == 0 &&
		len(files) == 1 && files[0].id == s.cursor.document {
		args.Range = &text.Range{Start: s.cursor.Start, End: s.cursor.Start}
	}
	t, project, err := s.taskAt(args)
	switch {
	case err != nil:
		return err
	case t.buffer == nil && len(s.openFiles()) > 1:
		return errWhichFile
	case t.buffer == nil:
		return errNoFile
	}
	var tidy func(string) string
	action, known := project.action(name)
	switch {
	case name == actionComment:
		comment, found := commentAt(t.buffer, t.at)
		if !found {
			return errors.New("there is no AI: comment here")
		}
		if s.isFollowing(t.buffer, comment) {
			return errors.New("an agent is already working on this comment")
		}
		if action, err = project.commentAction(comment.Text, comment.Question); err != nil {
			return err
		}
		t.at = t.buffer.doc.Span(comment.First, comment.Last)
		if original := t.buffer.doc.Text(); !comment.Question {
			tidy = func(result string) string { return comment.Remove(original, result) }
		}
	case !known:
		return fmt.Errorf("no action %q; try %s", name, strings.Join(actionNames(project), ", "))
	case action.Name == actionFix && len(t.problems) == 0:
		return errors.New("there is no problem here to fix")
	}
	t.Action = action
	s.start(t, cmp.Or(args.Agent, t.Agent), project, tidy)
	return nil
}

func actionNames(p *project) []string {
	var names []string
	for _, a := range p.actions() {
		names = append(names, a.Name)
	}
	return append(names, actionFix, actionComment)
}

// taskAt returns a task that has no action yet, at the place that args name.
// If they name none, the task is about the only open file, or else about no file.
func (s *server) taskAt(args arguments) (t *task, _ *project, err error) {
	document := s.documentOf(args)
	t = &task{buffer: s.buffers[documentRef{document}.id()]}
	sc := s.scopeAt(document)
	switch files := s.openFiles(); {
	case sc.page != nil: // what is asked from a page is a follow-up to it
		asked := sc.page.run.asked
		t.buffer, t.follows = s.buffers[asked.document], sc.conversation
		args.Range, args.Diagnostics = &asked.Range, nil
	case sc.oldPage:
		return nil, nil, errors.New("this page is out of date; ask from a file")
	case document != "" && t.buffer == nil:
		return nil, nil, errors.New("this file is not attached; open it again")
	case document == "" && len(files) == 1:
		t.buffer, sc.place = files[0], s.placeOf(files[0])
	case document == "":
		if sc.place, err = s.onlyProject(); err != nil {
			return nil, nil, err
		}
	}
	if t.place = sc.place; t.buffer != nil {
		t.at, t.pointed = args.rangeIn(t.buffer.doc)
		t.problems = s.problemsAt(t.buffer, t.at, args.Diagnostics)
		s.cursor = spot{t.buffer.id, t.at}
	}
	return t, s.projectAt(t.place, 0), nil
}

// rangeIn returns the range that the arguments point at, if they do.
func (a arguments) rangeIn(doc *text.Document) (_ text.Range, pointed bool) {
	switch {
	case a.Range != nil:
		return doc.Clamp(*a.Range), true
	case a.Line < 1:
		return text.Range{}, false
	case a.LastLine > a.Line:
		return doc.Clamp(text.Range{Start: text.Position{Line: a.Line - 1}, End: text.Position{Line: a.LastLine}}), true
	}
	start := text.Position{Line: a.Line - 1}
	return doc.Clamp(text.Range{Start: start, End: start}), true
}

// start begins a turn: in the conversation that it follows up, or beside it if that one is busy.
// A turn that cannot start is reported as one that failed, so that the whole error can be shown.
func (s *server) start(t *task, agent string, project *project, tidy func(string) string) {
	if t.follows != nil {
		agent = cmp.Or(agent, t.follows.agent)
	}
	s.count++
	r := &run{number: s.count, place: t.place, agent: cmp.Or(agent, s.agentFor(project)), title: t.Title, action: t.Action}
	req := s.requestFor(t, r.agent, project)
	req.Tidy = tidy
	if t.buffer != nil {
		r.asked, r.file, r.text, r.problems = spot{t.buffer.id, t.at}, t.fileName(), req.Focus.Text, t.problems
	}

	var err error
	c := latest(s.conversations, func(c *conversation) bool { return c.place == t.place && c.agent == r.agent && !c.retired && !c.busy() })
	if t.follows != nil && t.follows.agent == r.agent && !t.follows.busy() {
		c = t.follows
	}
	if c != nil {
		r.turn, err = s.startIn(c, req)
	}
	// Another process may have the session, or have deleted it.
	if c == nil || errors.Is(err, session.ErrBusy) || errors.Is(err, session.ErrUnknownSession) {
		c = &conversation{agent: r.agent, place: t.place}
		r.turn, err = s.startIn(c, req)
	}
	s.remember(r)
	if err != nil {
		s.finish(r, turn.Result{Agent: r.agent, Status: turn.Failed, Error: err.Error()})
		return
	}
	r.conversation, r.result = c, r.turn.Result()
	r.result.Status, r.result.Question = turn.Running, nil // until watch says otherwise
	c.id, c.last, c.restored = r.result.Session, r, false
	s.touch(c)
	s.publish()
	if !s.workers.start(func() { s.watch(r) }) {
		r.turn.Cancel()
	}
}

func (s *server) startIn(c *conversation, req session.Request) (turn *turn.Turn, err error) {
	req.Session, req.Editor, c.renames = c.id, view{s: s, conversation: c}, nil
	s.unlocked(func() { turn, err = s.opts.Pool.Start(req) })
	return turn, err
}

func (s *server) requestFor(t *task, agent string, project *project) session.Request {
	req := session.Request{
		Agent: agent, Dir: t.place.dir, File: t.place.file, Title: t.Prompt, Prompt: t.prompt(),
		ReadOnly: t.Result != config.ResultEdit, Attended: true,
	}
	if t.buffer != nil {
		req.Focus = new(t.buffer.snapshot())
		if req.Prompt != t.Prompt {
			req.Files = []string{t.buffer.path}
		}
		if t.Name != "" && t.Name != actionComment {
			req.Title = t.Title + " in " + t.fileName()
		}
	}
	if agent == cmp.Or(s.settings.agent, project.defaultAgent) {
		req.Model = s.settings.model // the name of a model means nothing to another agent
	}
	if !req.ReadOnly && (t.Project || s.settings.propose || project.config.Editor.Edits == config.EditsPropose) {
		req.Edits = session.EditsPropose
	}
	return req
}
