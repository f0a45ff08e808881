package store

import (
	"time"

	"acpbridge/adapter/internal/change"
)

// format numbers the layout of a session's files. The types below are that layout. Format 1
// lacks the event log and the numbers of turns; a session keeps it until it is first opened.
const format = 2

// A Record is what is stored of a session, beside its transcript and its changes.
type Record struct {
	Format  int       `json:"format"`
	ID      string    `json:"id"`
	Agent   string    `json:"agent"`
	Dir     string    `json:"dir"`
	File    string    `json:"file,omitempty"`
	Remote  string    `json:"remote,omitempty"` // where its agent runs, if not on this machine
	Title   string    `json:"title"`
	Updated time.Time `json:"updated"`

	Direct          bool `json:"direct,omitempty"`
	DirectOnRequest bool `json:"direct_on_request,omitempty"` // a request chose that view, not the user
	ReadOnlyShares  bool `json:"read_only_shares,omitempty"`

	Conversation string   `json:"conversation,omitempty"` // the agent's own id for the session
	BegunIn      string   `json:"begun_in,omitempty"`     // the agent's working directory, if the conversation is bound to that
	Deletable    bool     `json:"deletable,omitempty"`    // the agent can delete the conversation
	Counted      Usage    `json:"counted,omitzero"`       // the conversation's totals, where the agent reports only those
	Settings     Settings `json:"settings,omitzero"`
	Questions    int      `json:"questions,omitempty"` // asked so far; numbers the next one
	Allowed      []string `json:"allowed,omitempty"`   // digests of the commands that are allowed for the session
	Turns        int      `json:"turns,omitempty"`     // begun so far
	Turns1       int      `json:"turns1,omitempty"`    // how many of those were in format 1
	Told         int      `json:"told,omitempty"`      // how far into the history of its changes the agent has been told

	// Transcribed is the transcript's length when Last ended.
	Transcribed int64   `json:"transcribed"`
	Last        Outcome `json:"last"`
	Answer      Span    `json:"answer"` // where the transcript has the last answer
	Held        int     `json:"held,omitempty"`
}

// An Outcome is how a turn ended.
type Outcome struct {
	Session       string        `json:"session"`
	Agent         string        `json:"agent"`
	Turn          int           `json:"turn,omitempty"`
	Status        string        `json:"status"`
	StopReason    string        `json:"stop_reason,omitempty"`
	View          string        `json:"view"`
	EarlierOffset int64         `json:"earlier_offset,omitempty"`
	Error         string        `json:"error,omitempty"`
	Notes         []string      `json:"notes,omitempty"`
	Usage         *Usage        `json:"usage,omitempty"`
	Changes       change.Set    `json:"changes,omitempty"`
	Git           change.GitSet `json:"git,omitempty"`
	Plan          []PlanStep    `json:"plan,omitempty"`
	PlanText      string        `json:"plan_text,omitempty"`
	Seconds       float64       `json:"seconds"`
}

// Settings are what a session's requests have chosen.
type Settings struct {
	Model  string `json:"model,omitempty"`
	Mode   string `json:"mode,omitempty"`
	Effort string `json:"effort,omitempty"`
}

// Usage counts tokens and money.
type Usage struct {
	InputTokens       int64   `json:"input_tokens"`
	OutputTokens      int64   `json:"output_tokens"`
	CachedReadTokens  int64   `json:"cached_read_tokens,omitempty"`
	CachedWriteTokens int64   `json:"cached_write_tokens,omitempty"`
	ThoughtTokens     int64   `json:"thought_tokens,omitempty"`
	Cost              float64 `json:"cost,omitempty"`
	Currency          string  `json:"currency,omitempty"`
}

// A PlanStep is one entry of an agent's plan.
type PlanStep struct {
	Text   string `json:"text"`
	Status string `json:"status"`
}

// A Span is a stretch of the transcript, in bytes.
type Span struct {
	Offset int64 `json:"offset"`
	Length int64 `json:"length"`
}
