package action

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/text"
)

// The commands.
const (
	CommandAsk     = "acp.ask"
	CommandAction  = "acp.action"
	CommandStop    = "acp.stop"
	CommandAllow   = "acp.allow"
	CommandReject  = "acp.reject"
	CommandShow    = "acp.show"
	CommandApply   = "acp.apply"
	CommandDiscard = "acp.discard"
	CommandUndo    = "acp.undo"
	CommandRedo    = "acp.redo"
	CommandKeep    = "acp.keep"
	CommandRevert  = "acp.revert"
	CommandMarks   = "acp.marks"
	CommandNew     = "acp.new"
	CommandUse     = "acp.use"
	CommandChat    = "acp.chat"
	CommandSend    = "acp.send"
	CommandResume  = "acp.resume"
	CommandSet     = "acp.set"
)

// Args are a command's arguments. Every one may be left out.
type Args interface {
	Where() *Target
	// words returns the argument that is meant by text which is no object, as typed on a command line.
	words() *string
}

// A Target says where a command was given, or what it is for. Every command takes one, and some take nothing else.
type Target struct {
	URI         string      `json:"uri,omitempty"`
	File        string      `json:"file,omitempty"` // instead of URI, for an editor that has only a path
	Cwd         string      `json:"cwd,omitempty"`
	Range       *text.Range `json:"range,omitempty"`
	Line        int         `json:"line,omitempty"` // instead of Range, from 1
	LastLine    int         `json:"lastLine,omitempty"`
	Diagnostics Problems    `json:"diagnostics,omitempty"`
	Session     string      `json:"session,omitempty"`
	Turn        int         `json:"turn,omitempty"`
}

// AskArgs are those of acp.ask.
type AskArgs struct {
	Target
	Prompt string   `json:"prompt,omitempty"`
	Agent  string   `json:"agent,omitempty"`
	Files  []string `json:"files,omitempty"` // to attach, from anywhere
	// WhenBusy is steer or queue for a prompt to the running turn's conversation, or beside, the default.
	WhenBusy session.WhenBusy `json:"whenBusy,omitempty"`
}

// RunArgs are those of acp.action.
type RunArgs struct {
	Target
	Action string `json:"action,omitempty"`
	Agent  string `json:"agent,omitempty"`
}

// AnswerArgs are those of acp.allow and acp.reject.
type AnswerArgs struct {
	Target
	// SessionOrTrue takes the place of the target's Session. True allows the command for the rest of the session.
	SessionOrTrue any            `json:"session,omitempty"`
	Request       string         `json:"request,omitempty"`
	Option        string         `json:"option,omitempty"` // its id or its name
	Values        map[string]any `json:"values,omitempty"` // for a question that is a form
}

// Where implements [Args].
func (a *AnswerArgs) Where() *Target {
	a.Session, _ = a.SessionOrTrue.(string)
	return &a.Target
}

// ShowArgs are those of acp.show.
type ShowArgs struct {
	Target
	What        string `json:"what,omitempty"`
	SessionTurn int    `json:"sessionTurn,omitempty"` // whose changes to show, as the session numbers its turns
}

// What acp.show can show.
const (
	ShowAnswer   = "answer"
	ShowChanges  = "changes"
	ShowHistory  = "history"
	ShowSession  = "session"
	ShowProgress = "progress"
	ShowQuestion = "question"
)

// ApplyArgs are those of acp.apply.
type ApplyArgs struct {
	Target
	Markers bool   `json:"markers,omitempty"`
	Branch  string `json:"branch,omitempty"` // takes the held commits as this new branch
}

// UseArgs are those of acp.use.
type UseArgs struct {
	Target
	Agent string `json:"agent,omitempty"`
}

// Where implements [Args].
func (t *Target) Where() *Target { return t }

func (t *Target) words() *string     { return &t.Session }
func (a *AskArgs) words() *string    { return &a.Prompt }
func (a *RunArgs) words() *string    { return &a.Action }
func (a *AnswerArgs) words() *string { return &a.Option }
func (a *ShowArgs) words() *string   { return &a.What }
func (a *UseArgs) words() *string    { return &a.Agent }

// Parse reads a command's arguments, which are objects and words in any order.
func Parse(raw []json.RawMessage, into Args) error {
	var words []string
	for _, arg := range raw {
		var word string
		switch {
		case arg[0] == '{':
			decoder := json.NewDecoder(bytes.NewReader(arg))
			decoder.DisallowUnknownFields() // a mistyped name must not leave the command to choose its own target
			err := decoder.Decode(into)
			if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
				return fmt.Errorf("%q cannot be a JSON %s", strings.TrimPrefix(mistyped.Field, "Target."), mistyped.Value)
			} else if err != nil {
				return errors.New(strings.TrimPrefix(err.Error(), "json: "))
			}
		case string(arg) == "null" || string(arg) == "[]":
		case json.Unmarshal(arg, &word) == nil:
			words = append(words, word)
		case arg[0] == '[':
			return errors.New("an argument must be a string or an object, not an array")
		default: // Helix reads each word as JSON if it can
			words = append(words, string(arg))
		}
	}
	*into.words() = strings.TrimSpace(cmp.Or(*into.words(), strings.Join(words, " ")))
	return nil
}

// Selection returns the range that the target points at, or nil.
func (t *Target) Selection() *text.Range {
	start := text.Position{Line: t.Line - 1}
	switch {
	case t.Range != nil || t.Line < 1:
		return t.Range
	case t.LastLine > t.Line:
		return &text.Range{Start: start, End: text.Position{Line: t.LastLine}}
	}
	return &text.Range{Start: start, End: start}
}

// A Problem is a diagnostic of any server, with what a prompt needs of it.
type Problem struct {
	Range   text.Range `json:"range"`
	Source  string     `json:"source,omitempty"`
	Message string     `json:"message"`
}

// Problems decodes what it can of an editor's diagnostics.
type Problems []Problem

// UnmarshalJSON implements [json.Unmarshaler].
func (p *Problems) UnmarshalJSON(data []byte) error {
	_ = json.Unmarshal(data, (*[]Problem)(p)) // The data is valid JSON, and a member of the wrong type counts as absent.
	return nil
}

// With returns the problems to fix: other servers' as the editor gives them, and our findings.
func (p Problems) With(findings []client.Diagnostic) Problems {
	p = slices.DeleteFunc(p, func(p Problem) bool { return p.Source == client.DiagnosticSource || p.Message == "" })
	for _, f := range findings {
		p = append(p, Problem{Range: f.Range, Source: client.DiagnosticSource, Message: f.Message})
	}
	return p[:min(len(p), maxDiagnostics)]
}
