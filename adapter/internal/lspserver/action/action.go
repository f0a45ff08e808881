// Package action says what the user can ask for in an editor: the commands and their arguments,
// the actions and their prompts, and the menu. It has no state.
package action

import (
	"fmt"
	"slices"
	"strings"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/lspserver/instruction"
	"acpbridge/adapter/internal/lspserver/project"
	"acpbridge/adapter/internal/text"
)

// The actions that take their instruction from the buffer, and so are offered only where it has one.
const (
	Comment = "comment"
	Fix     = "fix"
)

var fixAction = config.Action{
	Name: Fix, Title: "Fix this problem", Result: config.ResultEdit,
	Prompt: "Fix the problems listed below. Mend the cause rather than hiding the symptom, and change nothing else.",
}

// all returns what can be done with a selection: the built-in actions, the user's and the project's.
// One of the user's replaces the built-in one of its name.
func all(p *project.Project) []config.Action {
	actions := []config.Action{
		{Name: "explain", Title: "Explain", Result: config.ResultAnswer,
			Prompt: "Explain this code: what it is for, how it works, and anything surprising. Be brief."},
		{Name: "refactor", Title: "Refactor", Result: config.ResultEdit,
			Prompt: "Refactor this code so that it is easier to read and to change. Keep its behaviour and the project's style."},
		{Name: "tests", Title: "Write tests", Result: config.ResultEdit,
			Prompt: "Write tests for this code, edge cases included. Put them where the project keeps its tests, in the same style."},
		{Name: "document", Title: "Document", Result: config.ResultEdit,
			Prompt: "Document this code with comments in the language's usual form. Change nothing but comments."},
		{Name: "review", Title: "Review", Result: config.ResultDiagnostics,
			Prompt: "Review this code for bugs, security faults and misleading parts. Report only what is worth changing."},
	}
	for _, own := range p.Config.Actions {
		if i := slices.IndexFunc(actions, func(a config.Action) bool { return a.Name == own.Name }); i >= 0 {
			actions[i] = own
		} else {
			actions = append(actions, own)
		}
	}
	return actions
}

// Named returns the action of a name, other than a comment's.
func Named(p *project.Project, name string) (config.Action, error) {
	actions := append(all(p), fixAction)
	if i := slices.IndexFunc(actions, func(a config.Action) bool { return strings.EqualFold(a.Name, name) }); i >= 0 {
		return actions[i], nil
	}
	var names []string
	for _, a := range actions {
		names = append(names, a.Name)
	}
	return config.Action{}, fmt.Errorf("no action %q; try %s, %s", name, strings.Join(names, ", "), Comment)
}

// OfComment returns the action that an instruction comment asks for. An error is of its mention.
func OfComment(p *project.Project, comment instruction.Instruction) (a config.Action, err error) {
	a = config.Action{Name: Comment, Title: "Follow this comment", Result: config.ResultEdit}
	if comment.Question {
		a.Title, a.Result = "Answer this comment", config.ResultAnswer
	}
	a.Agent, a.Prompt, err = p.Mentioned(comment.Text)
	return a, err
}

// maxCommentSearch is how many lines of a selection are searched for an instruction comment.
const maxCommentSearch = 200

// CommentAt returns the instruction comment at a range.
func CommentAt(doc *text.Document, at text.Range) (instruction.Instruction, bool) {
	first, last := at.Lines()
	return instruction.Find(doc, first, min(last, first+maxCommentSearch))
}
