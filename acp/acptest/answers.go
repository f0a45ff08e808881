package acptest

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
)

func (s *step) conclude(name string, args []string) error {
	switch name {
	case "stop":
		s.reply(object{"stopReason": args[0]})
	case "reply":
		members, err := parseObject(args[0])
		if err != nil {
			return err
		}
		s.reply(members)
	case "fail":
		code, err := strconv.Atoi(args[0])
		if err != nil {
			return err
		}
		failure := object{"code": code, "message": args[1]}
		if data, err := parseObject(args[1]); err == nil {
			failure["message"], failure["data"] = "Internal error", data
		}
		s.respond("error", failure)
		return errSectionEnded
	case "again":
		if s.answer == nil {
			s.reply(nil)
		}
		s.send(s.answer)
	case "usage":
		input, err1 := strconv.Atoi(args[0])
		output, err2 := strconv.Atoi(args[1])
		s.usage = object{"inputTokens": input, "outputTokens": output, "totalTokens": input + output}
		return errors.Join(err1, err2)
	}
	return nil
}

func (s *step) respond(key string, value object, updates ...object) {
	s.answer = object{"id": s.request.ID, key: value}
	if s.name == "prompt" {
		s.mu.Lock()
		s.session.running = false
		s.mu.Unlock()
	}
	if s.accepted {
		s.answer = s.idle(key, value)
	}
	if s.request.ID != nil {
		s.send(append([]object{s.answer}, updates...)...)
	}
}

// reply sends the usual result, with members added or removed.
func (s *step) reply(members object) {
	s.accept()
	result := s.usualResult()
	if result == nil {
		s.respond("error", object{"code": -32601, "message": "Method not found"})
		return
	}
	maps.Copy(result, members)
	maps.DeleteFunc(result, func(_ string, v any) bool { return v == nil })

	var updates []object
	if names := s.script.words("commands"); names != nil && slices.Contains([]string{"new", "load", "resume"}, s.name) {
		commands := each(names, func(name string) object {
			command := object{"name": name, "description": "Runs " + name}
			if s.v2.Load() {
				command["type"] = "command"
			}
			return command
		})
		updates = append(updates, s.update(object{"sessionUpdate": "available_commands_update", "availableCommands": commands}))
	}
	s.respond("result", result, updates...)
	if s.joins { // Only now, so that what the turn says about it follows the answer.
		select {
		case s.session.steers <- s.prompt:
		case <-s.life.Done():
		}
	}
}

// usualResult is nil for a method that the agent lacks.
func (s *step) usualResult() object {
	s.mu.Lock()
	defer s.mu.Unlock()
	params := &s.request.Params
	switch s.name {
	case "initialize":
		if s.v2.Load() {
			return s.script.introduction2()
		}
		return s.script.introduction()
	case "steering":
		return s.steer()
	case "new":
		result := s.settings()
		result["sessionId"] = s.session.id
		return result
	case "load", "resume":
		return s.settings()
	case "prompt":
		result := object{"stopReason": "end_turn"}
		if s.turn.Err() != nil {
			result["stopReason"] = "cancelled"
		}
		if s.usage != nil {
			result["usage"] = s.usage
		}
		return result
	case "set_mode", "set_model":
		setting := strings.TrimPrefix(s.name, "set_")
		if s.script.words(setting+"s") == nil {
			return nil
		}
		s.session.settings[setting] = params.ModeID + params.ModelID
		return object{}
	case "set_config_option":
		s.session.settings[params.ConfigID] = params.Value
		return object{"configOptions": s.options()}
	case "authenticate", "logout", "close", "delete":
		return object{}
	}
	return nil
}

// steer decides whether a prompt joins the running turn. It needs mu held.
func (s *step) steer() object {
	switch {
	case !s.session.running:
		return object{"outcome": "promptRequired"}
	case len(s.session.steers) == cap(s.session.steers):
		return object{"outcome": "failed"}
	}
	s.joins = true
	return object{"outcome": "injected"}
}

func (s *Script) can(word string) bool {
	return s.words("can") == nil || slices.Contains(s.words("can"), word)
}

// only returns a capability for each of the words that the agent can.
func (s *Script) only(words ...string) object {
	o := object{}
	for _, word := range words {
		if s.can(word) {
			o[word] = object{}
		}
	}
	return o
}

func (s *Script) introduction() object {
	can, only := s.can, s.only
	result := object{
		"protocolVersion": 1,
		"agentInfo":       object{"name": "acptest", "version": "1.0.0"},
		"agentCapabilities": object{
			"loadSession":         can("load"),
			"sessionCapabilities": only("resume", "close", "delete"),
			"auth":                only("logout"),
			"promptCapabilities":  object{"image": can("image"), "audio": can("audio"), "embeddedContext": can("embed")},
			"mcpCapabilities":     object{"http": can("http"), "sse": can("sse")},
		},
		"authMethods": each(s.declared["auth"], func(args []string) object {
			method := object{"id": args[0], "name": "Log in with " + args[0]}
			if len(args) > 1 {
				method["type"], method["args"] = "terminal", args[1:]
			}
			return method
		}),
	}
	if slices.Contains(s.words("also"), "steer") {
		result["_meta"] = object{"steering": object{"supported": true}}
	}
	return result
}

// setting returns a setting's current value. It, options and settings need mu held.
func (s *step) setting(id string) string {
	if value, ok := s.session.settings[id]; ok {
		return value
	}
	for _, args := range s.script.declared["option"] {
		if args[0] == id {
			return args[1]
		}
	}
	if values := s.script.words(id + "s"); values != nil {
		return values[0]
	}
	return ""
}

func (s *step) options() []object {
	return each(s.script.declared["option"], func(args []string) object {
		values := each(args[1:], func(v string) object { return object{"value": v, "name": v} })
		option := object{"id": args[0], "name": args[0], "type": "select", "currentValue": s.setting(args[0]), "options": values}
		if s.v2.Load() {
			rename(option, "id", "configId")
		}
		return option
	})
}

func (s *step) settings() object {
	result := object{}
	if options := s.options(); len(options) > 0 {
		result["configOptions"] = options
	}
	if values := s.script.words("modes"); values != nil {
		modes := each(values, func(v string) object { return object{"id": v, "name": v} })
		result["modes"] = object{"currentModeId": s.setting("mode"), "availableModes": modes}
	}
	if values := s.script.words("models"); values != nil {
		models := each(values, func(v string) object { return object{"modelId": v, "name": v} })
		result["models"] = object{"currentModelId": s.setting("model"), "availableModels": models}
	}
	return result
}

func each[T any](items []T, f func(T) object) []object {
	objects := make([]object, len(items))
	for i, item := range items {
		objects[i] = f(item)
	}
	return objects
}
