package acp

import (
	"context"
	"encoding/json"
)

// A Permission is the agent's question whether it may make a tool call.
type Permission struct {
	Session string
	Tool    ToolCall // merged with the turn's earlier updates to that call
	Options []Option
}

// An Option is an answer to a [Permission]. The zero value answers "cancelled".
type Option struct {
	ID   string     `json:"optionId"`
	Name string     `json:"name"`
	Kind OptionKind `json:"kind"`
}

// An OptionKind says what an option means; its name is only for show.
type OptionKind string

// The kinds of option.
const (
	AllowOnce    OptionKind = "allow_once"
	AllowAlways  OptionKind = "allow_always"
	RejectOnce   OptionKind = "reject_once"
	RejectAlways OptionKind = "reject_always"
)

// Allow returns the option that allows this call and no other, if there is one.
func (p Permission) Allow() (Option, bool) { return p.option(AllowOnce) }

// Reject returns the option that rejects this call and no other, or else the
// zero Option.
func (p Permission) Reject() Option {
	o, _ := p.option(RejectOnce)
	return o
}

func (p Permission) option(kind OptionKind) (Option, bool) {
	for _, o := range p.Options {
		if o.Kind == kind {
			return o, true
		}
	}
	return Option{}, false
}

func (c *Conn) permission(params []byte) (task, error) {
	var r struct {
		Session string     `json:"sessionId"`
		Tool    wireUpdate `json:"toolCall"`
		Options []Option   `json:"options"`
	}
	if !salvage(params, &r) {
		return task{}, invalidParams("the request is not JSON")
	}
	t, err := c.requester(r.Session)
	if err != nil {
		return task{}, err
	}
	cancelled := object{"outcome": object{"outcome": "cancelled"}}
	if t == nil {
		return task{c.life, func(context.Context) (object, error) { return cancelled, nil }}, nil
	}
	tool, isNew := t.tools.merge(&r.Tool, len(params))
	if isNew {
		t.emit(Event{Kind: EventTool, Tool: new(tool), New: true})
	}
	p := Permission{Session: r.Session, Tool: tool, Options: r.Options}
	return task{t.questions, func(ctx context.Context) (object, error) {
		choice := p.Reject()
		if c.client.Permit != nil && ctx.Err() == nil {
			choice = c.client.Permit(ctx, p)
		}
		if choice == (Option{}) || ctx.Err() != nil {
			return cancelled, nil
		}
		return object{"outcome": object{"outcome": "selected", "optionId": choice.ID}}, nil
	}}, nil
}

// An Elicitation asks the user to fill in a form, or to visit a URL.
type Elicitation struct {
	Session string // empty outside a session, as during a login
	Message string
	URL     string
	Schema  json.RawMessage // the form, as the JSON Schema of a flat object
}

// A Reply answers an [Elicitation]. The zero value dismisses it.
type Reply struct {
	Action Action
	Values map[string]any // the accepted form: strings, numbers, booleans and lists of strings
}

// An Action is what the user did with an [Elicitation].
type Action string

// The actions that the user chose.
const (
	Accept  Action = "accept"
	Decline Action = "decline"
)

func (c *Conn) elicitation(params []byte) (task, error) {
	var r struct {
		Session string          `json:"sessionId"`
		Message string          `json:"message"`
		Mode    string          `json:"mode"`
		URL     string          `json:"url"`
		Schema  json.RawMessage `json:"requestedSchema"`
	}
	if err := decode(params, &r); err != nil {
		return task{}, invalidParams("%v", err)
	}
	e := Elicitation{Session: r.Session, Message: r.Message}
	switch {
	case r.Mode == "url" && r.URL != "":
		e.URL = r.URL
	case (r.Mode == "form" || r.Mode == "") && r.Schema != nil:
		e.Schema = r.Schema
	default:
		return task{}, invalidParams("an elicitation needs mode form and a schema, or mode url and a URL")
	}
	scope := c.life
	if r.Session != "" {
		t, err := c.requester(r.Session)
		if err != nil {
			return task{}, err
		}
		if t != nil {
			scope = t.questions
		}
	}
	return task{scope, func(ctx context.Context) (object, error) {
		var reply Reply
		if ctx.Err() == nil {
			reply = c.client.Elicit(ctx, e)
		}
		switch {
		case reply.Action == "" || ctx.Err() != nil:
			return object{"action": "cancel"}, nil
		case reply.Action == Accept && e.Schema != nil:
			return object{"action": Accept, "content": reply.Values}, nil
		default:
			return object{"action": reply.Action}, nil
		}
	}}, nil
}
