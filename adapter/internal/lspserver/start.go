package lspserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/text"
)

var errNoFile = errors.New("open a file first")

// ask starts a turn on the user's own words.
func (s *server) ask(_ context.Context, args arguments) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	t, project, err := s.taskAt(args)
	if err != nil {
		return err
	}
	t.Agent, t.Prompt = project.mentioned(strings.TrimSpace(cmp.Or(args.Prompt, args.words)))
	if t.Prompt == "" {
		return errors.New(`say what to do: acp.ask "add a timeout"`)
	}
	t.Title, t.Result = oneLine(t.Prompt, 30), config.ResultEdit
	s.start(t, cmp.Or(args.Agent, t.Agent), project, nil)
	return nil
}

// act starts a turn on a named action.
func (s *server) act(_ context.Context, args arguments) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	t, project, err := s.taskAt(args)
	if err != nil {
		return err
	}
	if t.buffer == nil {
		return errNoFile
	}
	var tidy func(string) string
	name := cmp.Or(args.Action, args.words, actionComment)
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
		action, t.at = project.commentAction(comment.Text, comment.Question), t.buffer.doc.Span(comment.First, comment.Last)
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

// taskAt returns a task that has no action yet, at the place that args name or else where the user last was.
func (s *server) taskAt(args arguments) (*task, *project, error) {
	at := s.cursor
	if args.URI != "" {
		if at.document = (documentRef{args.URI}).id(); s.buffers[at.document] == nil {
			return nil, nil, errors.New("this file is not attached; open it again")
		}
	}
	t := &task{buffer: s.buffers[at.document], pointed: at.document == s.cursor.document && at.Range != text.Range{}}
	switch {
	case t.buffer != nil && s.isShown(t.buffer) && len(s.runs) > 0:
		// What is asked from an answer is a follow-up to it.
		at = s.runs[len(s.runs)-1].asked
		t.buffer, t.pointed = s.buffers[at.document], true
	case args.Range != nil:
		at.Range, t.pointed = *args.Range, true
	case !t.pointed:
		at.Range = text.Range{}
	default:
		at.End = at.Start // a selection that we saw earlier may be long gone
	}
	if t.place = s.placeOf(t.buffer); t.place == (place{}) {
		return nil, nil, errNoFile
	}
	if t.buffer != nil {
		t.at = t.buffer.doc.Clamp(at.Range)
		t.problems = s.problemsAt(t.buffer, t.at, args.Diagnostics)
		s.cursor = spot{t.buffer.id, t.at}
	}
	return t, s.projectAt(t.place, 0), nil
}

// start begins a turn: in the conversation that it follows up, or beside it if that one is busy.
// A turn that cannot start is reported as one that failed, so that the whole error can be shown.
func (s *server) start(t *task, agent string, project *project, tidy func(string) string) {
	s.count++
	r := &run{number: s.count, agent: cmp.Or(agent, s.agentFor(project)), title: t.Title, action: t.Action}
	req := s.requestFor(t, r.agent, project)
	req.Tidy = tidy
	if t.buffer != nil {
		r.asked, r.file, r.text, r.problems = spot{t.buffer.id, t.at}, t.fileName(), req.Focus.Text, t.problems
	}

	var err error
	c := latest(s.conversations, func(c *conversation) bool { return c.place == t.place && c.agent == r.agent && !c.retired && !c.busy() })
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
		s.finish(r, session.Result{Agent: r.agent, Status: session.Failed, Error: err.Error()})
		return
	}
	r.conversation, r.result = c, r.turn.Result()
	r.result.Status, r.result.Question = session.Running, nil // until watch says otherwise
	c.id, c.last = r.result.Session, r
	s.touch(c)
	s.publish()
	if !s.workers.start(func() { s.watch(r) }) {
		r.turn.Cancel()
	}
}

func (s *server) startIn(c *conversation, req session.Request) (turn *session.Turn, err error) {
	req.Session, req.Editor, c.renames = c.id, editor{s: s, conversation: c}, nil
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
