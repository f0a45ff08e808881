package turn

import (
	"crypto/sha256"
	"fmt"
	"mime"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"acpbridge/acp"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session/events"
)

const (
	maxOpenCalls = 64
	maxPlanSteps = 100
	maxPlanText  = 64 << 10
)

// Observe takes in one event. It runs on the agent's reader, and waits for no other peer.
func (r *Recorder) Observe(e acp.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.transcript == nil {
		return
	}
	if r.transcript.size+r.output.saved > r.output.limit {
		r.stop(ErrFlood)
		return
	}
	if r.observe(e) {
		r.touch()
	}
}

// observe reports whether the event is any of the agent's work.
func (t *Turn) observe(e acp.Event) bool {
	o := &t.output
	switch e.Kind {
	case acp.EventMessage:
		t.observeMessage(e)
	case acp.EventThought:
		o.accepted = true
		t.setActivity("Thinking")
		t.logChunk(events.Thought, e.Subagent, o.paths.translate(e.Text), t.chunks.kind == events.Thought)
	case acp.EventTool:
		t.observeCall(e)
	case acp.EventPlan:
		t.observePlan(e.Plan)
	case acp.EventPlanText:
		t.keepPlan(e.Text)
	case acp.EventSubagent:
		o.accepted = true
		t.logChunk(events.Message, e.Subagent, o.paths.translate(e.Text), e.Subagent == t.chunks.subagent)
	case acp.EventNotice:
		t.observeNotice(o.paths.translate(e.Text))
	case acp.EventSkipped:
		t.addNote(e.Text)
	case acp.EventCompaction:
		t.observeCompaction(e)
	case acp.EventSteered:
		t.writeSteering()
	case acp.EventUnknown:
		t.observeUnknown(e)
	default:
		return false
	}
	return true
}

func (t *Turn) observeMessage(e acp.Event) {
	o := &t.output
	if e.Replaces {
		t.endMessage()
	}
	if o.speaking && e.MessageID != o.messageID && e.MessageID != "" && o.messageID != "" {
		t.say(o.paths.pass(messageGap))
	}
	o.messageID = e.MessageID
	t.say(o.paths.pass(e.Text))
	if e.Block != nil && len(e.Block.Data) > 0 {
		t.saveBlock(e.Block)
	}
}

// saveBlock keeps an image, a sound or another file of a message or a tool beside the transcript.
func (t *Turn) saveBlock(b *acp.Block) {
	extensions, _ := mime.ExtensionsByType(b.MIME)
	name := fmt.Sprintf("%.8x%s", sha256.Sum256(b.Data), append(extensions, ".bin")[0])
	path := filepath.Join(filepath.Dir(t.path), "received-"+name)
	t.output.saved += int64(len(b.Data))
	if err := os.WriteFile(path, b.Data, 0o600); err != nil {
		t.addNote(fmt.Sprintf("The %s that %s sent could not be kept: %v.", b.Kind, t.result.Agent, err))
		return
	}
	t.addNote(fmt.Sprintf("The %s that %s sent is saved as %s.", b.Kind, t.result.Agent, path))
}

// observeNotice puts a notice that is too long for a note into the transcript as well.
func (t *Turn) observeNotice(text string) {
	short := phrase.Title(text)
	if short != phrase.Flatten(text) {
		t.writeNote(t.result.Agent + " says: " + text)
	}
	t.addNote(t.result.Agent + " says: " + short)
}

// observeUnknown only logs a notification of an extension, which the protocol lets a client ignore.
func (t *Turn) observeUnknown(e acp.Event) {
	name := phrase.Title(e.Text)
	t.log(events.Event{Kind: events.Unknown, Title: name, Text: phrase.Clip(string(e.Raw), maxDetail)})
	switch {
	case e.Status == "request":
		t.addNote(fmt.Sprintf("%s sent a request %q that the bridge could not serve. The event log has it.", t.result.Agent, name))
	case !strings.HasPrefix(name, "_"):
		t.addNote(fmt.Sprintf("%s sent the %s %q, which the bridge does not know. The event log has it.", t.result.Agent, e.Status, name))
	}
}

func (t *Turn) observeCompaction(e acp.Event) {
	switch e.Status {
	case "completed":
		t.output.accepted, t.output.served = true, true
		t.addNote(t.result.Agent + " compacted the conversation.")
	case "failed":
		t.addNote(t.result.Agent + " could not compact the conversation: " + phrase.Title(e.Text))
	default:
		t.setActivity("Compacting the conversation")
	}
}

func (t *Turn) observeCall(e acp.Event) {
	o, call := &t.output, e.Tool
	o.accepted = true
	var renamed bool // Claude names a call only once it has all its input.
	if e.New {
		t.endMessage()
		if len(o.calls) == maxOpenCalls {
			t.writeCalls()
		}
		o.calls = append(o.calls, call)
	} else if i := slices.IndexFunc(o.calls, func(c *acp.ToolCall) bool { return c.ID == call.ID }); i >= 0 {
		renamed, o.calls[i] = o.calls[i].Title != call.Title, call
	}
	if e.New || renamed || call.Status != acp.ToolPending && call.Status != acp.ToolInProgress {
		t.logCall(call, e.Subagent)
	}
	if call.Status == acp.ToolCompleted && call.Kind != acp.ToolRead { // The user has what was read.
		for _, b := range call.Blocks {
			t.saveBlock(&b)
		}
	}
	if call.Status == acp.ToolCompleted && call.InBackground() && !t.background { // After the turn, the update tells of its end.
		t.addNote(fmt.Sprintf("%s started `%s` in the background. That ends with the agent's process: after idle_timeout, or with `run`.",
			t.result.Agent, phrase.Title(o.paths.translate(call.Command))))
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
	steps := make([]events.Step, len(plan))
	for i := range plan {
		plan[i] = PlanStep{Text: phrase.Title(t.output.paths.translate(entries[i].Text)), Status: entries[i].Status}
		if steps[i] = events.Step(plan[i]); plan[i].Status == "in_progress" {
			t.setActivity(plan[i].Text)
		}
	}
	t.result.Plan, t.output.accepted = plan, true
	t.log(events.Event{Kind: events.Plan, Steps: steps})
}

// keepPlan records a whole plan, unless it is the one that the turn has.
func (t *Turn) keepPlan(text string) {
	text = t.output.paths.translate(text)
	if start := phrase.Clip(text, maxPlanText); start != t.result.PlanText {
		t.result.PlanText, t.output.accepted, t.output.served = start, true, true
		t.writeNote("Plan:\n" + text)
		t.log(events.Event{Kind: events.Plan, Text: text})
	}
}
