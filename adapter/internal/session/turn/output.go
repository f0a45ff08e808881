package turn

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"acpbridge/acp"
	"acpbridge/adapter/internal/phrase"
)

const (
	maxOutput    = 64 << 20 // bytes that one turn may add to the transcript
	maxOpenCalls = 64
	maxPlanSteps = 100
	messageGap   = "\n\n"
)

// ErrFlood is the cause of a turn's context when the agent has said too much.
var ErrFlood = fmt.Errorf("the agent wrote over %d MiB in one turn, and was stopped", maxOutput>>20)

// output follows what the agent says and does in a turn. A message is the text between two
// tool calls; it stands in the transcript in one piece, so a span finds it again.
type output struct {
	messages  []message
	answer    strings.Builder // the start of the last message
	speaking  bool            // the transcript ends with the last message
	messageID string
	paths     pathFilter
	calls     []*acp.ToolCall // not yet in the transcript, since their titles may still change
	accepted  bool            // the agent has said or done something
	limit     int64
	flusher   *time.Timer
}

type message struct {
	Span
	gap int64 // how many of the line breaks before it make a blank line after the previous one
}

func (o *output) last() Span {
	if len(o.messages) == 0 {
		return Span{}
	}
	return o.messages[len(o.messages)-1].Span
}

// missingGap counts the line breaks that the last message lacks to end in a blank line.
func (o *output) missingGap() int64 {
	text := o.answer.String()
	if text == "" {
		return 0
	}
	return int64(max(0, len(messageGap)-(len(text)-len(strings.TrimRight(text, "\n")))))
}

// Accepted reports whether the agent has said or done anything in this turn.
func (r *Recorder) Accepted() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.output.accepted
}

// MarkAccepted notes that the agent has done something in this turn.
func (r *Recorder) MarkAccepted() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.output.accepted = true
}

// Answered reports whether the turn has an answer.
func (r *Recorder) Answered() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.endMessage()
	return len(r.output.messages) > 0
}

// Translate has the turn show the paths under root as rewrite gives them.
func (r *Recorder) Translate(root string, rewrite func(string) string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.output.paths = pathFilter{root: root, rewrite: rewrite}
}

// Observe takes in one event. It runs on the agent's reader, and waits for no other peer.
func (r *Recorder) Observe(e acp.Event) { r.observe(e) }

func (t *Turn) observe(e acp.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	o := &t.output
	if t.transcript.size > o.limit {
		t.stop(ErrFlood)
		return
	}
	switch e.Kind {
	case acp.EventMessage:
		if o.speaking && e.MessageID != o.messageID && e.MessageID != "" && o.messageID != "" {
			t.say(o.paths.pass(messageGap))
		}
		o.messageID = e.MessageID
		t.say(o.paths.pass(e.Text))
	case acp.EventThought:
		o.accepted = true
		t.setActivity("Thinking")
	case acp.EventTool:
		t.observeCall(e.Tool, e.New)
	case acp.EventPlan:
		t.observePlan(e.Plan)
	case acp.EventNotice:
		t.addNote(t.result.Agent + " says: " + phrase.Title(o.paths.translate(e.Text)))
	case acp.EventSkipped:
		t.addNote(e.Text)
	case acp.EventCompaction:
		t.setActivity("Compacting the conversation")
	default:
		return
	}
	if o.flusher == nil {
		o.flusher = time.AfterFunc(flushDelay, t.Flush)
	}
	t.changed.fire()
}

// say adds text to the current message, or starts one.
func (t *Turn) say(text string) {
	o := &t.output
	if !o.speaking {
		if strings.TrimSpace(text) == "" {
			return
		}
		t.writeCalls()
		t.transcript.write(messageGap)
		o.messages = append(o.messages, message{Span: Span{Offset: t.transcript.size}, gap: o.missingGap()})
		o.answer = strings.Builder{}
		o.speaking, o.accepted = true, true
		t.result.Activity, t.result.Answering = "Answering", true
	}
	current := &o.messages[len(o.messages)-1]
	if int64(o.answer.Len()) == current.Length {
		o.answer.WriteString(phrase.Prefix(text, maxAnswer-o.answer.Len()))
	}
	t.transcript.write(text)
	current.Length += int64(len(text))
}

func (t *Turn) endMessage() {
	t.say(t.output.paths.drain())
	t.output.speaking = false
}

func (t *Turn) observeCall(call *acp.ToolCall, isNew bool) {
	o := &t.output
	o.accepted = true
	if isNew {
		t.endMessage()
		if len(o.calls) == maxOpenCalls {
			t.writeCalls()
		}
		o.calls = append(o.calls, call)
	} else if i := slices.IndexFunc(o.calls, func(c *acp.ToolCall) bool { return c.ID == call.ID }); i >= 0 {
		o.calls[i] = call
	}
	if !o.speaking && call.Title != "" {
		t.setActivity(phrase.Title(o.paths.translate(call.Title)))
	}
}

func (t *Turn) writeCalls() {
	for _, call := range t.output.calls {
		line := fmt.Sprintf("Tool (%s): %s", call.Kind, phrase.Title(t.output.paths.translate(call.Title)))
		if call.Status == acp.ToolFailed {
			line += " (failed)"
		}
		t.transcript.quote(line)
	}
	t.output.calls = nil
}

func (t *Turn) observePlan(entries []acp.PlanEntry) {
	plan := make([]PlanStep, min(len(entries), maxPlanSteps))
	for i := range plan {
		plan[i] = PlanStep{Text: phrase.Title(t.output.paths.translate(entries[i].Text)), Status: entries[i].Status}
		if plan[i].Status == "in_progress" {
			t.setActivity(plan[i].Text)
		}
	}
	t.result.Plan, t.output.accepted = plan, true
}

// writeNote writes a line of the bridge's own into the transcript. The caller holds t.mu.
func (t *Turn) writeNote(text string) {
	if t.transcript == nil || t.transcript.size > t.output.limit {
		return
	}
	t.endMessage()
	t.writeCalls()
	t.transcript.quote(text)
}

// Flush brings the transcript's file up to date. A failure is reported when the turn ends.
func (t *Turn) Flush() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.output.flusher != nil {
		t.output.flusher.Stop()
		t.output.flusher = nil
	}
	if t.transcript != nil {
		_ = t.transcript.flush()
	}
}

// Said returns what the agent has said in this turn from a byte offset on: all its messages,
// with a blank line between two. It returns at most 1 MiB, and nothing only at the end.
func (t *Turn) Said(offset int64) (string, error) {
	t.Flush()
	var said strings.Builder
	for _, s := range t.spansFrom(offset) {
		room := int64(maxAnswer - said.Len())
		text, _, err := readSpan(t.path, Span{s.Offset, min(s.Length, room)})
		said.WriteString(text)
		if err != nil || int64(len(text)) < s.Length {
			return said.String(), err
		}
	}
	return said.String(), nil
}

// spansFrom returns where the transcript has the turn's messages, less their first skip bytes.
func (t *Turn) spansFrom(skip int64) []Span {
	t.mu.Lock()
	defer t.mu.Unlock()
	var spans []Span
	for _, m := range t.output.messages {
		s := Span{m.Offset - m.gap, m.Length + m.gap}
		if skip < s.Length {
			spans = append(spans, Span{s.Offset + skip, s.Length - skip})
		}
		skip = max(0, skip-s.Length)
	}
	return spans
}
