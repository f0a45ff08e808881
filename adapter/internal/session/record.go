package session

import (
	"acpbridge/acp"
	"acpbridge/adapter/internal/session/agent"
	"acpbridge/adapter/internal/session/store"
	"acpbridge/adapter/internal/session/turn"
)

// This file converts between what is stored and what is in use, so that either can change alone.

func outcomeOf(res turn.Result) store.Outcome {
	o := store.Outcome{
		Session: res.Session, Agent: res.Agent, Turn: res.Turn, Status: string(res.Status), StopReason: res.StopReason, View: res.View,
		EarlierOffset: res.EarlierOffset, Error: res.Error, Notes: res.Notes, Usage: (*store.Usage)(res.Usage),
		Changes: res.Changes, Git: res.Git, PlanText: res.PlanText, Seconds: res.Seconds,
	}
	for _, step := range res.Plan {
		o.Plan = append(o.Plan, store.PlanStep(step))
	}
	return o
}

// resultOf returns the last turn's result, without its answer.
func resultOf(rec *store.Record) turn.Result {
	o := rec.Last
	res := turn.Result{
		Session: o.Session, Agent: o.Agent, Turn: o.Turn, Status: turn.Status(o.Status), StopReason: o.StopReason, View: o.View,
		EarlierOffset: o.EarlierOffset, Error: o.Error, Notes: o.Notes, Usage: (*turn.Usage)(o.Usage),
		Changes: o.Changes, Git: o.Git, PlanText: o.PlanText, Seconds: o.Seconds, Dir: rec.Dir, Remote: rec.Remote,
	}
	for _, step := range o.Plan {
		res.Plan = append(res.Plan, turn.PlanStep(step))
	}
	return res
}

func memoryOf(rec *store.Record) *agent.Memory {
	u := rec.Counted
	return &agent.Memory{
		Conversation: rec.Conversation, BegunIn: rec.BegunIn, Deletable: rec.Deletable, Settings: agent.Settings(rec.Settings),
		Counted: acp.Usage{
			Input: u.InputTokens, Output: u.OutputTokens, CachedRead: u.CachedReadTokens, CachedWrite: u.CachedWriteTokens,
			Thought: u.ThoughtTokens, Cost: u.Cost, Currency: u.Currency,
		},
	}
}

func remember(rec *store.Record, m *agent.Memory) {
	rec.Conversation, rec.BegunIn, rec.Deletable = m.Conversation, m.BegunIn, m.Deletable
	rec.Counted, rec.Settings = store.Usage(turn.UsageOf(m.Counted)), store.Settings(m.Settings)
}
