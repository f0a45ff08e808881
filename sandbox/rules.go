package sandbox

import "acpbridge/sandbox/internal/shell"

// A Decision is what [Rules] make of a command.
type Decision int

// The decisions.
const (
	Undecided Decision = iota // no rule settles it
	Allowed                   // every command in it matches an allow rule
	Denied                    // a command in it matches a deny rule
)

// A Verdict is a decision and, for a denial, its reason.
type Verdict struct {
	Decision Decision
	Reason   string
}

// Rules judge commands by their shell syntax, without running anything. They
// see through quoting, pipes, substitutions and wrappers such as "sh -c" and
// "env", but not into scripts or programs: they are a guard against accidents.
// Rules are safe for concurrent use.
type Rules struct{ rules shell.Rules }

// NewRules compiles rules such as "git push". A word that ends in * matches by
// its prefix.
//
// A deny rule matches its program by any path, with its options in any place.
// An allow rule matches only a command that starts with its very words. Built-in
// deny rules always apply. They cover wiping disks and the home directory,
// gaining privileges, running a download, reverse shells, start-up files and
// schedulers, and killing by name.
func NewRules(home string, deny, allow []string) (*Rules, error) {
	rules, err := shell.NewRules(home, deny, allow)
	if err != nil {
		return nil, err
	}
	return &Rules{*rules}, nil
}

// Line judges a line, or a script, of POSIX shell or Bash. One that does not
// parse is never allowed, and one too large to judge is denied.
func (r *Rules) Line(line string) Verdict {
	return r.Terminal(TerminalCommand{Command: line})
}

// Terminal judges what [Terminals.Create] would run.
func (r *Rules) Terminal(c TerminalCommand) Verdict {
	switch v := r.rules.Check(c.Command, c.Args, c.Env); {
	case v.Denial != "":
		return Verdict{Denied, v.Denial}
	case v.Allowed && (!isWindows || len(c.Args) > 0 || splitsAlikeInCmd(c.Command)):
		return Verdict{Decision: Allowed}
	}
	return Verdict{}
}
