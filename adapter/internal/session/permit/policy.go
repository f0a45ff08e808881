package permit

import (
	"fmt"
	"slices"

	"acpbridge/acp"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/workspace"
	"acpbridge/sandbox"
)

const readOnly = "this turn is read-only"

type decision int

const (
	reject decision = iota
	ask
	allow
)

// A ruling is a decision, and the reason to give for it.
type ruling struct {
	decision decision
	reason   string
}

// An act is what an agent wants to do, as far as a policy cares. Titles play no part.
type act struct {
	kind    acp.ToolKind
	places  []workspace.Place
	own     bool             // it names only files of the agent's own state
	command *sandbox.Verdict // what the rules say of its command, if it carries one
}

func (a act) edits() bool {
	return a.kind == acp.ToolEdit || a.kind == acp.ToolDelete || a.kind == acp.ToolMove
}

func (a act) reads() bool {
	return a.kind == acp.ToolRead || a.kind == acp.ToolSearch || a.kind == acp.ToolThink
}

// ordinary reports whether the act runs no command and stays among the workspace's ordinary files.
func (a act) ordinary() bool {
	return a.command == nil && !slices.ContainsFunc(a.places, func(p workspace.Place) bool { return p != workspace.Inside })
}

// A Policy decides what an agent may do in one turn.
type Policy struct {
	Permissions config.Permissions
	Rules       *sandbox.Rules
	Direct      bool
	ReadOnly    bool
	Own         []string // the agent's own state, which it may reach through fs/*
}

// AllowsEdits reports whether the permissions let any edit through.
func AllowsEdits(p config.Permissions) bool { return p == config.Ask || p == config.ApproveAll }

// KeepsEdits reports whether the turn's changes may reach the workspace.
func (p Policy) KeepsEdits() bool { return !p.ReadOnly && AllowsEdits(p.Permissions) }

func (p Policy) String() string { return fmt.Sprintf("permissions = %q", p.Permissions) }

func (p Policy) decide(a act) ruling {
	byPolicy := p.String()
	switch {
	case a.command != nil && a.command.Decision == sandbox.Denied:
		return ruling{reject, a.command.Reason}
	case slices.Contains(a.places, workspace.Hidden):
		return ruling{reject, "the file is hidden from agents"}
	case p.Permissions == config.DenyAll:
		return ruling{reject, byPolicy}
	case a.edits() && p.ReadOnly:
		return ruling{reject, readOnly}
	case p.Permissions == config.ApproveAll, a.reads() && a.ordinary():
		return ruling{allow, byPolicy}
	case p.Permissions != config.Ask:
		return ruling{reject, byPolicy}
	case a.edits() && a.ordinary() && len(a.places) > 0 && !p.Direct:
		return ruling{allow, "an edit in the mirror"}
	case a.command != nil && a.command.Decision == sandbox.Allowed && !slices.Contains(a.places, workspace.Outside):
		return ruling{allow, "allow_commands"}
	}
	return ruling{decision: ask}
}
