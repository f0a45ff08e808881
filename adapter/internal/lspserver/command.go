package lspserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.lsp.dev/jsonrpc2"

	"acpbridge/adapter/internal/lspserver/action"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/lspserver/conversation"
	"acpbridge/adapter/internal/lspserver/project"
	"acpbridge/adapter/internal/session/turn"
)

// commands is the table of commands. A handler's error declines the command, which is no error of the protocol.
func commands() map[string]command {
	return map[string]command{
		action.CommandAsk:     define((*server).ask),
		action.CommandAction:  define((*server).runAction),
		action.CommandStop:    define((*server).stop),
		action.CommandAllow:   define((*server).allow),
		action.CommandReject:  define((*server).reject),
		action.CommandShow:    define((*server).show),
		action.CommandApply:   define((*server).apply),
		action.CommandDiscard: define((*server).discard),
		action.CommandUndo:    define((*server).undo),
		action.CommandRedo:    define((*server).redo),
		action.CommandKeep:    define((*server).keep),
		action.CommandRevert:  define((*server).revert),
		action.CommandMarks:   define((*server).switchMarks),
		action.CommandNew:     define((*server).newConversation),
		action.CommandUse:     define((*server).use),
		action.CommandChat:    define((*server).openChat),
		action.CommandSend:    define((*server).send),
		action.CommandResume:  define((*server).resume),
		action.CommandSet:     define((*server).set),
	}
}

// A command returns empty arguments, and the call of its handler with them.
type command func() (action.Args, func(*server, *origin) error)

func define[A any, P interface {
	*A
	action.Args
}](handler func(*server, *origin, P) error) command {
	return func() (action.Args, func(*server, *origin) error) {
		args := P(new(A))
		return args, func(s *server, o *origin) error { return handler(s, o, args) }
	}
}

type commandParams struct {
	Command   string
	Arguments []json.RawMessage
}

// executeCommand fixes a command's origin, and runs it aside from the reader, after the commands before it.
func (s *server) executeCommand(ctx context.Context, p *commandParams) (any, error) {
	prepare := commands()[p.Command]
	if prepare == nil {
		return nil, jsonrpc2.Errorf(jsonrpc2.InvalidParams, "unknown command %q; the commands start with acp., as acp.ask does", p.Command)
	}
	args, run := prepare()
	if err := action.Parse(p.Arguments, args); err != nil {
		return nil, jsonrpc2.Errorf(jsonrpc2.InvalidParams, "%s: %v", p.Command, err)
	}
	o := s.originOf(args.Where())
	if p.Command == action.CommandSend {
		o.drafts = s.chats.Drafts()
	}
	previous, done := s.lastCommand, make(chan struct{})
	s.lastCommand = done
	defer close(done)
	s.client.Aside(ctx, func() {
		if previous != nil {
			<-previous
		}
		err := o.narrow(s.conversations.Snapshot(), args.Where().Session)
		if err == nil {
			err = run(s, &o)
		}
		if err != nil {
			s.client.Tell(client.Warning, "acp: "+err.Error())
		}
	})
	return nil, nil
}

// stop cancels the turns in the command's scope.
func (s *server) stop(o *origin, _ *action.Target) error {
	isRunning := func(c *conversation.Conversation) bool { return c.Phase == conversation.Running }
	state := s.conversations.Snapshot()
	running, err := state.Select(o.Scope, isRunning)
	for _, c := range running {
		c.Cancel()
	}
	switch {
	case err != nil || len(running) > 0:
		return err
	case state.LastConversation(isRunning) != nil:
		return errors.New("no turn is running here; see code actions")
	}
	return errors.New("no turn is running")
}

func (s *server) allow(o *origin, args *action.AnswerArgs) error {
	return s.answer(o, args, turn.Answer{Allow: true, Session: args.SessionOrTrue == true, Option: args.Option, Values: args.Values})
}

func (s *server) reject(o *origin, args *action.AnswerArgs) error {
	if args.Option != "" && s.conversations.Snapshot().Conversation(args.Option) == nil {
		return fmt.Errorf("this editor has no session %q", args.Option)
	}
	return s.answer(o, args, turn.Answer{})
}

// answer settles a question.
func (s *server) answer(o *origin, args *action.AnswerArgs, answer turn.Answer) error {
	state := s.conversations.Snapshot()
	if state.Conversation(args.Option) != nil { // A word may name a session, as it does for the other commands.
		args.Session, answer.Option = args.Option, ""
	}
	t, err := state.Asker(o.Scope, args.Session, args.Turn, args.Request)
	if err != nil {
		return err
	}
	return t.Respond(answer)
}

// newConversation makes the next turn in a project start afresh, and clears its findings.
func (s *server) newConversation(o *origin, _ *action.Target) error {
	at, err := s.conversations.Retire(o.Scope)
	if err != nil {
		return err
	}
	if err := s.clearChat(o, at); err != nil {
		return err
	}
	for _, b := range s.openFiles() {
		if s.placeOf(b) == at {
			s.buffers.DropFindings(b.ID, func(client.Diagnostic) bool { return true })
		}
	}
	s.sendIdle(at)
	s.client.Tell(client.Info, "acp: the next action starts a new conversation")
	return nil
}

// use chooses the agent for the turns to come, or says which it is.
func (s *server) use(o *origin, args *action.UseArgs) error {
	p := s.projectNear(o.Place, 0)
	name := cmp.Or(strings.TrimPrefix(args.Agent, "@"), p.Agent)
	agent, err := p.Config.Agent(name)
	if err == nil {
		_, err = agent.Program()
	}
	if err != nil {
		return err
	}
	if args.Agent != "" {
		s.projects.Use(name)
		s.chats.Use(name)
	}
	s.sendIdle(o.Place)
	s.client.Tell(client.Info, "acp: using "+name)
	return nil
}

func (s *server) sendIdle(at project.Place) {
	if s.client.WantsStatus {
		s.conversations.SendIdle(s.projectNear(at, project.Recent).InstalledAgent())
	}
}
