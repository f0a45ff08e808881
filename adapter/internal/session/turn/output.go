package turn

import (
	"fmt"
	"strings"

	"acpbridge/acp"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session/events"
)

const (
	maxOutput  = 64 << 20 // bytes that one turn may add to the transcript
	messageGap = "\n\n"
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
	served    bool            // it has done what needs no answer
	limit     int64           // of the transcript's size
	saved     int64           // bytes of images and the like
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

// say adds text to the current message, or starts one.
func (t *Turn) say(text string) {
	o := &t.output
	continues := o.speaking
	if !continues {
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
	t.logChunk(events.Message, "", text, continues)
	current.Length += int64(len(text))
}

func (t *Turn) endMessage() {
	if t.transcript != nil {
		t.say(t.output.paths.drain())
	}
	t.output.speaking = false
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

// Said returns what the agent has said in this turn from a byte offset on: all its messages,
// with a blank line between two. It returns at most 1 MiB, and nothing only at the end.
func (t *Turn) Said(offset int64) (string, error) {
	t.flush()
	var said strings.Builder
	path, spans := t.spansFrom(offset)
	for _, s := range spans {
		room := int64(maxAnswer - said.Len())
		text, _, err := readSpan(path, Span{s.Offset, min(s.Length, room)})
		said.WriteString(text)
		if err != nil || int64(len(text)) < s.Length {
			return said.String(), err
		}
	}
	return said.String(), nil
}

// spansFrom returns where the transcript has the turn's messages, less their first skip bytes.
func (t *Turn) spansFrom(skip int64) (path string, spans []Span) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, m := range t.output.messages {
		s := Span{m.Offset - m.gap, m.Length + m.gap}
		if skip < s.Length {
			spans = append(spans, Span{s.Offset + skip, s.Length - skip})
		}
		skip = max(0, skip-s.Length)
	}
	return t.path, spans
}
