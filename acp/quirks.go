package acp

import (
	"path/filepath"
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

// withoutChangeOfDir takes from a shell's arguments a "cd" to where the shell starts
// anyway. Kimi Code adds one, and its command would not be the one that was allowed.
func withoutChangeOfDir(command TerminalCommand) []string {
	args := command.Args
	if len(args) != 2 || args[0] != "-c" || !strings.HasSuffix(command.Command, "sh") || !filepath.IsAbs(command.Dir) {
		return args
	}
	quoted := "'" + strings.ReplaceAll(command.Dir, "'", `'\''`) + "'"
	return []string{"-c", strings.TrimPrefix(args[1], "cd "+quoted+" && ")}
}
