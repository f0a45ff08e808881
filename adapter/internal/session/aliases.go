package session

import (
	"acpbridge/adapter/internal/session/agent"
	"acpbridge/adapter/internal/session/turn"
)

// Names that have moved to the packages turn and agent.
type (
	Turn     = turn.Turn
	Result   = turn.Result
	Status   = turn.Status
	Question = turn.Question
	Answer   = turn.Answer
	Usage    = turn.Usage
	PlanStep = turn.PlanStep

	AgentInfo    = agent.Info
	Choice       = agent.Choice
	Command      = agent.Command
	LoginMethod  = agent.LoginMethod
	LoginOptions = agent.LoginOptions
)

// Names that have moved to the packages turn and agent.
const (
	Running         = turn.Running
	NeedsInput      = turn.NeedsInput
	Done            = turn.Done
	Incomplete      = turn.Incomplete
	Cancelled       = turn.Cancelled
	Failed          = turn.Failed
	Answering       = "Answering"
	QuestionTimeout = turn.QuestionTimeout
	LoginNeeded     = agent.LoginNeeded
	LoginNotAsked   = agent.LoginNotAsked
)

// ErrStaleQuestion has moved to package turn.
var ErrStaleQuestion = turn.ErrStaleQuestion
