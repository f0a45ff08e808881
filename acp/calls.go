package acp

import (
	"cmp"
	"slices"
	"strings"
)

const (
	maxToolCalls = 1024
	maxToolBytes = MaxMessage
)

// toolCalls remembers the latest tool calls, and the terminals that they show.
type toolCalls struct {
	byKey map[callKey]*knownCall
	order []callKey // oldest first
	bytes int
}

type callKey struct {
	id       string
	terminal bool
}

type knownCall struct {
	ToolCall
	streamed    tail
	impliedKind ToolKind // by an earlier title
	hasRawInput bool
	planned     chan<- ToolCall // of a request that waits for its plan
	shownBy     string          // of a terminal: the id of its call
	size        int             // of its largest message, or of what it has collected
}

// reportTool reports whether the update is about a tool call, and emits its event.
func (t *turn) reportTool(u *wireUpdate, subagent string) bool {
	var call *ToolCall
	var isNew bool
	switch u.Kind {
	case "tool_call", "tool_call_update", "tool_call_content_chunk":
		call, isNew = t.seen.tools.merge(u, len(u.params))
	case "terminal_update", "terminal_output_chunk":
		call, isNew = t.seen.tools.mergeTerminal(new(updateAs[wireTerminal](u)))
	default:
		return false
	}
	if call != nil {
		t.emit(Event{Kind: EventTool, Tool: call, New: isNew, Subagent: subagent})
	}
	return true
}

// merge returns a copy of the call after an update of size bytes.
func (ts *toolCalls) merge(u *wireUpdate, size int) (merged *ToolCall, isNew bool) {
	call, isNew := ts.find(callKey{id: u.ToolID})
	call.merge(u)
	call.passPlan()
	if call.Terminal != "" {
		terminal, _ := ts.find(callKey{call.Terminal, true})
		terminal.shownBy = call.ID
		call.show(terminal)
	}
	if u.Kind == "tool_call_content_chunk" && (len(call.Diffs) > 0 || len(call.Blocks) > 0) {
		size += call.size
	}
	ts.weigh(call, size)
	return new(call.ToolCall), isNew
}

// mergeTerminal returns a copy of the call that shows the terminal. One that no
// call shows counts as a call of its own once it has ended, and as nil before.
func (ts *toolCalls) mergeTerminal(w *wireTerminal) (merged *ToolCall, isNew bool) {
	terminal, _ := ts.find(callKey{w.ID, true})
	terminal.mergeTerminal(w)
	ts.weigh(terminal, len(terminal.Command))
	if call := ts.byKey[callKey{id: terminal.shownBy}]; call != nil {
		call.show(terminal)
		return new(call.ToolCall), false
	}
	if w.Exit == nil {
		return nil, false
	}
	alone := terminal.ToolCall
	alone.Kind, alone.Status, alone.Title, alone.Terminal = ToolExecute, ToolCompleted, alone.Command, w.ID
	return &alone, true
}

func (c *knownCall) show(terminal *knownCall) {
	if c.Input == nil {
		c.Command = cmp.Or(c.Command, terminal.Command)
	}
	c.Output, c.Exit = cmp.Or(terminal.Output, c.Output), cmp.Or(terminal.Exit, c.Exit)
}

func (ts *toolCalls) find(key callKey) (call *knownCall, isNew bool) {
	if call := ts.byKey[key]; call != nil {
		return call, false
	}
	call = &knownCall{ToolCall: ToolCall{ID: key.id, Kind: ToolOther, Status: ToolPending}}
	if key.id == "" {
		return call, true // Calls without an id must not inherit from each other.
	}
	if ts.byKey == nil {
		ts.byKey = map[callKey]*knownCall{}
	}
	ts.byKey[key] = call
	ts.order = append(ts.order, key)
	return call, true
}

// weigh accounts for a call's growth, and forgets the oldest beyond the limits.
func (ts *toolCalls) weigh(call *knownCall, size int) {
	if call.ID != "" {
		size = max(size, call.size, len(call.streamed.String()))
		ts.bytes += size - call.size
		call.size = size
	}
	for len(ts.order) > maxToolCalls || ts.bytes > maxToolBytes {
		ts.bytes -= ts.byKey[ts.order[0]].size
		delete(ts.byKey, ts.order[0])
		ts.order = slices.Delete(ts.order, 0, 1)
	}
}

// merge takes in an update. What the update leaves out or leaves empty stays,
// since a permission request is often barer than the call that it is about.
func (c *knownCall) merge(u *wireUpdate) {
	c.revealPurpose(u)
	c.Title = cmp.Or(u.Title, c.Title)
	c.Name = cmp.Or(u.Name, c.Name)
	c.Status = cmp.Or(ToolStatus(u.Status), c.Status)
	c.Kind = cmp.Or(u.ToolKind.known(), c.Kind)
	if len(u.Locations) > 0 {
		c.Locations = make([]Location, len(u.Locations))
		for i, l := range u.Locations {
			c.Locations[i] = Location{l.Path, int(l.Line)}
		}
	}
	text := c.mergeContent(u)
	c.mergeOutput(u)

	input := u.Input
	c.hasRawInput = c.hasRawInput || !isEmpty(input)
	if !c.hasRawInput && c.showsInput() && strings.HasPrefix(text, "{") && decode([]byte(text), new(object)) == nil {
		input = []byte(text)
	}
	if !isEmpty(input) {
		c.Input = input
	}
	if c.Kind == ToolOther {
		c.impliedKind = cmp.Or(c.impliedKind, kindOfTitle(c.Title))
		c.Kind = cmp.Or(c.impliedKind, ToolOther)
	}
	if !isEmpty(input) || u.ToolKind != "" {
		if line, found := commandIn(c.Input, c.Kind); found {
			c.Command = line
		}
	}
}

// mergeContent returns the text in the update's content.
func (c *knownCall) mergeContent(u *wireUpdate) string {
	var diffs []Diff
	var blocks []Block
	var texts []string
	for _, item := range u.Content {
		parts := []wireContent{item}
		switch item.Type {
		case "diff":
			diffs = append(diffs, item.diffs()...)
			continue
		case "terminal":
			c.Terminal = item.Terminal
			continue
		case "content":
			parts = item.Content
		}
		texts = append(texts, joinText(parts))
		for _, part := range parts {
			if b := part.block(); b != nil && b.Data != nil {
				blocks = append(blocks, *b)
			}
		}
	}
	text := strings.Join(texts, "\n")
	if u.Kind == "tool_call_content_chunk" {
		if c.streamed.String() == "" {
			c.streamed.add(c.Output)
		}
		c.streamed.add(text)
		c.Output, c.Diffs, c.Blocks = c.streamed.String(), append(c.Diffs, diffs...), append(c.Blocks, blocks...)
		return ""
	}
	if diffs != nil {
		c.Diffs = diffs
	}
	if text != "" {
		c.Output, c.Blocks, c.streamed = text, blocks, tail{}
	}
	return text
}

// diffs reads a diff of either version.
func (w *wireContent) diffs() []Diff {
	if w.Changes == nil {
		return []Diff{{Path: w.Path, Old: *cmp.Or(w.Old, new("")), New: w.New, Created: w.Old == nil}}
	}
	diffs := make([]Diff, max(len(w.Changes), 1))
	for i, c := range w.Changes {
		diffs[i] = Diff{Path: c.Path, From: c.From, Created: c.Operation == "add", Deleted: c.Operation == "delete"}
	}
	diffs[0].Patch = w.Patch.Text
	return diffs
}
