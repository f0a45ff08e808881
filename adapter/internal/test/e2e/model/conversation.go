//go:build e2e

package model

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A conversation is a request in the terms that all four APIs share.
type conversation struct {
	model, effort string
	stream        bool
	messages      []message
	tools         []tool
	format        *schema // the JSON that the reply must be, if any
}

type message struct {
	role string // "user", roleResult, or another of the API's own
	content
}

const roleResult = "tool"

// content is what a value holds of text and images, however deeply an API nests them.
type content struct {
	text   string
	images int
}

func (c *content) UnmarshalJSON(data []byte) error {
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return err
	}
	c.text = c.flatten(value)
	return nil
}

func (c *content) flatten(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case []any:
		texts := make([]string, len(value))
		for i, part := range value {
			texts[i] = c.flatten(part)
		}
		return strings.Join(texts, "\n")
	case map[string]any:
		if value["type"] == "image" || value["image_url"] != nil || value["inlineData"] != nil {
			c.images++
		}
		for _, key := range []string{"text", "content", "parts", "output", "error", "functionResponse", "response"} {
			if inner, ok := value[key]; ok {
				return c.flatten(inner)
			}
		}
	}
	return ""
}

// both decodes one value twice: into its fields, and as content.
type both[Fields any] struct {
	fields Fields
	content
}

func (b *both[Fields]) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, &b.fields); err != nil {
		return err
	}
	return b.content.UnmarshalJSON(data)
}

// Claude and Qwen follow a turn with requests of their own that repeat the conversation.
var asidePattern = regexp.MustCompile(`^(\[SUGGESTION MODE|Managed memory has)`)

// turn returns the script to play and the messages from the one that holds it.
// It returns no messages for a request that an agent makes for itself, such as for a title.
func (c *conversation) turn() ([]Step, []message) {
	if c.format != nil || len(c.tools) < 2 {
		return nil, nil
	}
	for i, m := range slices.Backward(c.messages) {
		if asidePattern.MatchString(m.text) {
			break
		}
		if m.role != "user" {
			continue
		}
		if steps, ok := lastScript(m.text); ok {
			return steps, c.messages[i:]
		}
	}
	return nil, nil
}

func (c *conversation) mentions(text string) bool {
	return slices.ContainsFunc(c.messages, func(m message) bool { return strings.Contains(m.text, text) })
}

// The ways in which the agents tell their model where they work.
var directoryPattern = regexp.MustCompile(
	`(?:[Ww]orking [Dd]irectory(?::| is) \x60?|<cwd>|% pwd\n|working in the directory: |Workspace Directories:\*\*\s+- )(/[^\n<\x60]*)`)

// resolve makes a path absolute, as some tools demand, from the directory that the agent named last.
func (c *conversation) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	for _, m := range slices.Backward(c.messages) {
		if found := directoryPattern.FindStringSubmatch(m.text); found != nil {
			return filepath.Join(found[1], path)
		}
	}
	return path
}

// A schema is the part of a JSON schema that the model looks at.
type schema struct {
	Type       any                `json:"type"`
	Enum       []any              `json:"enum"`
	Properties map[string]*schema `json:"properties"`
}

// example returns the dullest value that fits.
func (s *schema) example() any {
	if len(s.Enum) > 0 {
		return s.Enum[0]
	}
	kind, _ := s.Type.(string)
	switch strings.ToLower(kind) {
	case "string":
		return "mock"
	case "boolean":
		return false
	case "array":
		return []any{}
	case "number", "integer":
		return 1
	}
	fields := object{}
	for name, property := range s.Properties {
		fields[name] = property.example()
	}
	return fields
}
