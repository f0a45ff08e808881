package turn

import (
	"acpbridge/acp"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session/events"
)

const (
	maxLogged = 2 * maxOutput // bytes that one turn may add to the event log
	maxDetail = 16 << 10      // bytes of a tool's output, or of an unknown message, in the log
)

// A chunkRun gathers one speaker's chunks into one event of the log.
type chunkRun struct {
	kind      events.Kind
	text      []byte
	subagent  string
	continues bool
}

// log adds an event to the session's log. The caller holds t.mu, here and below.
func (t *Turn) log(e events.Event) {
	t.logChunks()
	if t.transcript != nil && (t.events.Size() < maxLogged || e.Kind == events.End) {
		e.Turn, e.Background = t.result.Turn, t.background
		t.events.Add(e)
	}
}

func (t *Turn) logChunk(kind events.Kind, subagent, text string, continues bool) {
	run := &t.chunks
	if !continues || kind != run.kind || subagent != run.subagent || len(run.text) > maxAnswer {
		t.logChunks()
	}
	if len(run.text) == 0 {
		run.kind, run.subagent, run.continues = kind, subagent, continues
	}
	run.text = append(run.text, text...)
}

func (t *Turn) logChunks() {
	if run := t.chunks; len(run.text) > 0 {
		t.chunks.text = nil
		t.log(events.Event{Kind: run.kind, Text: string(run.text), Subagent: run.subagent, Continues: run.continues})
	}
}

func (t *Turn) logCall(call *acp.ToolCall, subagent string) {
	translate := t.output.paths.translate
	e := events.Event{
		Kind: events.Tool, Subagent: subagent, ID: call.ID, Tool: string(call.Kind), Status: string(call.Status),
		Title: phrase.Title(translate(call.Title)), Command: translate(call.Command), Output: translate(call.Output),
	}
	if over := len(e.Output) - maxDetail; over > 0 {
		e.Output = "…" + e.Output[len(phrase.Prefix(e.Output, over)):]
	}
	for _, path := range call.Paths() {
		e.Paths = append(e.Paths, translate(path))
	}
	t.log(e)
}

func (t *Turn) logEnd(res Result) {
	e := events.Event{Kind: events.End, Status: string(res.Status), Text: res.Error}
	for _, c := range res.Changes {
		e.Changes = append(e.Changes, events.Change{Path: c.Path, Kind: string(c.Kind), Added: c.Added, Removed: c.Removed, State: string(c.State)})
	}
	for _, g := range res.Git {
		e.Git = append(e.Git, g.Summary())
	}
	if u := res.Usage; u != nil {
		e.Usage = events.Usage{Input: u.InputTokens, Output: u.OutputTokens, Cost: u.Cost, Currency: u.Currency}
	}
	t.log(e)
}
