package acptest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

func (s *step) report(name string, args []string) error {
	switch name {
	case "say":
		s.send(s.chunk("agent_message_chunk", args[0]))
	case "think":
		s.send(s.chunk("agent_thought_chunk", args[0]))
	case "chunks", "big":
		n, err := strconv.Atoi(args[0])
		if err != nil {
			return err
		}
		if name == "big" {
			s.repeat(1, strings.Repeat("x", n))
		} else {
			s.repeat(n, args[1])
		}
	case "tool":
		call, _ := s.toolCall(args)
		call["sessionUpdate"] = "tool_call"
		s.send(s.update(call))
	case "done":
		status := cmp.Or(strings.Join(args, ""), "completed")
		s.send(s.update(object{"sessionUpdate": "tool_call_update", "toolCallId": s.lastTool, "status": status}))
	case "output":
		s.send(s.update(object{"sessionUpdate": "tool_call_update", "toolCallId": s.lastTool, "content": []object{textContent(args[0])}}))
	case "mode":
		s.send(s.update(s.changeMode(args[0])))
	case "compact":
		for _, status := range []string{"in_progress", "completed"} {
			s.send(s.update(object{"sessionUpdate": "compaction_update", "compactionId": "c1", "status": status}))
		}
	case "state":
		s.send(s.update(object{"sessionUpdate": "state_update", "state": args[0]}))
	case "subagent":
		s.send(s.update(object{"sessionUpdate": "subagent_update", "sessionId": args[0], "title": args[0], "state": object{"state": args[1]}}))
	case "plan":
		s.send(s.update(object{"sessionUpdate": "plan", "entries": each(args, func(entry string) object {
			status, text, _ := strings.Cut(entry, ":")
			return object{"content": text, "status": status, "priority": "medium"}
		})}))
	case "update":
		update, err := parseObject(args[0])
		if err != nil {
			return err
		}
		s.send(s.update(update))
	}
	return nil
}

func (s *step) changeMode(mode string) object {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.session.settings["mode"] = mode
	if s.v2.Load() {
		return object{"sessionUpdate": "config_option_update", "configOptions": s.options()}
	}
	return object{"sessionUpdate": "current_mode_update", "currentModeId": mode}
}

func textContent(text string) object {
	return object{"type": "content", "content": object{"type": "text", "text": text}}
}

func (s *step) update(update object) object {
	if s.v2.Load() {
		s.update2(update)
	}
	return object{"method": "session/update", "params": object{"sessionId": cmp.Or(s.subagent, s.session.id), "update": update}}
}

func (s *step) chunk(kind, text string) object {
	return s.update(object{"sessionUpdate": kind, "content": object{"type": "text", "text": text}})
}

// repeat sends n chunks in large writes, and stops early on a cancel.
func (s *step) repeat(n int, text string) {
	s.record("<! ", fmt.Appendf(nil, "(chunks: %d of %d bytes)\n", n, len(text)))
	line := encode(s.chunk("agent_message_chunk", text))
	perWrite := min(n, max(1, 32<<10/len(line)))
	block := slices.Repeat(line, max(perWrite, 0))
	for ; n > 0 && s.turn.Err() == nil; n -= perWrite {
		s.write(block[:min(n, perWrite)*len(line)])
	}
}

// toolCall reads KIND TITLE KEY=VALUE...
func (s *step) toolCall(args []string) (call object, keys map[string]string) {
	keys = map[string]string{}
	for _, arg := range args[2:] {
		key, value, _ := strings.Cut(arg, "=")
		keys[key] = value
	}
	s.tools++
	s.lastTool = cmp.Or(keys["id"], fmt.Sprintf("t%d", s.tools))
	call = object{"toolCallId": s.lastTool, "kind": args[0], "title": args[1], "status": keys["status"]}
	maps.DeleteFunc(call, func(_ string, v any) bool { return v == "" })
	if command, ok := keys["command"]; ok {
		call["rawInput"] = object{"command": command}
	}
	if input, ok := keys["input"]; ok {
		call["rawInput"] = input
		if json.Valid([]byte(input)) {
			call["rawInput"] = json.RawMessage(input)
		}
	}
	if path, ok := keys["path"]; ok {
		call["locations"] = []object{{"path": s.path(path)}}
	}
	var content []object
	if text, ok := keys["text"]; ok {
		content = append(content, textContent(text))
	}
	if _, ok := keys["new"]; ok {
		content = append(content, s.diff(keys))
	}
	if content != nil {
		call["content"] = content
	}
	return call, keys
}

func (s *step) diff(keys map[string]string) object {
	diff := object{"type": "diff", "path": s.path(keys["path"]), "newText": keys["new"]}
	var old *string
	if text, ok := keys["old"]; ok {
		diff["oldText"], old = text, &text
	}
	if s.v2.Load() {
		return diff2(s.path(keys["path"]), old, keys["new"])
	}
	return diff
}
