package turn

import (
	"strings"

	"acpbridge/acp"
	"acpbridge/adapter/internal/change"
)

// Status says where a turn stands.
type Status string

// The statuses of a turn. Done means that the agent ended its turn, not that it succeeded.
const (
	Running    Status = "running"
	NeedsInput Status = "needs_input"
	Done       Status = "done"
	Incomplete Status = "incomplete"
	Cancelled  Status = "cancelled"
	Failed     Status = "failed"
)

// The values of Result.View.
const (
	ContainedView = "contained"
	MirrorView    = "mirror"
	DirectView    = "direct"
)

// Ended reports whether the status is final.
func (s Status) Ended() bool { return s != Running && s != NeedsInput }

// A Result is a snapshot of a turn.
type Result struct {
	Session    string
	Agent      string
	Turn       int // its number in the session, from 1; 0 while it is queued, and if it is from format 1
	Status     Status
	StopReason string
	View       string
	Remote     string // where the agent runs, if not on this machine
	Dir        string // the workspace, to which the paths of Changes are relative

	// Answer is the agent's last message, up to 1 MiB. It stands in the transcript at
	// AnswerOffset. If it is cut, it goes on there at NextOffset.
	Answer                   string
	AnswerOffset, NextOffset int64
	// EarlierOffset is where the transcript has the turn's first message, if Answer is not that.
	EarlierOffset int64
	// Background is the start of what the transcript has at BackgroundOffset: what the agent
	// said and did by itself before a new turn, or since a stored one. Its heading says which.
	Background       string
	BackgroundOffset int64

	Err      error // not stored
	Error    string
	Notes    []string
	Usage    *Usage
	Changes  change.Set
	Git      change.GitSet
	Question *Question // the oldest that waits
	Plan     []PlanStep
	PlanText string // the plan that the agent proposed in full, up to 64 KiB
	Seconds  float64

	Activity  string // what a running turn is doing
	Answering bool   // the agent is in the middle of a message
}

// Report returns what the turn changed, with its notes.
func (r Result) Report() change.Report {
	return change.Report{Changes: r.Changes, Git: r.Git, Notes: r.Notes}
}

// UnseenPlan returns the plan that the agent proposed, unless the answer or the question has it.
func (r Result) UnseenPlan() string {
	plan := strings.TrimSpace(r.PlanText)
	if strings.Contains(r.Answer, plan) || r.Question != nil && strings.Contains(r.Question.Detail, plan) {
		return ""
	}
	return plan
}

// Usage is what one turn cost, as far as the agent says.
type Usage struct {
	InputTokens       int64   `json:"input_tokens"`
	OutputTokens      int64   `json:"output_tokens"`
	CachedReadTokens  int64   `json:"cached_read_tokens,omitempty"`
	CachedWriteTokens int64   `json:"cached_write_tokens,omitempty"`
	ThoughtTokens     int64   `json:"thought_tokens,omitempty"`
	Cost              float64 `json:"cost,omitempty"`
	Currency          string  `json:"currency,omitempty"`
}

// UsageOf converts what an agent reports.
func UsageOf(u acp.Usage) Usage {
	return Usage{u.Input, u.Output, u.CachedRead, u.CachedWrite, u.Thought, u.Cost, u.Currency}
}

// A PlanStep is one entry of the agent's plan.
type PlanStep struct {
	Text   string `json:"text"`
	Status string `json:"status"` // pending, in_progress or completed
}
