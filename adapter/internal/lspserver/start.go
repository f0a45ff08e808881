package lspserver

import (
	"cmp"
	"errors"
	"fmt"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/lspserver/action"
	"acpbridge/adapter/internal/lspserver/buffers"
	"acpbridge/adapter/internal/lspserver/conversation"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/lspserver/project"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/text"
)

// ask starts a turn on the user's own words.
func (s *server) ask(o *origin, args *action.AskArgs) error {
	t, p, err := s.taskAt(o, args.Diagnostics)
	if err != nil {
		return err
	}
	if t.Agent, t.Prompt, err = p.Mentioned(args.Prompt); err != nil {
		return err
	}
	if t.Prompt == "" {
		return errors.New(`say what to do: acp.ask "add a timeout"`)
	}
	// Only what the user types can name a file outside the project. A comment may be anybody's.
	if t.Files, err = p.MentionedFiles(t.Prompt, s.buffers.Has); err != nil {
		return err
	}
	for _, name := range args.Files {
		t.Files = append(t.Files, p.Path(name))
	}
	if o.chat != nil && o.Session == "" {
		var agent string
		agent, o.Session = o.chat.Addressee()
		t.Agent = cmp.Or(t.Agent, agent)
	}
	switch {
	case args.WhenBusy == session.Steer || args.WhenBusy == session.Queue:
		t.WhenBusy = args.WhenBusy
	case args.WhenBusy == "" && o.Session != "": // It is addressed to one conversation.
		t.WhenBusy = session.Steer
	case args.WhenBusy != "" && args.WhenBusy != "beside":
		return fmt.Errorf("whenBusy cannot be %q; use steer, queue or beside", args.WhenBusy)
	}
	if t.WhenBusy != "" && o.Session == "" {
		if o.Session, err = s.runningIn(t.Place, cmp.Or(args.Agent, t.Agent)); err != nil {
			return err
		}
	}
	t.Title, t.Result = markup.OneLine(t.Prompt, conversation.MaxTitle), config.ResultEdit
	s.start(o, t, p, args.Agent)
	return nil
}

// runningIn returns the session whose turn runs in a place, with an agent if one is named, or "" if none does.
func (s *server) runningIn(at project.Place, agent string) (string, error) {
	running, _ := s.conversations.Snapshot().Select(conversation.Scope{Place: at}, func(c *conversation.Conversation) bool {
		return c.Phase == conversation.Running && cmp.Or(agent, c.Agent) == c.Agent
	})
	switch len(running) {
	case 0:
		return "", nil
	case 1:
		return running[0].ID, nil
	}
	return "", fmt.Errorf("%d turns run; write in the conversation", len(running))
}

// runAction starts a turn on a named action.
func (s *server) runAction(o *origin, args *action.RunArgs) error {
	name, several := cmp.Or(args.Action, action.Comment), len(s.openFiles()) > 1
	// These two need something at the place, so the user's last known place cannot be a wrong guess unnoticed.
	if cursor := s.buffers.Cursor(); (name == action.Comment || name == action.Fix) && o.selection == nil &&
		!several && o.buffer != nil && o.buffer.ID == cursor.Document {
		o.selection = &text.Range{Start: cursor.Start, End: cursor.Start}
	}
	t, p, err := s.taskAt(o, args.Diagnostics)
	switch {
	case err != nil:
	case t.Buffer == nil && several:
		err = errors.New("which file? Use a code action, or pass the place")
	case t.Buffer == nil:
		err = errNoFile
	case name == action.Comment:
		err = s.followComment(t, p)
	default:
		if t.Action, err = action.Named(p, name); t.Name == action.Fix && len(t.Problems) == 0 {
			err = errors.New("there is no problem here to fix")
		}
	}
	if err == nil {
		s.start(o, t, p, args.Agent)
	}
	return err
}

// followComment gives a task the action of the instruction comment that it is on.
func (s *server) followComment(t *action.Task, p *project.Project) (err error) {
	comment, found := action.CommentAt(t.Doc, t.At)
	if !found {
		return errors.New("there is no AI: comment here")
	}
	t.At = t.Doc.Span(comment.First, comment.Last)
	if s.conversations.Snapshot().IsRunning(action.Comment, buffers.Location{Document: t.Buffer.ID, Range: t.At}) {
		return errors.New("an agent is already working on this comment")
	}
	if original := t.Buffer.Content.Text; !comment.Question {
		t.Tidy = func(result string) string { return comment.Remove(original, result) }
	}
	t.Action, err = action.OfComment(p, comment)
	return err
}

// taskAt returns a task that has no action yet, and its project.
func (s *server) taskAt(o *origin, given action.Problems) (*action.Task, *project.Project, error) {
	place, err := s.workplace(o)
	switch {
	case o.oldPage:
		return nil, nil, errors.New("this page is out of date; ask from a file")
	case o.page != nil:
		given = nil
	case o.document != "" && o.buffer == nil && o.chat == nil:
		return nil, nil, errors.New("this file is not attached; open it again")
	case err != nil:
		return nil, nil, err
	}
	t := &action.Task{Place: place}
	if o.buffer != nil && (o.page != nil || s.placeOf(o.buffer.Info) == place) {
		t.Buffer = o.buffer
		t.Doc = text.NewDocument(o.buffer.Content.Text, s.client.Encoding)
		if t.Pointed = o.selection != nil; t.Pointed {
			t.At = t.Doc.Clamp(*o.selection)
		}
		here := buffers.Location{Document: o.buffer.ID, Range: t.At}
		t.Problems = given.With(s.buffers.FindingsAt(here))
		s.buffers.MoveCursor(here)
	}
	return t, s.projects.Project(place, 0), nil
}

func (s *server) start(o *origin, t *action.Task, p *project.Project, named string) {
	agent := cmp.Or(named, t.Agent)
	if c := s.conversations.Snapshot().Conversation(o.Session); c != nil {
		agent = cmp.Or(agent, c.Agent)
	}
	req := t.Request(p, cmp.Or(agent, p.Agent))
	req.Follows = o.Session
	s.conversations.Start(req)
}
