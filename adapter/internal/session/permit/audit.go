package permit

import (
	"cmp"
	"fmt"
	"strings"

	"acpbridge/acp"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/sandbox"
)

// maxAudited bounds what an audit remembers.
const maxAudited = 1 << 16

// An audit finds the commands that the agent ran without asking.
type audit struct {
	checked map[string]bool // ids of tool calls and terminals, and command lines, that the policy has seen
	unasked []string        // the first few
	count   int
}

func (g *Gate) markChecked(keys ...string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.audit.mark(keys...)
}

func (a *audit) mark(keys ...string) {
	if a.checked == nil || len(a.checked) > maxAudited {
		a.checked = map[string]bool{}
	}
	for _, key := range keys {
		a.checked[key] = key != ""
	}
}

// Audit takes in a tool call as the agent reports it.
func (g *Gate) Audit(call *acp.ToolCall) {
	if call.Kind != acp.ToolExecute || call.Status != acp.ToolCompleted && call.Status != acp.ToolFailed {
		return
	}
	s := g.scope()
	if s == nil || !g.countUnasked(call) {
		return
	}
	command := cmp.Or(call.Command, call.Title)
	if verdict := s.policy.Rules.Line(command); verdict.Decision == sandbox.Denied {
		g.asker.Note(fmt.Sprintf("The agent did not ask before `%s`, which would have been rejected: %s.", phrase.Title(g.files.ToUser(command)), verdict.Reason))
	}
}

func (g *Gate) countUnasked(call *acp.ToolCall) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	a := &g.audit
	if a.checked[call.ID] || a.checked[call.Terminal] || a.checked[digest(call.Command)] {
		return false
	}
	a.mark(call.ID)
	if a.count++; len(a.unasked) < 3 {
		a.unasked = append(a.unasked, "`"+phrase.Title(g.files.ToUser(cmp.Or(call.Command, call.Title)))+"`")
	}
	return true
}

// ReportUnasked notes the commands that the agent has run without asking since the last call.
func (g *Gate) ReportUnasked(agent string) {
	g.mu.Lock()
	list, count := strings.Join(g.audit.unasked, ", "), g.audit.count
	if count > len(g.audit.unasked) {
		list += " and more"
	}
	g.audit.unasked, g.audit.count = nil, 0
	g.mu.Unlock()
	if count > 0 {
		g.asker.Note(fmt.Sprintf("%s ran or tried %s without asking, unseen by the policy and the deny rules: %s.", agent, phrase.Count(count, "command"), list))
	}
}
