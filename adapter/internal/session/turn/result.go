package turn

import (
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

// A Result is a snapshot of a turn. Its JSON form is what tools and scripts receive.
type Result struct {
	Session    string `json:"session"`
	Agent      string `json:"agent"`
	Status     Status `json:"status"`
	StopReason string `json:"stop_reason,omitempty"`
	View       string `json:"view"`
	// Answer is the agent's last message, up to 1 MiB. If it is cut, it goes on in the
	// transcript at NextOffset.
	Answer     string `json:"answer,omitempty"`
	NextOffset int64  `json:"next_offset,omitempty"`
	// EarlierOffset is where the transcript has the turn's first message, if Answer is not that.
	EarlierOffset int64 `json:"earlier_offset,omitempty"`

	Error    string        `json:"error,omitempty"`
	Notes    []string      `json:"notes,omitempty"`
	Usage    *Usage        `json:"usage,omitempty"`
	Changes  change.Set    `json:"changes,omitempty"`
	Git      change.GitSet `json:"git,omitempty"`
	Question *Question     `json:"request,omitempty"`  // the oldest that waits
	Activity string        `json:"activity,omitempty"` // what a running turn is doing
	Plan     []PlanStep    `json:"plan,omitempty"`
	Seconds  float64       `json:"seconds"`

	// Answering is set while the agent is in the middle of a message.
	Answering bool `json:"-"`
	// Dir is the workspace, to which the paths of Changes are relative.
	Dir string `json:"-"`
	// AnswerOffset is where Answer stands, verbatim, in the transcript.
	AnswerOffset int64 `json:"-"`
	// Err is the cause of Error. It is not stored.
	Err error `json:"-"`
}

// Report returns what the turn changed, with its notes.
func (r Result) Report() change.Report {
	return change.Report{Changes: r.Changes, Git: r.Git, Notes: r.Notes}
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
