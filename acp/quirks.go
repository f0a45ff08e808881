package acp

import (
	"slices"
	"strings"
)

// kindOfTitle recognises the tools of Kimi Code, Droid and Cline that come as ToolOther.
func kindOfTitle(title string) ToolKind {
	switch {
	case title == "ExitPlanMode", title == "Approve Spec":
		return ToolSwitchMode
	case strings.HasPrefix(title, "apply_patch: "):
		return ToolEdit
	default:
		return ""
	}
}

// showsInput recognises the calls of Kimi Code, which has their arguments only as
// their text until they are allowed. The text of other calls may be the model's
// own description, and must not pass for what runs.
func (c *knownCall) showsInput() bool {
	return (c.Status == ToolPending || c.Status == ToolInProgress) &&
		slices.Contains([]string{"Bash", "Shell", "Read", "Write", "Edit", "Grep", "Glob", "FetchURL"}, c.Title)
}

// noteLeftPlanMode follows Kimi Code out of plan mode, which it leaves without an update.
func (s *Session) noteLeftPlanMode(t *turn, u *wireUpdate) {
	if ToolStatus(u.Status) != ToolCompleted {
		return
	}
	if call := t.seen.tools.byKey[callKey{id: u.ToolID}]; call == nil || call.impliedKind != ToolSwitchMode {
		return
	}
	s.mu.Lock()
	mode, _ := s.settings.find(Mode)
	left := mode.Current == "plan" && slices.Contains(mode.Values, "default")
	if left {
		s.settings.note(Mode, "default")
	}
	s.mu.Unlock()
	if left {
		t.emit(Event{Kind: EventSettings})
	}
}
