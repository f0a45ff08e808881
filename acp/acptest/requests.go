package acptest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A reply holds the members of the client's results that scripts use.
type reply struct {
	Content    any
	TerminalID string
	Output     string
	Answers    map[string]string
	Outcome    struct{ Outcome, OptionID string }
}

func (s *step) ask(name string, args []string) error {
	switch name {
	case "read":
		return s.read(args)
	case "write":
		if _, ok := s.call("fs/write_text_file", object{"path": s.path(args[0]), "content": args[1]}); ok {
			s.result = "ok"
		}
	case "ask":
		s.askPermission(args)
	case "terminal":
		s.runInTerminal(args)
	case "form":
		fields := object{}
		for _, field := range args[1:] {
			fields[field] = object{"type": "string"}
		}
		schema := object{"type": "object", "properties": fields, "required": args[1:]}
		s.call("elicitation/create", object{"mode": "form", "message": args[0], "requestedSchema": schema})
	case "choose":
		choices := each(args[1:], func(choice string) object { return object{"const": choice, "title": choice} })
		fields := object{"question_0": object{"type": "string", "oneOf": choices}, "question_0_custom": object{"type": "string", "title": "Other"}}
		s.call("elicitation/create", object{"mode": "form", "message": args[0], "requestedSchema": object{"type": "object", "properties": fields}})
	case "quiz":
		s.quiz(args[0], args[1:])
	case "visit":
		s.call("elicitation/create", object{"mode": "url", "message": args[0], "url": args[1], "elicitationId": "e1"})
	case "call", "notify":
		params, err := parseObject(args[1])
		if err != nil {
			return err
		}
		if name == "call" {
			s.call(args[0], params)
		} else {
			s.send(object{"method": args[0], "params": params})
		}
	case "withdraw", "await":
		if s.posted == nil {
			return errors.New("no request is waiting")
		}
		if name == "withdraw" {
			s.send(object{"method": "$/cancel_request", "params": object{"requestId": s.postedID}})
		}
		s.await(s.posted)
		s.posted = nil
	}
	return nil
}

func (s *step) read(args []string) error {
	params := object{"path": s.path(args[0])}
	for i, key := range []string{"line", "limit"}[:min(len(args)-1, 2)] {
		n, err := strconv.Atoi(args[i+1])
		if err != nil {
			return err
		}
		params[key] = n
	}
	if r, ok := s.call("fs/read_text_file", params); ok {
		s.result = fmt.Sprint(r.Content)
	}
	return nil
}

func (s *step) askPermission(args []string) {
	call, keys := s.toolCall(args)
	// The lasting options come first, to catch a client that goes by position.
	options := []object{
		{"optionId": "always", "name": "Always", "kind": "allow_always"},
		{"optionId": "allow", "name": "Allow", "kind": "allow_once"},
		{"optionId": "never", "name": "Never", "kind": "reject_always"},
		{"optionId": "reject", "name": "Reject", "kind": "reject_once"},
	}
	if kinds, ok := keys["options"]; ok {
		options = slices.DeleteFunc(options, func(o object) bool { return !strings.Contains(kinds, fmt.Sprint(o["kind"])) })
	}
	if choices, ok := keys["choices"]; ok {
		options = each(strings.Split(choices, ","), func(name string) object {
			return object{"optionId": strings.ToLower(name), "name": name, "kind": "allow_once"}
		})
		options = append(options, object{"optionId": "reject", "name": "Reject", "kind": "reject_once"})
	}
	s.requestPermission(call, options)
}

func (s *step) quiz(question string, choices []string) {
	call, _ := s.toolCall([]string{"think", "Ask user 1 question"})
	options := each(choices, func(choice string) object { return object{"label": choice} })
	call["rawInput"] = object{"questions": []object{{"question": question, "options": options}}}
	s.requestPermission(call, []object{
		{"optionId": "allow", "name": "Submit", "kind": "allow_once"},
		{"optionId": "reject", "name": "Cancel", "kind": "reject_once"},
	})
}

func (s *step) requestPermission(call object, options []object) {
	params := object{"toolCall": call, "options": options}
	if s.v2.Load() {
		params = object{"title": cmp.Or[any](call["title"], "Allow?"), "subject": object{"type": "tool_call", "toolCall": call}, "options": options}
	}
	if r, ok := s.call("session/request_permission", params); ok {
		s.result = cmp.Or(r.Answers["0"], r.Outcome.OptionID, r.Outcome.Outcome)
	}
}

func (s *step) runInTerminal(args []string) {
	params := object{"command": args[0]}
	if len(args) > 1 {
		params["args"] = args[1:]
	}
	created, ok := s.call("terminal/create", params)
	if !ok {
		return
	}
	s.call("terminal/wait_for_exit", object{"terminalId": created.TerminalID})
	r, _ := s.call("terminal/output", object{"terminalId": created.TerminalID})
	s.call("terminal/release", object{"terminalId": created.TerminalID})
	s.result = r.Output
}

// call sets the result to the answer's JSON or error, and reports success.
func (s *step) call(method string, params object) (reply, bool) {
	if _, ok := params["sessionId"]; !ok && s.session.id != "" {
		params["sessionId"] = cmp.Or(s.subagent, s.session.id)
	} else if !ok {
		params["requestId"] = s.request.ID
	}
	id, answer := s.post(method, params)
	if s.nowait {
		s.postedID, s.posted = id, answer
		return reply{}, false
	}
	return s.await(answer)
}

func (s *step) await(answer chan *message) (r reply, ok bool) {
	select {
	case <-s.life.Done():
		return r, false
	case m := <-answer:
		if m.Error != nil {
			s.result = fmt.Sprintf("error %d: %s", m.Error.Code, m.Error.Message)
			return r, false
		}
		s.result = string(m.Result)
		ok = json.Unmarshal(m.Result, &r) == nil
	}
	if r.TerminalID != "" {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.session.terminal = r.TerminalID
	}
	return r, ok
}
