package permit

import (
	"testing"

	"acpbridge/acp"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/workspace"
	"acpbridge/sandbox"
)

func TestPolicy(t *testing.T) {
	at := func(kind acp.ToolKind, places ...workspace.Place) act { return act{kind: kind, places: places} }
	running := func(kind acp.ToolKind, d sandbox.Decision, places ...workspace.Place) act {
		return act{kind: kind, places: places, command: &sandbox.Verdict{Decision: d}}
	}
	policies := [...]Policy{
		{Permissions: config.Ask},
		{Permissions: config.Ask, Direct: true},
		{Permissions: config.ApproveAll},
		{Permissions: config.ApproveAll, ReadOnly: true},
		{Permissions: config.ApproveReads},
		{Permissions: config.DenyAll},
	}
	type row = [len(policies)]decision
	reading := row{allow, allow, allow, allow, allow, reject}
	anythingElse := row{ask, ask, allow, allow, reject, reject}
	riskyEdit := row{ask, ask, allow, reject, reject, reject}
	never := row{reject, reject, reject, reject, reject, reject}

	for name, c := range map[string]struct {
		act  act
		want row
	}{
		"read":                       {at(acp.ToolRead, workspace.Inside), reading},
		"search with no location":    {at(acp.ToolSearch), reading},
		"read outside":               {at(acp.ToolRead, workspace.Inside, workspace.Outside), anythingElse},
		"read under .git":            {at(acp.ToolRead, workspace.Sensitive), anythingElse},
		"read of a hidden file":      {at(acp.ToolRead, workspace.Hidden), never},
		"read that runs a command":   {running(acp.ToolRead, sandbox.Undecided, workspace.Inside), anythingElse},
		"edit":                       {at(acp.ToolEdit, workspace.Inside), row{allow, ask, allow, reject, reject, reject}},
		"edit with no location":      {at(acp.ToolEdit), riskyEdit},
		"move out of the workspace":  {at(acp.ToolMove, workspace.Inside, workspace.Outside), riskyEdit},
		"delete of agent's settings": {at(acp.ToolDelete, workspace.Sensitive), riskyEdit},
		"command":                    {running(acp.ToolExecute, sandbox.Undecided, workspace.Inside), anythingElse},
		"allowed command":            {running(acp.ToolExecute, sandbox.Allowed), row{allow, allow, allow, allow, reject, reject}},
		"allowed command, outside":   {running(acp.ToolExecute, sandbox.Allowed, workspace.Outside), anythingElse},
		"denied command":             {running(acp.ToolExecute, sandbox.Denied), never},
		"fetch":                      {at(acp.ToolFetch), anythingElse},
		"unknown tool":               {at(acp.ToolOther, workspace.Inside), anythingElse},
	} {
		for i, p := range policies {
			if got := p.decide(c.act).decision; got != c.want[i] {
				t.Errorf("%s under %+v: decision %d, want %d", name, p, got, c.want[i])
			}
		}
	}
}
