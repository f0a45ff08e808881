package acp

import (
	"cmp"
	"math"
)

// Usage is what one turn used, as far as the agent says. Some agents count only
// their last call of the model.
type Usage struct {
	Input, Output, CachedRead, CachedWrite, Thought int64 // tokens

	Cost     float64
	Currency string // such as "USD"; empty if the agent gives no cost
}

func (u Usage) plusTokens(v Usage, sign int64) Usage {
	u.Input += sign * v.Input
	u.Output += sign * v.Output
	u.CachedRead += sign * v.CachedRead
	u.CachedWrite += sign * v.CachedWrite
	u.Thought += sign * v.Thought
	return u
}

// wireUsage matches inputTokens and input_tokens alike.
type wireUsage struct {
	Input       integer `json:"inputTokens,case:ignore"`
	Output      integer `json:"outputTokens,case:ignore"`
	CachedRead  integer `json:"cachedReadTokens,case:ignore"`
	CachedWrite integer `json:"cachedWriteTokens,case:ignore"`
	Thought     integer `json:"thoughtTokens,case:ignore"`
}

func (w *wireUsage) tokens() Usage {
	return Usage{
		Input: int64(w.Input), Output: int64(w.Output), Thought: int64(w.Thought),
		CachedRead: int64(w.CachedRead), CachedWrite: int64(w.CachedWrite),
	}
}

func (w *wireUsage) plus(v *wireUsage) *wireUsage {
	if v == nil {
		return w
	}
	return &wireUsage{w.Input + v.Input, w.Output + v.Output, w.CachedRead + v.CachedRead, w.CachedWrite + v.CachedWrite, w.Thought + v.Thought}
}

// wireMeta holds the places outside the specification where agents put usage and a command's output.
type wireMeta struct {
	Usage *wireUsage `json:"usage"`
	Quota struct {
		Count *wireUsage `json:"token_count"`
	} `json:"quota"`

	Output      *wireTerminal `json:"terminal_output"`
	OutputDelta *wireTerminal `json:"terminal_output_delta"`
	Exit        *wireExit     `json:"terminal_exit"`
}

func (m *wireMeta) usage() *wireUsage { return cmp.Or(m.Usage, m.Quota.Count) }

type wireCost struct {
	Amount   float64 `json:"amount"`
	Currency string  `json:"currency"`
}

// A meter works out each turn's usage from what a session reports.
type meter struct {
	cumulative bool
	started    bool
	streamed   Usage    // the sum of the counts on this turn's updates
	cost       wireCost // the session's, so far
	counted    Usage    // the session's totals when the last turn ended
}

func (m *meter) begin() {
	if !m.started {
		m.started, m.counted.Cost = true, m.cost.Amount // A restored session may come with its cost.
	}
	m.streamed = Usage{}
}

func (m *meter) end(reported *wireUsage) Usage {
	u := m.streamed
	if reported != nil {
		u = reported.tokens()
	}
	if reported != nil && m.cumulative {
		total := u
		if d := total.plusTokens(m.counted, -1); min(d.Input, d.Output, d.CachedRead, d.CachedWrite, d.Thought) >= 0 {
			u = d // Otherwise the agent has begun to count afresh.
		}
		total.Cost = m.counted.Cost
		m.counted = total
	}
	u.Cost, u.Currency = m.cost.Amount, m.cost.Currency
	if u.Cost >= m.counted.Cost {
		// Rounding takes away the noise of subtracting binary fractions.
		u.Cost = math.Round((u.Cost-m.counted.Cost)*1e9) / 1e9
	}
	m.counted.Cost = m.cost.Amount
	return u
}
