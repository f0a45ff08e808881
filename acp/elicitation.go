package acp

import (
	"context"
	"encoding/json"
)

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
	e := Elicitation{Message: r.Message}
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
		from, err := c.requester(r.Session)
		if err != nil {
			return task{}, err
		}
		e.Session, scope = from.session, from.turn.questions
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
