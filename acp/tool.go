package acp

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A ToolCall is everything that the agent has said about one use of a tool. Its
// slices are shared with later events, so they must not be changed.
type ToolCall struct {
	ID, Title, Name string
	Kind            ToolKind
	Status          ToolStatus
	Locations       []Location
	Diffs           []Diff
	Command         string          // the command in Input, as a shell line; empty if there is none
	Output          string          // the text that the agent shows for the call
	Terminal        string          // the id of a terminal that it shows
	Input           json.RawMessage // the tool's arguments, in a form of the agent's own
}

// A ToolKind is what a tool does.
type ToolKind string

// The kinds of tool. A missing or unknown kind is ToolOther.
const (
	ToolRead       ToolKind = "read"
	ToolEdit       ToolKind = "edit"
	ToolDelete     ToolKind = "delete"
	ToolMove       ToolKind = "move"
	ToolSearch     ToolKind = "search"
	ToolExecute    ToolKind = "execute"
	ToolThink      ToolKind = "think"
	ToolFetch      ToolKind = "fetch"
	ToolSwitchMode ToolKind = "switch_mode"
	ToolOther      ToolKind = "other"
)

// A ToolStatus is how far a tool call has come.
type ToolStatus string

// The states of a tool call.
const (
	ToolPending    ToolStatus = "pending"
	ToolInProgress ToolStatus = "in_progress"
	ToolCompleted  ToolStatus = "completed"
	ToolFailed     ToolStatus = "failed"
)

// A Location is a place that a tool call touches.
type Location struct {
	Path string
	Line int // zero if not given
}

// A Diff is a change as the agent shows it. The texts may be snippets, hunks or
// whole files, so they are for showing and not for applying.
type Diff struct {
	Path, Old, New string
	Created        bool
}

// Paths returns each file that the call names in its locations, its diffs or
// its input, once. Paths from the input may be relative.
func (t *ToolCall) Paths() []string {
	var paths []string
	seen := map[string]bool{"": true}
	add := func(path string) {
		if !seen[path] {
			seen[path] = true
			paths = append(paths, path)
		}
	}
	for _, l := range t.Locations {
		add(l.Path)
	}
	for _, d := range t.Diffs {
		add(d.Path)
	}
	var input struct {
		Path     string `json:"path"`
		File     string `json:"filePath,case:ignore"`
		Absolute string `json:"absolutePath,case:ignore"`
		Notebook string `json:"notebookPath,case:ignore"`
	}
	salvage(t.Input, &input)
	for _, path := range []string{input.Path, input.File, input.Absolute, input.Notebook} {
		add(path)
	}
	return paths
}

// merge takes in an update. What the update leaves out or leaves empty stays,
// since a permission request is often barer than the call that it is about.
func (t *ToolCall) merge(u *wireUpdate) {
	t.Title = cmp.Or(u.Title, t.Title)
	t.Name = cmp.Or(u.Name, t.Name)
	t.Status = cmp.Or(ToolStatus(u.Status), t.Status)
	switch u.ToolKind {
	case "":
	case ToolRead, ToolEdit, ToolDelete, ToolMove, ToolSearch, ToolExecute, ToolThink, ToolFetch, ToolSwitchMode:
		t.Kind = u.ToolKind
	default:
		t.Kind = ToolOther
	}
	if len(u.Locations) > 0 {
		t.Locations = make([]Location, len(u.Locations))
		for i, l := range u.Locations {
			t.Locations[i] = Location{l.Path, int(l.Line)}
		}
	}
	if input := string(u.Input); input != "" && input != "null" && input != "{}" {
		t.Input = u.Input
		t.Command = cmp.Or(commandIn(u.Input), t.Command)
	}

	var diffs []Diff
	var output []string
	for _, item := range u.Content {
		switch item.Type {
		case "diff":
			diffs = append(diffs, Diff{Path: item.Path, Old: *cmp.Or(item.Old, new("")), New: item.New, Created: item.Old == nil})
		case "terminal":
			t.Terminal = item.Terminal
		case "content":
			output = append(output, joinText(item.Content))
		default:
			output = append(output, item.text())
		}
	}
	if diffs != nil {
		t.Diffs = diffs
	}
	t.Output = cmp.Or(strings.Join(output, "\n"), t.Output)
}

// commandIn finds the command in a tool's input: a shell line, or an argument list.
func commandIn(input []byte) string {
	var in struct {
		Command list[string] `json:"command"`
		Cmd     list[string] `json:"cmd"`
		Args    []string     `json:"args"`
	}
	salvage(input, &in)
	words := in.Command
	if len(words) == 0 {
		words = in.Cmd
	}
	if len(words) == 0 {
		return ""
	}
	isLine := len(words) == 1
	words = slices.Concat(words, in.Args)
	for i, word := range words {
		if i == 0 && isLine {
			continue
		}
		var err error
		if words[i], err = syntax.Quote(word, syntax.LangBash); err != nil {
			words[i] = strconv.Quote(word) // It holds a NUL, so it cannot run.
		}
	}
	return strings.Join(words, " ")
}

const (
	maxToolCalls = 1024
	maxToolBytes = MaxMessage
)

// toolCalls remembers a turn's latest tool calls.
type toolCalls struct {
	byID  map[string]*sizedCall
	order []string // oldest first
	bytes int
}

type sizedCall struct {
	ToolCall
	size int // of its largest message
}

func (ts *toolCalls) merge(u *wireUpdate, size int) (merged ToolCall, isNew bool) {
	call := ts.byID[u.ToolID]
	if isNew = call == nil; isNew {
		call = &sizedCall{ToolCall: ToolCall{ID: u.ToolID, Kind: ToolOther, Status: ToolPending}}
	}
	call.merge(u)
	if u.ToolID == "" {
		return call.ToolCall, true // Calls without an id must not inherit from each other.
	}
	if isNew {
		if ts.byID == nil {
			ts.byID = map[string]*sizedCall{}
		}
		ts.byID[u.ToolID] = call
		ts.order = append(ts.order, u.ToolID)
	}
	ts.bytes += max(size-call.size, 0)
	call.size = max(size, call.size)
	for len(ts.order) > maxToolCalls || ts.bytes > maxToolBytes && len(ts.order) > 1 {
		ts.bytes -= ts.byID[ts.order[0]].size
		delete(ts.byID, ts.order[0])
		ts.order = slices.Delete(ts.order, 0, 1)
	}
	return call.ToolCall, isNew
}
