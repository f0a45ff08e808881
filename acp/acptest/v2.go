package acptest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// This file restates in version 2 what the commands make in version 1.

func (s *Script) introduction2() object {
	session := s.only("delete")
	session["prompt"], session["mcp"] = s.only("image", "audio"), s.only("http")
	session["mcp"].(object)["stdio"] = object{}
	if s.can("embed") {
		session["prompt"].(object)["embeddedContext"] = object{}
	}
	result := s.introduction()
	for _, method := range result["authMethods"].([]object) {
		rename(method, "id", "methodId")
		if method["type"] == nil {
			method["type"] = "agent"
		}
	}
	rename(result, "agentInfo", "info")
	delete(result, "agentCapabilities")
	result["protocolVersion"], result["capabilities"] = 2, object{"session": session}
	return result
}

func rename(o object, from, to string) {
	o[to] = o[from]
	delete(o, from)
}

// accept answers a prompt, before the first thing that the agent says about it.
func (s *step) accept() {
	if s.name != "prompt" || s.accepted || !s.v2.Load() {
		return
	}
	s.accepted = true
	id := fmt.Sprintf("u%d", s.nth)
	s.send(
		object{"id": s.request.ID, "result": object{"messageId": id}},
		s.update(object{"sessionUpdate": "user_message", "messageId": id, "content": []object{{"type": "text", "text": s.prompt}}}),
		s.update(object{"sessionUpdate": "state_update", "state": "running"}),
	)
}

// idle is the end of a turn, given what version 1 would answer.
func (s *step) idle(key string, answer object) object {
	state := object{"sessionUpdate": "state_update", "state": "idle"}
	if key == "error" {
		answer = object{"stopReason": "error", "error": answer}
	}
	maps.Copy(state, answer)
	return s.update(state)
}

func (s *step) update2(update object) {
	switch kind, _ := update["sessionUpdate"].(string); kind {
	case "tool_call":
		update["sessionUpdate"] = "tool_call_update"
	case "plan":
		update["sessionUpdate"], update["plan"] = "plan_update", object{"type": "items", "planId": "p1", "entries": update["entries"]}
		delete(update, "entries")
	case "agent_message_chunk", "agent_thought_chunk":
		if update["messageId"] == nil {
			update["messageId"] = fmt.Sprintf("%s-%d-%d", strings.TrimSuffix(kind, "_chunk"), s.nth, s.tools)
		}
	}
}

func diff2(path string, old *string, text string) object {
	operation, from, removed := "add", "/dev/null", []string(nil)
	if old != nil {
		operation, from, removed = "modify", path, signed("-", *old)
	}
	added := signed("+", text)
	patch := fmt.Sprintf("diff --git %s %[1]s\n--- %s\n+++ %[1]s\n@@ -%[3]d,%d +1,%d @@\n%s",
		path, from, min(len(removed), 1), len(removed), len(added), strings.Join(slices.Concat(removed, added), ""))
	return object{
		"type": "diff", "changes": []object{{"operation": operation, "path": path}},
		"patch": object{"format": "git_patch", "text": patch},
	}
}

func signed(sign, text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, sign+strings.TrimSuffix(line, "\n")+"\n")
	}
	return lines
}
