package acptest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A step is the agent's reaction to one message.
type step struct {
	*process
	name    string
	nth     int
	request *message
	session *session
	prompt  string
	turn    context.Context // ends when a prompt is cancelled
	endTurn context.CancelFunc

	result   string
	usage    object
	answer   object // once it is sent
	tools    int
	lastTool string
	nowait   bool
	subagent string // the session that updates and requests are for, if not the step's own
	accepted bool   // the prompt, in version 2
	postedID int
	posted   chan *message
	joins    bool // its prompt steers the running turn
}

var errSectionEnded = errors.New("the section has ended")

func (s *step) perform() {
	defer s.endTurn()
	err := s.doAll(s.script.find(s.name, s.nth, s.run, s.prompt))
	if err != nil && !errors.Is(err, errSectionEnded) {
		s.exit(scriptError{err})
	}
	if s.answer == nil {
		s.reply(nil)
	}
}

func (s *step) doAll(commands []command) error {
	for _, c := range commands {
		if s.life.Err() != nil {
			return errSectionEnded
		}
		if c.name != "fail" {
			s.accept()
		}
		if err := s.do(c); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
	}
	return nil
}

func (s *step) do(c command) error {
	args := make([]string, len(c.args))
	for i, arg := range c.args {
		args[i] = s.expand(arg, slices.Contains([]string{"update", "reply", "call", "notify"}, c.name))
	}
	switch c.name {
	case "if", "unless":
		if (s.result == args[0]) == (c.name == "if") {
			return s.do(*c.then)
		}
		return nil
	case "nowait":
		s.nowait = true
		defer func() { s.nowait = false }()
		return s.do(*c.then)
	case "as":
		s.subagent = args[0]
		defer func() { s.subagent = "" }()
		return s.do(*c.then)
	case "say", "think", "chunks", "big", "tool", "done", "output", "plan", "mode", "compact", "state", "subagent", "update":
		return s.report(c.name, args)
	case "read", "write", "ask", "terminal", "form", "choose", "quiz", "visit", "call", "notify", "await", "withdraw":
		return s.ask(c.name, args)
	case "cat", "exists", "put", "append", "replace", "rm", "mv", "sh", "spawn":
		var err error
		if s.result, err = s.useTool(c.name, args); err != nil {
			s.result += "error: " + err.Error()
		}
		return nil
	case "stop", "reply", "fail", "again", "usage":
		return s.conclude(c.name, args)
	default:
		return s.control(c.name, args)
	}
}

func (s *step) control(name string, args []string) error {
	switch name {
	case "obey":
		script, err := Parse(s.prompt)
		if err != nil {
			return err
		}
		return s.doAll(script.find("prompt", s.nth, s.run, ""))
	case "wait":
		return s.wait(args)
	case "sleep":
		d, err := time.ParseDuration(args[0])
		s.sleep(d)
		return err
	case "hang":
		<-s.life.Done()
	case "deaf":
		s.deaf.Store(true)
	case "flood":
		return s.flood(args[0])
	case "print":
		s.record("<! ", []byte(args[0]+"\n"))
		s.write([]byte(args[0] + "\n"))
	case "stray":
		s.record("<! ", []byte(args[0]+"\n"))
		s.write([]byte(args[0]))
	case "stderr":
		fmt.Fprintln(s.stderr, args[0])
	case "exit":
		code, err := strconv.Atoi(args[0])
		if err != nil {
			return err
		}
		s.exit(exitCode(code))
	}
	return nil
}

func (s *step) wait(args []string) error {
	switch {
	case len(args) == 1 && args[0] == "cancel":
		<-s.turn.Done()
	case len(args) == 1 && args[0] == "steer":
		select {
		case s.result = <-s.session.steers:
		case <-s.turn.Done():
		}
	case len(args) == 2 && args[0] == "file":
		for s.turn.Err() == nil && !exists(s.path(args[1])) {
			s.sleep(2 * time.Millisecond)
		}
	default:
		return errors.New("it takes cancel, steer, or file and a path")
	}
	return nil
}

func (s *step) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-s.turn.Done():
	}
}

func (s *step) flood(what string) error {
	line, write := []byte(strings.Repeat("flood ", 16)+"\n"), s.write
	switch what {
	case "chunks":
		line = encode(s.chunk("agent_message_chunk", string(line)))
	case "requests":
		line = encode(object{"id": 0, "method": "_flood", "params": object{}})
	case "line":
		line = line[:len(line)-1]
	case "stderr":
		write = func(data []byte) { _, _ = s.stderr.Write(data) } // The flood goes on regardless.
	case "stdout":
	default:
		return fmt.Errorf("cannot flood %q", what)
	}
	s.record("<! ", []byte("(a flood of "+what+")\n"))
	for block := slices.Repeat(line, 256); s.life.Err() == nil; {
		write(block)
	}
	return nil
}

var variable = regexp.MustCompile(`\$(prompt|result|cwd|session|turn|run|pid|model|mode|effort|terminal)\b|\$\{env\.\w+\}`)

func (s *step) expand(text string, inJSON bool) string {
	return variable.ReplaceAllStringFunc(text, func(name string) string {
		value := s.lookUp(strings.Trim(name, "${}"))
		if inJSON {
			quoted, _ := json.Marshal(value) // Any string can be encoded.
			value = string(quoted[1 : len(quoted)-1])
		}
		return value
	})
}

func (s *step) lookUp(name string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch name {
	case "prompt":
		return s.prompt
	case "result":
		return s.result
	case "cwd":
		return s.session.dir
	case "session":
		return s.session.id
	case "terminal":
		return s.session.terminal
	case "turn":
		return strconv.Itoa(s.nth)
	case "run":
		return strconv.Itoa(s.run)
	case "pid":
		return strconv.Itoa(os.Getpid())
	case "model", "mode":
		return s.setting(name)
	case "effort":
		return cmp.Or(s.setting(name), s.setting("reasoning_effort"))
	}
	return os.Getenv(strings.TrimPrefix(name, "env."))
}

// path leaves ".." in place, for the client to deal with.
func (s *step) path(name string) string {
	dir := s.lookUp("cwd")
	if filepath.IsAbs(name) || strings.HasPrefix(name, "/") || dir == "" {
		return name
	}
	return dir + string(filepath.Separator) + filepath.FromSlash(name)
}

func parseObject(text string) (object, error) {
	o := object{}
	if text == "" {
		return o, nil
	}
	dec := json.NewDecoder(strings.NewReader(text))
	dec.UseNumber()
	return o, dec.Decode(&o)
}
