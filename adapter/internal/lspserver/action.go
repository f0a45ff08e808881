package lspserver

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/phrase"
)

// The actions that take their instruction from the buffer, and so are offered only where it has one.
const (
	actionComment = "comment"
	actionFix     = "fix"
)

var fixAction = config.Action{
	Name: actionFix, Title: "Fix this problem", Result: config.ResultEdit,
	Prompt: "Fix the problems listed below. Mend the cause rather than hiding the symptom, and change nothing else.",
}

// actions returns what can be done with a selection: the built-in actions, the user's and the project's.
// One of the user's replaces the built-in one of its name.
func (p *project) actions() []config.Action {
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
	for _, own := range p.config.Actions {
		if i := slices.IndexFunc(actions, func(a config.Action) bool { return a.Name == own.Name }); i >= 0 {
			actions[i] = own
		} else {
			actions = append(actions, own)
		}
	}
	return actions
}

// action returns the action of a name, other than a comment's.
func (p *project) action(name string) (config.Action, bool) {
	actions := append(p.actions(), fixAction)
	if i := slices.IndexFunc(actions, func(a config.Action) bool { return strings.EqualFold(a.Name, name) }); i >= 0 {
		return actions[i], true
	}
	return config.Action{}, false
}

// commentAction returns the action that an instruction comment asks for. An error is of its mention.
func (p *project) commentAction(words string, question bool) (a config.Action, err error) {
	a = config.Action{Name: actionComment, Title: "Follow this comment", Result: config.ResultEdit}
	if question {
		a.Title, a.Result = "Answer this comment", config.ResultAnswer
	}
	a.Agent, a.Prompt, err = p.mentioned(words)
	return a, err
}

var mention = regexp.MustCompile(`(^|\s)@([\pL\pN_-]+)(?:[,:]?(?:\s+|$)|[.?!]$)`)

// mentioned returns the first agent that words name with an @, and the words without that. If there is none, a name
// that opens the words and is no file, or that is a slip for an agent's, is an error: it was not meant for the default agent.
func (p *project) mentioned(words string) (agent, rest string, err error) {
	for _, m := range mention.FindAllStringSubmatchIndex(words, -1) {
		name := words[m[4]:m[5]]
		if _, known := p.config.Agents[name]; known {
			return name, strings.TrimSpace(words[:m[3]] + words[m[1]:]), nil
		}
		meant := m[0] == 0 || slices.ContainsFunc(p.config.Names(), func(known string) bool { return isSlip(name, known) })
		if meant && err == nil && !p.has(name) {
			_, err = p.config.Agent(name)
		}
	}
	return "", words, err
}

// isSlip reports whether a word is a name but for its case, one letter, or the order of its letters.
func isSlip(word, name string) bool {
	word, name = strings.ToLower(word), strings.ToLower(name)
	letters := func(s string) string { return string(slices.Sorted(slices.Values([]rune(s)))) }
	distance := levenshtein.ComputeDistance(phrase.Prefix(word, 4*len(name)), name)
	return distance <= 1 || distance == 2 && letters(word) == letters(name)
}

// has reports whether the project has a file or directory of this name at its top.
func (p *project) has(name string) bool {
	_, err := os.Lstat(filepath.Join(p.dir, name))
	return p.dir != "" && err == nil
}

// agentFor returns the agent that works where none is named. It is "" if none is installed.
func (s *server) agentFor(p *project) string {
	return cmp.Or(s.agent, s.settings.agent, p.defaultAgent)
}

// label is how messages and titles start.
func label(agent string) string { return cmp.Or(agent, "acp") }
