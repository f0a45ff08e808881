package sandbox

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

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
type Rules struct {
	home        string // slash-separated
	deny, allow []rule
}

// NewRules compiles rules such as "git push". A word that ends in * matches by
// its prefix.
//
// A deny rule matches its program by any path, with its options in any place.
// An allow rule matches only a command that starts with its very words. Built-in
// deny rules always apply. They cover wiping disks and the home directory,
// gaining privileges, running a download, reverse shells, start-up files and
// schedulers, and killing by name.
func NewRules(home string, deny, allow []string) (*Rules, error) {
	denied, denyErr := parseRules(deny)
	allowed, allowErr := parseRules(allow)
	if err := cmp.Or(denyErr, allowErr); err != nil {
		return nil, err
	}
	return &Rules{home: path.Clean(filepath.ToSlash(cmp.Or(home, "/home/~"))), deny: denied, allow: allowed}, nil
}

// Line judges a line, or a script, of POSIX shell or Bash. One that does not
// parse is never allowed, and one too large to judge is denied.
func (r *Rules) Line(line string) Verdict {
	return r.Terminal(TerminalCommand{Command: line})
}

// Terminal judges what [Terminals.Create] would run.
func (r *Rules) Terminal(c TerminalCommand) Verdict {
	j := newJudge(r)
	for _, entry := range c.Env {
		name, value, _ := strings.Cut(entry, "=")
		j.assign(name, value)
	}
	if len(c.Args) == 0 {
		j.script(c.Command, unknown)
	} else {
		j.call(append([]string{c.Command}, c.Args...), unknown)
	}
	return j.verdict()
}

// A rule is a program and its first arguments.
type rule []string

func parseRules(texts []string) ([]rule, error) {
	var rules []rule
	for _, text := range texts {
		var r rule
		j := newJudge(&Rules{home: unknown})
		for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(text)) {
			if err != nil {
				r = nil
				break
			}
			r = append(r, j.fields(word)...)
		}
		if len(r) > 1 && r[len(r)-1] == "*" {
			r = r[:len(r)-1]
		}
		if len(r) == 0 || j.unsure || slices.ContainsFunc(r, isUnknown) {
			return nil, fmt.Errorf(`command rule %q: write one program and its first arguments, such as "git push", with no operators, variables or ~`, text)
		}
		rules = append(rules, r)
	}
	return rules, nil
}

// allows reports whether args start with the rule's words.
func (r rule) allows(args []string) bool {
	return len(args) >= len(r) && slices.EqualFunc(r, args[:len(r)], func(want, got string) bool {
		return !isUnknown(got) && wordMatches(want, got)
	})
}

// denies reports whether args are a use of the rule's command, when words are
// compared by match.
func (r rule) denies(args []string, match func(want, got string) bool) bool {
	if !match(programName(r[0]), programName(args[0])) {
		return false
	}
	rest := args[1:]
	for _, want := range r[1:] {
		if isOption(want) {
			if !slices.ContainsFunc(args[1:], func(got string) bool { return match(want, got) }) && !hasOptions(args[1:], want) {
				return false
			}
			continue
		}
		i := nextOperand(rest, func(got string) bool { return match(want, got) })
		if i < 0 {
			return false
		}
		rest = rest[i+1:]
	}
	return true
}

// nextOperand returns the index of a wanted word that comes before any other
// operand, or -1. A word after an option may be its value, and is passed over.
func nextOperand(args []string, wanted func(string) bool) int {
	for i, arg := range args {
		if wanted(arg) {
			return i
		}
		mayBeValue := i > 0 && isOption(args[i-1]) && !strings.Contains(args[i-1], "=")
		if !isOption(arg) && !strings.HasPrefix(arg, "+") && !mayBeValue {
			break
		}
	}
	return -1
}

func wordMatches(want, got string) bool {
	prefix, open := strings.CutSuffix(want, "*")
	return want == got || open && strings.HasPrefix(got, prefix)
}

// programName returns the name by which a program is known on every system.
func programName(program string) string {
	name := strings.ToLower(program[strings.LastIndexAny(program, `/\`)+1:])
	return strings.TrimSuffix(strings.TrimSuffix(name, ".exe"), ".cmd")
}

func isOption(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

func isShortOption(arg string) bool { return isOption(arg) && arg[1] != '-' }

// hasOptions reports whether args hold a long option, or every letter of a
// group of short ones, however those are grouped.
func hasOptions(args []string, want string) bool {
	var letters strings.Builder
	for _, arg := range args {
		if name, _, _ := strings.Cut(arg, "="); name == want {
			return true
		}
		if isShortOption(arg) {
			letters.WriteString(arg[1:])
		}
	}
	return isShortOption(want) && !strings.ContainsFunc(want[1:], func(letter rune) bool {
		return !strings.ContainsRune(letters.String(), letter)
	})
}

func hasAnyOption(args []string, options ...string) bool {
	return slices.ContainsFunc(options, func(option string) bool { return hasOptions(args, option) })
}

func operands(args []string) []string { return slices.DeleteFunc(slices.Clone(args), isOption) }
