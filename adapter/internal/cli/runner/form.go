package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"acpbridge/adapter/internal/cli/console"
	"acpbridge/adapter/internal/session/turn"
)

// A field is one property of an elicitation's flat schema.
type field struct {
	name     string
	required bool

	Type        string   `json:"type"`
	Title       string   `json:"title"`
	Description string   `json:"description"`
	Default     any      `json:"default"`
	Enum        []string `json:"enum"`
	OneOf       []option `json:"oneOf"`
	AnyOf       []option `json:"anyOf"`
	Items       *field   `json:"items"`
}

type option struct {
	Value string `json:"const"`
	Title string `json:"title"`
}

// fields keeps the properties in the order in which the agent gave them.
type fields []field

func (fs *fields) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	for dec.PeekKind() == '"' {
		var f field
		if err := errors.Join(json.UnmarshalDecode(dec, &f.name), json.UnmarshalDecode(dec, &f)); err != nil {
			return err
		}
		*fs = append(*fs, f)
	}
	_, err := dec.ReadToken()
	return err
}

// parseForm returns no fields for a schema that it cannot read.
func parseForm(schema []byte) fields {
	var form struct {
		Properties fields   `json:"properties"`
		Required   []string `json:"required"`
	}
	if json.Unmarshal(schema, &form) != nil {
		return nil
	}
	for i, f := range form.Properties {
		form.Properties[i].required = slices.Contains(form.Required, f.name)
	}
	return form.Properties
}

// fill allows with the values that the user gives, and rejects if the input ends.
func (r *Runner) fill(ctx context.Context, form fields) turn.Answer {
	values := make(map[string]any)
	for _, f := range form {
		if f.Description != "" {
			r.Status.Line(console.Plain, "%s", indent(f.Description))
		}
		for i, o := range f.options() {
			r.Status.Line(console.Plain, "  %d. %s", i+1, console.OneLine(cmp.Or(o.Title, o.Value)))
		}
		for {
			reply, err := r.Input.Ask(ctx, r.Status, f.prompt())
			if err != nil {
				return turn.Answer{}
			}
			value, err := f.parse(reply)
			if err != nil {
				r.Status.Line(console.Red, "%v", err)
				continue
			}
			if value != nil {
				values[f.name] = value
			}
			break
		}
	}
	return turn.Answer{Allow: true, Values: values}
}

func (f field) options() []option {
	if f.Items != nil {
		return f.Items.options()
	}
	options := slices.Concat(f.OneOf, f.AnyOf)
	for _, value := range f.Enum {
		options = append(options, option{Value: value})
	}
	return options
}

func (f field) prompt() string {
	prompt := cmp.Or(f.Title, f.name)
	switch f.Type {
	case "boolean":
		prompt += " (y or n)"
	case "array":
		prompt += " (separated by commas)"
	}
	if f.Default != nil {
		prompt += fmt.Sprintf(" [%v]", f.Default)
	} else if !f.required {
		prompt += " [none]"
	}
	return console.OneLine(prompt) + ": "
}

// parse returns the value that reply stands for, or nil for none.
func (f field) parse(reply string) (any, error) {
	if reply == "" {
		if f.required && f.Default == nil {
			return nil, errors.New("this needs an answer")
		}
		return f.Default, nil
	}
	switch f.Type {
	case "boolean":
		if yes, understood := yesOrNo(reply); understood {
			return yes, nil
		}
		return nil, errors.New("answer y or n")
	case "integer":
		if n, err := strconv.ParseInt(reply, 10, 64); err == nil {
			return n, nil
		}
		return nil, errors.New("answer with a whole number")
	case "number":
		if n, err := strconv.ParseFloat(reply, 64); err == nil && !math.IsNaN(n) && !math.IsInf(n, 0) {
			return n, nil
		}
		return nil, errors.New("answer with a number, such as 1.5")
	case "array":
		var values []any
		for item := range strings.SplitSeq(reply, ",") {
			value, err := f.choose(strings.TrimSpace(item))
			if err != nil {
				return nil, err
			}
			values = append(values, value)
		}
		return values, nil
	}
	return f.choose(reply)
}

// choose takes an option by its number or its words; with no options, any text.
func (f field) choose(reply string) (string, error) {
	options := f.options()
	if len(options) == 0 {
		return reply, nil
	}
	if n, err := strconv.Atoi(reply); err == nil && 1 <= n && n <= len(options) {
		return options[n-1].Value, nil
	}
	for _, o := range options {
		if reply == o.Value || reply != "" && strings.EqualFold(reply, o.Title) {
			return o.Value, nil
		}
	}
	return "", fmt.Errorf("answer with a number from 1 to %d", len(options))
}
