package acp

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
)

// geminiPlan begins the title of Gemini's request to leave plan mode. The rest is the plan's file.
const geminiPlan = "Requesting plan approval for: "

// kindOfTitle recognises the tools of Kimi Code, Droid, Gemini and Cline that come as ToolOther.
func kindOfTitle(title string) ToolKind {
	switch {
	case title == "ExitPlanMode", title == "Approve Spec", strings.HasPrefix(title, geminiPlan):
		return ToolSwitchMode
	case strings.HasPrefix(title, "apply_patch: "):
		return ToolEdit
	default:
		return ""
	}
}

// revealPurpose rewrites an update that hides what its call does.
func (c *knownCall) revealPurpose(u *wireUpdate) {
	if strings.HasPrefix(u.ToolID, "enter_plan_mode__") && u.Title != "" { // Gemini's title is only its reason.
		u.Title = "Enter plan mode: " + u.Title
	}
	if strings.HasPrefix(cmp.Or(u.Title, c.Title), "spawn_agent: ") { // Cline's subagents never ask.
		u.ToolKind = ToolExecute
	}
	if c.Input != nil || !isEmpty(u.Input) || u.Title != "Bash" || len(u.Content) != 1 {
		return
	}
	// Of a subagent's command, Kimi Code gives only the first 50 characters, in a sentence.
	for _, lead := range []string{"Running: ", "Starting background: "} {
		if command, ok := strings.CutPrefix(joinText(u.Content[0].Content), "Requesting approval to "+lead); ok {
			key := "command"
			if strings.HasSuffix(command, "…") {
				key = "start_of_command"
			}
			u.ToolKind, u.Title = ToolExecute, command
			u.Input, _ = codec{}.Marshal(object{key: command}) // It was a part of one message.
		}
	}
}

// revealModeChange rewrites the message in which Gemini says that its mode has changed.
func (s *Session) revealModeChange(u *wireUpdate) {
	if u.Kind != "agent_message_chunk" || len(u.Content) != 1 {
		return
	}
	if mode, ok := strings.CutPrefix(u.Content[0].Text, "[MODE_UPDATE] "); ok && slices.Contains(s.Choice(Mode).Values, mode) {
		u.Kind, u.Mode = "current_mode_update", mode
	}
}

// planPatience is how long a request to approve a plan waits for that plan.
const planPatience = 2 * time.Second

// awaitPlan is for Claude, whose request can overtake the update that has its plan. It runs on the
// reader, and its result off it, to return the call that the request is about.
func (ts *toolCalls) awaitPlan(p Permission) func(context.Context) ToolCall {
	call := ts.byKey[callKey{id: p.Tool.ID}]
	if call == nil || call.Name != "ExitPlanMode" || p.Plan() != "" {
		return func(context.Context) ToolCall { return p.Tool }
	}
	planned := make(chan ToolCall, 1)
	call.planned = planned
	return func(ctx context.Context) ToolCall {
		select {
		case tool := <-planned:
			return tool
		case <-time.After(planPatience):
		case <-ctx.Done():
		}
		return p.Tool
	}
}

// passPlan ends awaitPlan once the call has a plan.
func (c *knownCall) passPlan() {
	if c.planned != nil && (Permission{Tool: c.ToolCall}).Plan() != "" {
		c.planned <- c.ToolCall
		c.planned = nil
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
	if len(args) != 2 || args[0] != "-c" || !strings.HasSuffix(command.Command, "sh") || !isAbsolute(command.Dir) {
		return args
	}
	quoted := "'" + strings.ReplaceAll(command.Dir, "'", `'\''`) + "'"
	return []string{"-c", strings.TrimPrefix(args[1], "cd "+quoted+" && ")}
}
