package lspserver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"acpbridge/adapter/internal/text"
)

type commandParams struct {
	Command   string
	Arguments []json.RawMessage
}

// arguments are those of all the commands. Every one may be left out.
type arguments struct {
	Prompt      string      `json:"prompt,omitempty"`
	Action      string      `json:"action,omitempty"`
	URI         string      `json:"uri,omitempty"`
	File        string      `json:"file,omitempty"` // instead of URI, for an editor that has only a path
	Cwd         string      `json:"cwd,omitempty"`
	Line        int         `json:"line,omitempty"` // instead of Range, from 1
	LastLine    int         `json:"lastLine,omitempty"`
	Range       *text.Range `json:"range,omitempty"`
	Diagnostics problems    `json:"diagnostics,omitempty"`
	Agent       string      `json:"agent,omitempty"`

	Session string         `json:"session,omitempty"`
	Turn    int            `json:"turn,omitempty"`
	Request string         `json:"request,omitempty"`
	Values  map[string]any `json:"values,omitempty"` // for a question that is a form
	Markers bool           `json:"markers,omitempty"`
	What    string         `json:"what,omitempty"`

	words string // the arguments that are no object, as typed on a command line
}

// problems decodes what it can of an editor's diagnostics.
type problems []problem

func (p *problems) UnmarshalJSON(data []byte) error {
	return notification(data, func(decoded *[]problem) { *p = *decoded })
}

// A command returns an error when it declines. That is shown to the user, and is no error of the protocol.
type command func(*server, context.Context, arguments) error

func commands() map[string]command {
	return map[string]command{
		"acp.ask": (*server).ask, "acp.action": (*server).act, "acp.stop": (*server).stop,
		"acp.allow": (*server).allow, "acp.reject": (*server).reject,
		"acp.apply": (*server).apply, "acp.discard": (*server).discard, "acp.undo": (*server).undo,
		"acp.show": (*server).show, "acp.new": (*server).newConversation, "acp.use": (*server).use,
	}
}

func (s *server) executeCommand(ctx context.Context, p *commandParams) error {
	execute := commands()[p.Command]
	if execute == nil {
		return jsonrpc2.Errorf(jsonrpc2.InvalidParams, "unknown command %q; the commands start with acp., as acp.ask does", p.Command)
	}
	args, err := parseArguments(p.Arguments)
	if err != nil {
		return jsonrpc2.Errorf(jsonrpc2.InvalidParams, "%s: %v", p.Command, err)
	}
	if err := execute(s, ctx, args); err != nil {
		s.tell(protocol.MessageTypeWarning, "acp: "+err.Error())
	}
	return nil
}

func parseArguments(raw []json.RawMessage) (arguments, error) {
	var args arguments
	var words []string
	for _, arg := range raw {
		var word string
		switch {
		case arg[0] == '{':
			decoder := json.NewDecoder(bytes.NewReader(arg))
			decoder.DisallowUnknownFields() // a mistyped name must not leave the command to choose its own target
			err := decoder.Decode(&args)
			if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
				return args, fmt.Errorf("%q cannot be a JSON %s", mistyped.Field, mistyped.Value)
			} else if err != nil {
				return args, errors.New(strings.TrimPrefix(err.Error(), "json: "))
			}
		case string(arg) == "null" || string(arg) == "[]":
		case json.Unmarshal(arg, &word) == nil:
			words = append(words, word)
		case arg[0] == '[':
			return args, errors.New("an argument must be a string or an object, not an array")
		default: // Helix reads each word as JSON if it can
			words = append(words, string(arg))
		}
	}
	args.words = strings.TrimSpace(strings.Join(words, " "))
	return args, nil
}

// stop cancels the turns in the command's scope.
func (s *server) stop(_ context.Context, args arguments) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	sc, err := s.scopeOf(args)
	if err != nil {
		return err
	}
	running, err := s.narrow(sc, (*conversation).running)
	for _, c := range running {
		c.last.turn.Cancel()
	}
	switch {
	case err != nil || len(running) > 0:
		return err
	case slices.ContainsFunc(s.conversations, (*conversation).running):
		return errors.New("no turn is running here; see code actions")
	}
	return errors.New("no turn is running")
}

// newConversation makes the next turn in a project start afresh, and clears its findings. Held changes stay.
func (s *server) newConversation(_ context.Context, args arguments) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	sc, err := s.scopeOf(args)
	if err != nil {
		return err
	}
	sc = scope{place: sc.place}
	current, err := s.narrow(sc, func(c *conversation) bool { return !c.retired })
	if err != nil {
		return err
	}
	for _, c := range current {
		c.retired, sc.place = true, c.place
	}
	for _, b := range s.buffers {
		if len(b.findings) > 0 && s.placeOf(b) == sc.place {
			b.findings = nil
		}
	}
	s.runs = slices.DeleteFunc(s.runs, func(r *run) bool { return sc.hasRun(r) && r.settled() })
	s.publish()
	s.sendIdle()
	s.tell(protocol.MessageTypeInfo, "acp: the next action starts a new conversation")
	return nil
}

// use chooses the agent for the turns to come, or says which it is.
func (s *server) use(_ context.Context, args arguments) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	project := s.projectAt(cmp.Or(s.scopeAt(s.documentOf(args)).place, s.placeOf(s.buffers[s.cursor.document])), 0)
	name := strings.TrimPrefix(args.Agent+args.words, "@")
	if name == "" {
		name = s.agentFor(project)
	}
	agent, err := project.config.Agent(name)
	if err == nil {
		_, _, err = agent.Locate()
	}
	if err != nil {
		return err
	}
	if args.Agent+args.words != "" {
		s.agent = name
	}
	s.sendIdle()
	s.tell(protocol.MessageTypeInfo, "acp: using "+name)
	return nil
}
