package acptest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

// A Script is a parsed script. Any number of agents may follow it at once.
type Script struct {
	sections []*section
	declared map[string][][]string // the arguments of each declaration, by its name
	starts   atomic.Int64          // of agents in this process
}

// A section holds the commands for a step. Zero conditions fit anything.
type section struct {
	step     string
	nth, run int
	contains string
	commands []command
}

type command struct {
	name string
	args []string
	then *command // what if, unless, as and nowait govern
}

// A form is how many words a command takes, and what comes after them.
type form struct {
	words int
	rest  rest
}

type rest int

const (
	nothing rest = iota
	moreWords
	restOfLine
	aCommand
)

func formOf(name string) (form, bool) {
	switch name {
	case "await", "withdraw", "again", "obey", "hang", "deaf", "compact":
		return form{}, true
	case "big", "cat", "exists", "rm", "stop", "sleep", "flood", "exit", "mode", "state":
		return form{1, nothing}, true
	case "mv", "usage", "visit", "subagent":
		return form{2, nothing}, true
	case "replace":
		return form{3, nothing}, true
	case "done", "plan":
		return form{0, moreWords}, true
	case "read", "terminal", "form", "wait", "choose", "quiz":
		return form{1, moreWords}, true
	case "tool", "ask":
		return form{2, moreWords}, true
	case "say", "think", "update", "sh", "spawn", "reply", "print", "stray", "stderr", "output":
		return form{0, restOfLine}, true
	case "chunks", "write", "call", "notify", "put", "append", "fail":
		return form{1, restOfLine}, true
	case "nowait":
		return form{0, aCommand}, true
	case "if", "unless", "as":
		return form{1, aCommand}, true
	}
	return form{}, false
}

// Parse reads a script. The package comment has the language.
func Parse(text string) (*Script, error) {
	s := &Script{sections: []*section{{step: "prompt"}}, declared: map[string][][]string{}}
	for i, line := range strings.Split(text, "\n") {
		if err := s.add(strings.TrimSpace(line)); err != nil {
			return nil, fmt.Errorf("script line %d: %w", i+1, err)
		}
	}
	if len(s.sections[0].commands) == 0 {
		s.sections = s.sections[1:]
	}
	return s, nil
}

func (s *Script) add(line string) error {
	if line == "" || line[0] == '#' {
		return nil
	}
	switch name, rest, _ := strings.Cut(line, " "); name {
	case "on":
		sec, err := parseSection(rest)
		s.sections = append(s.sections, sec)
		return err
	case "can", "option", "modes", "models", "commands", "auth", "ignore", "protocol", "also":
		args, err := splitWords(rest)
		if len(args) == 0 || name == "option" && len(args) < 2 {
			return cmp.Or(err, fmt.Errorf("%s needs more words", name))
		}
		s.declared[name] = append(s.declared[name], args)
		return err
	default:
		c, err := parseCommand(line)
		last := s.sections[len(s.sections)-1]
		last.commands = append(last.commands, c)
		return err
	}
}

func parseSection(line string) (*section, error) {
	words, err := splitWords(line)
	if err != nil {
		return nil, err
	}
	steps := strings.Fields(`start login initialize authenticate logout new load resume close delete
		prompt cancel set_mode set_model set_config_option steering`)
	if len(words) == 0 || !slices.Contains(steps, words[0]) {
		return nil, fmt.Errorf("on needs one of these steps: %s", strings.Join(steps, " "))
	}
	sec := &section{step: words[0]}
	for i := 1; i < len(words); i++ {
		if n, err := strconv.Atoi(words[i]); err == nil && words[i-1] == "run" {
			sec.run = n
		} else if err == nil {
			sec.nth = n
		} else if words[i] != "run" {
			sec.contains = words[i]
		}
	}
	return sec, nil
}

func parseCommand(line string) (c command, err error) {
	c.name, line, _ = strings.Cut(strings.TrimSpace(line), " ")
	f, ok := formOf(c.name)
	if !ok {
		return c, fmt.Errorf("unknown command %q", c.name)
	}
	for range f.words {
		if strings.TrimSpace(line) == "" {
			return c, fmt.Errorf("%s needs %d words", c.name, f.words)
		}
		var word string
		if word, line, err = cutWord(line); err != nil {
			return c, err
		}
		c.args = append(c.args, word)
	}
	switch line = strings.TrimSpace(line); f.rest {
	case moreWords:
		var words []string
		words, err = splitWords(line)
		c.args = append(c.args, words...)
	case restOfLine:
		if text, err := strconv.Unquote(line); err == nil && line[0] != '\'' {
			line = text
		}
		c.args = append(c.args, line)
	case aCommand:
		c.then = new(command)
		*c.then, err = parseCommand(line)
	case nothing:
		if line != "" {
			err = fmt.Errorf("%s takes %d words", c.name, f.words)
		}
	}
	return c, err
}

func splitWords(line string) (words []string, err error) {
	for err == nil && strings.TrimSpace(line) != "" {
		var word string
		word, line, err = cutWord(line)
		words = append(words, word)
	}
	return words, err
}

// cutWord allows quotes to begin inside a word, as in key="a value".
func cutWord(line string) (word, rest string, err error) {
	line = strings.TrimSpace(line)
	i := strings.IndexAny(line, " \"`")
	if i < 0 {
		return line, "", nil
	}
	if line[i] == ' ' {
		return line[:i], line[i:], nil
	}
	quoted, err := strconv.QuotedPrefix(line[i:])
	if err != nil {
		return "", "", fmt.Errorf("bad quotes in %s", line)
	}
	text, err := strconv.Unquote(quoted)
	return line[:i] + text, line[i+len(quoted):], err
}

// find returns the commands for the nth occurrence of a step.
func (s *Script) find(step string, nth, run int, prompt string) []command {
	var commands []command
	most := -1
	for _, sec := range s.sections {
		fits := sec.step == step && cmp.Or(sec.nth, nth) == nth && cmp.Or(sec.run, run) == run && strings.Contains(prompt, sec.contains)
		if conditions := min(sec.nth, 1) + min(sec.run, 1) + min(len(sec.contains), 1); fits && conditions > most {
			commands, most = sec.commands, conditions
		}
	}
	return commands
}

// words returns the arguments of all declarations of a name.
func (s *Script) words(name string) []string { return slices.Concat(s.declared[name]...) }

func (s *Script) ignores(what string) bool { return slices.Contains(s.words("ignore"), what) }
