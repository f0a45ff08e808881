package mcpserver

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"acpbridge/adapter/internal/phrase"

	"github.com/mark3labs/mcp-go/mcp"
)

// A param is one argument of a tool. It gives the schema, the check and the
// words of the error, so that the three cannot disagree.
type param struct {
	name     string
	kind     kind
	required bool
	values   []string // if not empty, the only ones allowed
	about    string
}

// paramsOf reads a tool's arguments from the fields of A. The json tag has the name, and
// omitempty unless the argument is required; about describes it, and values lists those allowed.
func paramsOf[A any]() (params []param) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[A]()) {
		if field.Anonymous {
			continue
		}
		name, optional := strings.CutSuffix(field.Tag.Get("json"), ",omitempty")
		params = append(params, param{
			name:     name,
			kind:     kindOf(field.Type),
			required: !optional,
			values:   strings.Fields(field.Tag.Get("values")),
			about:    field.Tag.Get("about"),
		})
	}
	return params
}

// A wholeNumber is a float, because some hosts write 7000 as 7000.0.
type wholeNumber float64

type hostBuffer struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

// A kind is a type of argument, in the words that an error uses.
type kind string

const (
	aString    kind = "a string"
	aNumber    kind = "a number, 0 or more"
	anInteger  kind = "a whole number, 0 or more"
	aBoolean   kind = "true or false"
	anObject   kind = "an object"
	stringList kind = "a list of strings, none empty"
	bufferList kind = `a list of {"path": string, "text": string}`
)

func kindOf(t reflect.Type) kind {
	switch reflect.Zero(t).Interface().(type) {
	case string:
		return aString
	case *float64:
		return aNumber
	case wholeNumber, *wholeNumber:
		return anInteger
	case bool:
		return aBoolean
	case map[string]any:
		return anObject
	case []string:
		return stringList
	case []hostBuffer:
		return bufferList
	}
	panic("no kind of argument is a " + t.String())
}

type schema struct {
	Type        string            `json:"type"`
	Title       string            `json:"title,omitempty"`
	Description string            `json:"description,omitempty"`
	Enum        []string          `json:"enum,omitempty"`
	Items       *schema           `json:"items,omitempty"`
	Properties  map[string]schema `json:"properties,omitempty"`
	Required    []string          `json:"required,omitempty"`
}

func (k kind) schema() schema {
	text := schema{Type: "string"}
	switch k {
	case aNumber:
		return schema{Type: "number"}
	case anInteger:
		return schema{Type: "integer"}
	case aBoolean:
		return schema{Type: "boolean"}
	case anObject:
		return schema{Type: "object"}
	case stringList:
		return schema{Type: "array", Items: &text}
	case bufferList:
		return schema{Type: "array", Items: &schema{
			Type: "object", Properties: map[string]schema{"path": text, "text": text}, Required: []string{"path", "text"},
		}}
	}
	return text
}

func (k kind) accepts(value any) bool {
	switch v := value.(type) {
	case string:
		return k == aString
	case bool:
		return k == aBoolean
	case float64:
		return v >= 0 && (k == aNumber || k == anInteger && v == math.Trunc(v) && v <= 1<<53)
	case map[string]any:
		return k == anObject
	case []any:
		return k == stringList && every(v, isName) || k == bufferList && every(v, isBuffer)
	}
	return false
}

func every(list []any, ok func(any) bool) bool {
	return !slices.ContainsFunc(list, func(v any) bool { return !ok(v) })
}

func isName(v any) bool {
	s, _ := v.(string)
	return s != ""
}

func isBuffer(v any) bool {
	buffer, _ := v.(map[string]any)
	return isName(buffer["path"]) && aString.accepts(buffer["text"])
}

func (t tool) schema() json.RawMessage {
	s := schema{Type: "object", Properties: map[string]schema{}}
	for _, p := range t.params {
		property := p.kind.schema()
		property.Description, property.Enum = p.about, p.values
		s.Properties[p.name] = property
		if p.required {
			s.Required = append(s.Required, p.name)
		}
	}
	return mustJSON(s)
}

// decode checks a call's arguments and stores them in args. Null and the empty
// string count as absent, since some models must fill in every field.
func (t tool) decode(call mcp.CallToolParams, args any) error {
	given, ok := call.Arguments.(map[string]any)
	if !ok && call.Arguments != nil {
		return fmt.Errorf("the arguments must be an object; %s", t.usage())
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.ContainsFunc(t.params, func(p param) bool { return p.name == name }) {
			return fmt.Errorf("unknown argument %q; %s", phrase.Clip(name, 80), t.usage())
		}
	}
	for _, p := range t.params {
		if err := p.check(given[p.name]); err != nil {
			return fmt.Errorf("%w; %s", err, t.usage())
		}
	}
	if len(given) == 0 {
		return nil
	}
	return json.Unmarshal(call.RawArguments, args)
}

func (p param) check(value any) error {
	want := string(p.kind)
	if len(p.values) > 0 {
		want = "one of " + strings.Join(p.values, ", ")
	}
	text, isText := value.(string)
	switch {
	case p.required && (value == nil || isText && strings.TrimSpace(text) == ""):
		return fmt.Errorf("%s is missing: send %s", p.name, want)
	case value == nil, isText && text == "" && p.kind == aString:
		return nil
	case !p.kind.accepts(value), len(p.values) > 0 && !slices.Contains(p.values, text):
		return fmt.Errorf("%s must be %s, not %s", p.name, want, phrase.Clip(string(mustJSON(value)), 80))
	}
	return nil
}

// usage lists the arguments, with a question mark after each optional one.
func (t tool) usage() string {
	names := make([]string, len(t.params))
	for i, p := range t.params {
		if names[i] = p.name; !p.required {
			names[i] += "?"
		}
	}
	return fmt.Sprintf("call %s(%s)", t.name, strings.Join(names, ", "))
}

// mustJSON encodes a value of our own making, or one that was decoded from JSON.
func mustJSON(v any) json.RawMessage {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}
