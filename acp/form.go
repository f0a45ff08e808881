package acp

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Field is one value that an [Elicitation] asks for.
type Field struct {
	Name               string // its key in [Reply.Values]
	Title, Description string
	Type               string // string, number, integer, boolean, or array for several of Choices
	Required           bool
	Choices            []FieldChoice // empty if any value of the type will do
}

// A FieldChoice is a value that a [Field] offers.
type FieldChoice struct {
	Value       string `json:"const"`
	Title       string `json:"title"`
	Description string `json:"description,omitempty"`
}

type wireField struct {
	Type        string        `json:"type,omitempty"`
	Title       string        `json:"title,omitempty"`
	Description string        `json:"description,omitempty"`
	Enum        []string      `json:"enum,omitempty"`
	OneOf       []FieldChoice `json:"oneOf,omitempty"`
	AnyOf       []FieldChoice `json:"anyOf,omitempty"`
	Items       *wireField    `json:"items,omitempty"`
}

// Fields returns the fields of the form, in the agent's order.
func (e Elicitation) Fields() []Field {
	var schema struct {
		Properties jsontext.Value `json:"properties"`
		Required   []string       `json:"required"`
	}
	salvage(e.Schema, &schema)
	properties := newDecoder(schema.Properties)
	if start, err := properties.ReadToken(); err != nil || start.Kind() != '{' {
		return nil
	}
	var fields []Field
	for {
		var name string
		if json.UnmarshalDecode(properties, &name) != nil {
			return fields
		}
		value, _ := properties.ReadValue() // The object was decoded before, so each name has one.
		var w wireField
		salvage(value, &w)
		fields = append(fields, Field{
			Name: name, Title: w.Title, Description: w.Description, Type: w.Type,
			Required: slices.Contains(schema.Required, name), Choices: cmp.Or(w.Items, &w).choices(),
		})
	}
}

func (w *wireField) choices() []FieldChoice {
	choices := slices.Concat(w.OneOf, w.AnyOf)
	for _, value := range w.Enum {
		choices = append(choices, FieldChoice{Value: value, Title: value})
	}
	return choices
}

// questions are what Qwen Code asks the user inside a permission request. It
// takes the answers, by number, beside the outcome.
type questions []struct {
	Text     string `json:"question"`
	Multiple bool   `json:"multiSelect"`
	Options  []struct {
		Label       string `json:"label"`
		Description string `json:"description"`
	} `json:"options"`
}

// questions is nil unless the request's only yes is to submit answers.
func (p Permission) questions() questions {
	allows := slices.DeleteFunc(slices.Clone(p.Options), func(o Option) bool { return o.Kind != AllowOnce && o.Kind != AllowAlways })
	if len(allows) != 1 || allows[0].Kind != AllowOnce || p.Tool.Command != "" || p.Tool.Kind != ToolThink && p.Tool.Kind != ToolOther {
		return nil
	}
	var input struct {
		Questions questions `json:"questions"`
	}
	if decode(p.Tool.Input, &input) != nil || len(input.Questions) == 0 || input.Questions[0].Text == "" {
		return nil
	}
	return input.Questions
}

func (qs questions) form(session string) Elicitation {
	var texts []string
	fields := object{}
	for i, q := range qs {
		var choices []FieldChoice
		for _, o := range q.Options {
			choices = append(choices, FieldChoice{Value: o.Label, Title: o.Label, Description: o.Description})
		}
		field := wireField{Type: "string", Title: q.Text, OneOf: choices}
		if q.Multiple && choices != nil {
			field = wireField{Type: "array", Title: q.Text, Items: &wireField{AnyOf: choices}}
		}
		texts, fields[questionField(i)] = append(texts, q.Text), field
		if choices != nil {
			fields[questionField(i)+"_custom"] = wireField{Type: "string", Title: "Another answer"}
		}
	}
	schema, _ := codec{}.Marshal(object{"type": "object", "properties": fields}) // A form too large to encode has no fields.
	return Elicitation{Session: session, Message: strings.Join(texts, "\n"), Schema: schema}
}

func questionField(i int) string { return "question_" + strconv.Itoa(i) }

func (qs questions) answer(p Permission, reply Reply) object {
	if reply.Action != Accept {
		return p.Reject().wire()
	}
	answers := object{}
	for i := range qs {
		if given := slices.Concat(words(reply.Values[questionField(i)]), words(reply.Values[questionField(i)+"_custom"])); len(given) > 0 {
			answers[strconv.Itoa(i)] = strings.Join(given, ", ")
		}
	}
	submit, _ := p.Allow()
	result := submit.wire()
	result["answers"] = answers
	return result
}

func words(value any) []string {
	switch value := value.(type) {
	case nil:
		return nil
	case []string:
		return value
	case []any:
		var all []string
		for _, item := range value {
			all = append(all, words(item)...)
		}
		return all
	default:
		return []string{fmt.Sprint(value)}
	}
}
