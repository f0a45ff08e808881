package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
)

// A Permission is the agent's question whether it may make a tool call.
type Permission struct {
	Session string
	Tool    ToolCall // merged with the turn's earlier updates to that call
	Options []Option

	// Title and Description are the agent's words for the question, where it has
	// others than the call's. They are only for show.
	Title, Description string
	Subagent           string // the name of the subagent that asks, if one does
}

// IsQuestion reports whether the agent wants a choice rather than a yes or no.
// Only the user can answer it, with one of Options.
func (p Permission) IsQuestion() bool {
	allows := 0
	for _, o := range p.Options {
		if o.Kind == AllowOnce {
			allows++
		}
	}
	return allows > 1 || p.questions() != nil
}

// Plan returns the plan that the agent would carry out, if it asks to change its mode.
func (p Permission) Plan() string {
	if p.Tool.Kind != ToolSwitchMode {
		return ""
	}
	var input struct {
		Plan string `json:"plan"`
	}
	salvage(p.Tool.Input, &input)
	return cmp.Or(input.Plan, p.Tool.Output, p.Description)
}

// PlanFile returns the file that has the plan, if the agent gives that in place of its text.
func (p Permission) PlanFile() string {
	if path, ok := strings.CutPrefix(p.Tool.Title, geminiPlan); ok && p.Tool.Kind == ToolSwitchMode {
		return path
	}
	return ""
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

type wirePermission struct {
	Session     string      `json:"sessionId"`
	Title       string      `json:"title"`
	Description string      `json:"description"`
	Options     []Option    `json:"options"`
	Tool        *wireUpdate `json:"toolCall"`
	Subject     struct {
		Type    string      `json:"type"`
		Tool    *wireUpdate `json:"toolCall"`
		ToolID  string      `json:"toolCallId"`
		Command string      `json:"command"`
	} `json:"subject"`
}

// call returns what the request is about, as an update of a tool call.
func (w *wirePermission) call(params []byte) *wireUpdate {
	if call := cmp.Or(w.Tool, w.Subject.Tool); call != nil {
		return call
	}
	var raw struct {
		Subject json.RawMessage `json:"subject"`
	}
	salvage(params, &raw)
	call := &wireUpdate{ToolID: w.Subject.ToolID, Title: w.Title, Input: raw.Subject}
	if w.Subject.Type == "command" {
		call.ToolKind, call.Title = ToolExecute, w.Subject.Command
	}
	return call
}

func (c *Conn) permission(params []byte) (task, error) {
	var r wirePermission
	if !salvage(params, &r) {
		return task{}, invalidParams("the request is not JSON")
	}
	from, err := c.requester(r.Session)
	if err != nil {
		return task{}, err
	}
	t := from.turn
	if t.unattended {
		return task{c.life, func(context.Context) (object, error) { return Option{}.wire(), nil }}, nil
	}
	tool, isNew := t.seen.tools.merge(r.call(params), len(params))
	p := Permission{Session: from.session, Tool: *tool, Options: r.Options, Title: r.Title, Description: r.Description, Subagent: from.subagent}
	if isNew {
		t.emit(Event{Kind: EventTool, Tool: tool, New: true, Subagent: from.subagent})
	}
	latePlan := t.seen.tools.awaitPlan(p)
	return task{t.questions, func(ctx context.Context) (object, error) {
		p.Tool = latePlan(ctx)
		answer := c.permit(ctx, p)
		if ctx.Err() != nil {
			return Option{}.wire(), nil
		}
		return answer, nil
	}}, nil
}

func (c *Conn) permit(ctx context.Context, p Permission) object {
	switch questions := p.questions(); {
	case ctx.Err() != nil:
		return nil
	case questions != nil && c.client.Elicit != nil:
		return questions.answer(p, c.client.Elicit(ctx, questions.form(p.Session)))
	case c.client.Permit != nil:
		return c.client.Permit(ctx, p).wire()
	default:
		return p.Reject().wire()
	}
}

func (o Option) wire() object {
	if o == (Option{}) {
		return object{"outcome": object{"outcome": "cancelled"}}
	}
	return object{"outcome": object{"outcome": "selected", "optionId": o.ID}}
}
