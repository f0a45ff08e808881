// Package shell finds the commands that a line of shell would run, without running it, and
// checks them against rules.
package shell

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Verdict is what the rules make of a command. The zero value settles nothing.
type Verdict struct {
	Allowed bool   // every command in it matches an allow rule
	Denial  string // why it is denied, if it is
}

// Rules are the user's rules, on top of the built-in ones.
type Rules struct {
	home        string // slash-separated
	deny, allow []rule
}

// NewRules compiles rules such as "git push".
func NewRules(home string, deny, allow []string) (*Rules, error) {
	denied, denyErr := parseRules(deny)
	allowed, allowErr := parseRules(allow)
	if err := cmp.Or(denyErr, allowErr); err != nil {
		return nil, err
	}
	return &Rules{home: path.Clean(filepath.ToSlash(cmp.Or(home, "/home/~"))), deny: denied, allow: allowed}, nil
}

// Check analyses a program with its arguments or, if there are none, a script.
func (r *Rules) Check(command string, args, env []string) Verdict {
	a := newAnalyzer(r)
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		a.assign(name, value)
	}
	if len(args) == 0 {
		a.script(command, unknown)
	} else {
		a.call(append([]string{command}, args...), unknown)
	}
	return Verdict{Allowed: a.denial == "" && a.allowed && !a.unsure, Denial: a.denial}
}

// A rule is a program and its first arguments.
type rule []string

func parseRules(texts []string) ([]rule, error) {
	var rules []rule
	for _, text := range texts {
		var r rule
		a := newAnalyzer(&Rules{home: unknown})
		for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(text)) {
			if err != nil {
				r = nil
				break
			}
			r = append(r, a.fields(word)...)
		}
		if len(r) > 1 && r[len(r)-1] == "*" {
			r = r[:len(r)-1]
		}
		if len(r) == 0 || a.unsure || slices.ContainsFunc(r, isUnknown) {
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
