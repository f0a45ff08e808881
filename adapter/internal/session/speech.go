package session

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

var errFlood = fmt.Errorf("the agent wrote over %d MiB in one turn, and was stopped", maxOutput>>20)

// speech follows what the agent says and does in a turn. A message is the text between two
// tool calls; it stands in the transcript in one piece, so a span finds it again.
type speech struct {
	messages  []message
	answer    strings.Builder // the start of the last message
	speaking  bool            // the transcript ends with the last message
	messageID string
	paths     pathFilter
	calls     []*acp.ToolCall // not yet in the transcript, since their titles may still change
	heard     bool            // the agent has said or done something
	limit     int64
	flusher   *time.Timer
}

type message struct {
	span
	gap int64 // how many of the line breaks before it make a blank line after the previous one
}

func (s *speech) last() span {
	if len(s.messages) == 0 {
		return span{}
	}
	return s.messages[len(s.messages)-1].span
}

// missingGap counts the line breaks that the last message lacks to end in a blank line.
func (s *speech) missingGap() int64 {
	text := s.answer.String()
	if text == "" {
		return 0
	}
	return int64(max(0, len(messageGap)-(len(text)-len(strings.TrimRight(text, "\n")))))
}

// heard reports whether the agent has said or done anything in this turn.
func (t *Turn) heard() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.speech.heard
}

func (t *Turn) markHeard() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.speech.heard = true
}

// spoke reports whether the turn has an answer.
func (t *Turn) spoke() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.endMessage()
	return len(t.speech.messages) > 0
}

// translate has the turn show the paths under root as rewrite gives them.
func (t *Turn) translate(root string, rewrite func(string) string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.speech.paths = pathFilter{root: root, rewrite: rewrite}
}

// observe takes in one event. It runs on the agent's reader, and waits for no other peer.
func (t *Turn) observe(e acp.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := &t.speech
	if t.transcript.size > s.limit {
		t.stop(errFlood)
		return
	}
	switch e.Kind {
	case acp.EventMessage:
		if s.speaking && e.MessageID != s.messageID && e.MessageID != "" && s.messageID != "" {
			t.say(s.paths.pass(messageGap))
		}
		s.messageID = e.MessageID
		t.say(s.paths.pass(e.Text))
	case acp.EventThought:
		s.heard, t.result.Activity = true, "Thinking"
	case acp.EventTool:
		t.observeCall(e.Tool, e.New)
	case acp.EventPlan:
		t.observePlan(e.Plan)
	case acp.EventNotice:
		t.addNote(t.result.Agent + " says: " + oneLine(s.paths.translate(e.Text)))
	case acp.EventSkipped:
		t.addNote(e.Text)
	case acp.EventCompaction:
		t.result.Activity = "Compacting the conversation"
	default:
		return
	}
	if s.flusher == nil {
		s.flusher = time.AfterFunc(flushDelay, t.flush)
	}
	t.changed.fire()
}

// say adds text to the current message, or starts one.
func (t *Turn) say(text string) {
	s := &t.speech
	if !s.speaking {
		if strings.TrimSpace(text) == "" {
			return
		}
		t.writeCalls()
		t.transcript.write(messageGap)
		s.messages = append(s.messages, message{span: span{Offset: t.transcript.size}, gap: s.missingGap()})
		s.answer = strings.Builder{}
		s.speaking, s.heard, t.result.Activity = true, true, Answering
	}
	current := &s.messages[len(s.messages)-1]
	if int64(s.answer.Len()) == current.Length {
		s.answer.WriteString(phrase.Prefix(text, maxAnswer-s.answer.Len()))
	}
	t.transcript.write(text)
	current.Length += int64(len(text))
}

func (t *Turn) endMessage() {
	t.say(t.speech.paths.drain())
	t.speech.speaking = false
}

func (t *Turn) observeCall(call *acp.ToolCall, isNew bool) {
	s := &t.speech
	s.heard = true
	if isNew {
		t.endMessage()
		if len(s.calls) == maxOpenCalls {
			t.writeCalls()
		}
		s.calls = append(s.calls, call)
	} else if i := slices.IndexFunc(s.calls, func(c *acp.ToolCall) bool { return c.ID == call.ID }); i >= 0 {
		s.calls[i] = call
	}
	if !s.speaking && call.Title != "" {
		t.result.Activity = oneLine(s.paths.translate(call.Title))
	}
}

func (t *Turn) writeCalls() {
	for _, call := range t.speech.calls {
		line := fmt.Sprintf("Tool (%s): %s", call.Kind, oneLine(t.speech.paths.translate(call.Title)))
		if call.Status == acp.ToolFailed {
			line += " (failed)"
		}
		t.transcript.quote(line)
	}
	t.speech.calls = nil
}

func (t *Turn) observePlan(entries []acp.PlanEntry) {
	plan := make([]PlanStep, min(len(entries), maxPlanSteps))
	for i := range plan {
		plan[i] = PlanStep{Text: oneLine(t.speech.paths.translate(entries[i].Text)), Status: entries[i].Status}
		if plan[i].Status == "in_progress" {
			t.result.Activity = plan[i].Text
		}
	}
	t.result.Plan, t.speech.heard = plan, true
}

// remark writes a line of the bridge's own into the transcript. The caller holds t.mu.
func (t *Turn) remark(text string) {
	if t.transcript == nil || t.transcript.size > t.speech.limit {
		return
	}
	t.endMessage()
	t.writeCalls()
	t.transcript.quote(text)
}

// flush brings the transcript's file up to date. A failure is reported when the turn ends.
func (t *Turn) flush() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.speech.flusher != nil {
		t.speech.flusher.Stop()
		t.speech.flusher = nil
	}
	if t.transcript != nil {
		_ = t.transcript.flush()
	}
}

// Said returns what the agent has said in this turn from a byte offset on: all its messages,
// with a blank line between two. It returns at most 1 MiB, and nothing only at the end.
func (t *Turn) Said(offset int64) (string, error) {
	t.flush()
	var said strings.Builder
	for _, s := range t.spansFrom(offset) {
		room := int64(maxAnswer - said.Len())
		text, _, err := readSpan(t.path, span{s.Offset, min(s.Length, room)})
		said.WriteString(text)
		if err != nil || int64(len(text)) < s.Length {
			return said.String(), err
		}
	}
	return said.String(), nil
}

// spansFrom returns where the transcript has the turn's messages, less their first skip bytes.
func (t *Turn) spansFrom(skip int64) []span {
	t.mu.Lock()
	defer t.mu.Unlock()
	var spans []span
	for _, m := range t.speech.messages {
		s := span{m.Offset - m.gap, m.Length + m.gap}
		if skip < s.Length {
			spans = append(spans, span{s.Offset + skip, s.Length - skip})
		}
		skip = max(0, skip-s.Length)
	}
	return spans
}
