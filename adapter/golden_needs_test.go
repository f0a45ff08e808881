package adapter_test

import (
	"regexp"

	"github.com/rogpeppe/go-internal/txtar"

	"acpbridge/adapter/internal/test/testkit"
)

// signsOf tells from a story's text what it needs of the system.
var signsOf = []struct {
	need testkit.Need
	all  []string
}{
	{testkit.Git, []string{`(?m)^(quiet )?git `}},
	{testkit.Links, []string{`(?m)^link `}},
	{testkit.Modes, []string{`(?m)^chmod `}},
	{testkit.Shell, []string{`(?m)^\s*(sh|spawn|terminal) |terminal/create|^#!/`}},
	// The other faces reach an editor's buffers through a socket.
	{testkit.Sockets, []string{`(?m)^(-- buffer/|open |command )`, `(?m)^(& |quiet )?(prompt|more|agent_\w+|cli) `}},
}

func needsOf(story *txtar.Archive) (needs []testkit.Need) {
	text := txtar.Format(story)
	for _, signs := range signsOf {
		found := true
		for _, sign := range signs.all {
			found = found && regexp.MustCompile(sign).Match(text)
		}
		if found {
			needs = append(needs, signs.need)
		}
	}
	return needs
}
