// Package public is the JSON of a turn that hosts and scripts receive, from the MCP tools and
// from --json. Its names are kept in every release, whatever becomes of the session's own types.
package public

import (
	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/session/turn"
)

// A Turn has the fields that docs/mcp.md describes.
type Turn struct {
	Session       string          `json:"session"`
	Agent         string          `json:"agent"`
	Number        int             `json:"turn,omitempty"`
	Status        turn.Status     `json:"status"`
	StopReason    string          `json:"stop_reason,omitempty"`
	View          string          `json:"view"`
	Remote        string          `json:"remote,omitempty"`
	Answer        string          `json:"answer,omitempty"`
	NextOffset    int64           `json:"next_offset,omitempty"`
	EarlierOffset int64           `json:"earlier_offset,omitempty"`
	Error         string          `json:"error,omitempty"`
	Notes         []string        `json:"notes,omitempty"`
	Usage         *turn.Usage     `json:"usage,omitempty"`
	Changes       change.Set      `json:"changes,omitempty"`
	Git           change.GitSet   `json:"git,omitempty"`
	Question      *turn.Question  `json:"request,omitempty"`
	Activity      string          `json:"activity,omitempty"`
	Plan          []turn.PlanStep `json:"plan,omitempty"`
	PlanText      string          `json:"plan_text,omitempty"`
	Background    string          `json:"background,omitempty"`
	Seconds       float64         `json:"seconds"`
}

// TurnOf shares r's lists.
func TurnOf(r turn.Result) Turn {
	return Turn{
		Session: r.Session, Agent: r.Agent, Number: r.Turn, Status: r.Status, StopReason: r.StopReason, View: r.View, Remote: r.Remote,
		Answer: r.Answer, NextOffset: r.NextOffset, EarlierOffset: r.EarlierOffset,
		Error: r.Error, Notes: r.Notes, Usage: r.Usage, Changes: r.Changes, Git: r.Git,
		Question: r.Question, Activity: r.Activity, Plan: r.Plan,
		PlanText: r.UnseenPlan(), Background: r.Background, Seconds: r.Seconds,
	}
}
