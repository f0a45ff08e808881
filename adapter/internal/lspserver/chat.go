package lspserver

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"acpbridge/adapter/internal/lspserver/action"
	"acpbridge/adapter/internal/lspserver/buffers"
	"acpbridge/adapter/internal/lspserver/chat"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/lspserver/conversation"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/lspserver/project"
)

// chatOf returns the conversation document that a command means. With no file open, that is the directory's.
func (s *server) chatOf(o *origin, cwd string) (*chat.Chat, error) {
	if o.chat != nil {
		return o.chat, nil
	}
	at, err := s.workplace(o)
	switch all := s.chats.All(); {
	case err == nil:
	case len(all) == 1 && cwd == "":
		return all[0], nil
	case errors.Is(err, errNoFile) || cwd != "":
		if at, err = s.placeIn(cwd); err != nil {
			return nil, err
		}
	default:
		return nil, err
	}
	return s.chats.Of(at)
}

// placeIn returns the project of a directory, or of the server's own.
func (s *server) placeIn(dir string) (project.Place, error) {
	if !filepath.IsAbs(dir) {
		dir, _ = os.Getwd()
	}
	if dir = buffers.RealPath(dir); s.projects.PlaceIn(dir).Dir == "" {
		s.projects.AddFolder(dir)
	}
	if at := s.projects.PlaceIn(dir); at.Dir != "" {
		return at, nil
	}
	return project.Place{}, errors.New("open a project or a file first")
}

// openChat shows the conversation, and quotes the selection in its draft.
func (s *server) openChat(o *origin, args *action.ChatArgs) error {
	c, err := s.chatOf(o, args.Cwd)
	if err != nil {
		return err
	}
	var quote string
	if o.selection != nil && o.buffer != nil && o.page == nil {
		t, p, err := s.taskAt(o, nil)
		if err != nil {
			return err
		}
		if t.Buffer != nil {
			if t.At = s.selection(t.Doc, t.At); !t.At.Empty() || args.Quote {
				quote = t.Quotation(p)
			}
		}
	}
	return c.Show(quote)
}

// send sends the draft as it stood when the command came.
func (s *server) send(o *origin, args *action.Target) error {
	c, err := s.chatOf(o, args.Cwd)
	if err != nil {
		return err
	}
	return c.Send(o.drafts[c])
}

func (s *server) resume(o *origin, args *action.ResumeArgs) error {
	id := args.ID
	if stored, err := s.opts.Pool.Summary(id); err == nil && !s.projects.Holds(o.Place, stored.Dir) {
		at, err := s.placeIn(stored.Dir)
		if err != nil {
			return err
		}
		*o = origin{Scope: conversation.Scope{Place: at}}
	}
	c, err := s.chatOf(o, args.Cwd)
	if err == nil {
		err = c.Resume(id)
	}
	if err != nil {
		return err
	}
	return c.Show("")
}

// clearChat empties the document of a place that is to have a new conversation.
func (s *server) clearChat(o *origin, at project.Place) error {
	if at == (project.Place{}) {
		at, _ = s.workplace(o) // No place has no document.
	}
	return s.chats.Clear(at)
}

func (s *server) set(o *origin, args *action.SetArgs) error {
	c, err := s.chatOf(o, args.Cwd)
	if err != nil {
		return err
	}
	settings, err := args.Settings()
	for _, setting := range settings {
		if err := c.Set(chat.Subject(setting.Name), setting.Value); err != nil {
			return err
		}
	}
	return cmp.Or(err, c.Flush())
}

// methodChoices is a request of our own, for an editor's pickers.
const methodChoices = "acp/choices"

type choicesParams struct {
	action.Target
	What chat.Subject
}

func (s *server) choices(ctx context.Context, p *choicesParams) (any, error) {
	o := s.originOf(&p.Target)
	var list []chat.Choice
	var err error
	s.client.Aside(ctx, func() {
		var c *chat.Chat
		if c, err = s.chatOf(&o, p.Cwd); err == nil {
			list, err = c.Choices(p.What)
		} else if p.What == chat.Agent {
			near := s.projectNear(o.Place, 0)
			list, err = chat.Agents(near, near.Agent), nil
		}
	})
	if err != nil {
		return nil, jsonrpc2.Errorf(jsonrpc2.Code(protocol.LSPErrorCodesRequestFailed), "%s", markup.OneLine(err.Error(), client.MaxNotice))
	}
	return client.Encode(list), nil
}
