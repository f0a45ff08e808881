//go:build e2e

package model

import (
	"encoding/json"
	"strings"
)

// responses is OpenAI's Responses API, which Codex uses.
type responses struct{}

type responsesTool struct {
	Type, Name string
	Parameters schema
	Tools      []responsesTool // of a namespace
}

func (responses) parse(_ string, body []byte) (*conversation, error) {
	var request struct {
		Model        string
		Stream       bool
		Instructions content
		Input        []both[struct {
			Type, Role string
			Tools      []responsesTool
		}]
		Tools     []responsesTool
		Reasoning struct{ Effort string }
		Text      struct{ Format struct{ Schema *schema } }
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	c := &conversation{
		model: request.Model, effort: request.Reasoning.Effort, stream: request.Stream,
		format: request.Text.Format.Schema, messages: []message{{"system", request.Instructions}},
		tools: responsesTools(request.Tools, ""),
	}
	for _, item := range request.Input {
		role := item.fields.Role
		if strings.HasSuffix(item.fields.Type, "_call_output") {
			role = roleResult
		}
		c.messages = append(c.messages, message{role, item.content})
		c.tools = append(c.tools, responsesTools(item.fields.Tools, "")...)
	}
	return c, nil
}

func responsesTools(declared []responsesTool, namespace string) []tool {
	var tools []tool
	for _, t := range declared {
		if t.Type == "namespace" {
			tools = append(tools, responsesTools(t.Tools, t.Name)...)
		} else {
			tools = append(tools, tool{name: t.Name, namespace: namespace, freeform: t.Type == "custom", parameters: t.Parameters})
		}
	}
	return tools
}

func (responses) stream(r reply, send func(any)) {
	send(object{"type": "response.created", "response": object{"id": "resp_" + r.id}})
	var item object
	if r.call != nil {
		item = responsesCall(r)
	} else {
		item = responsesMessage(r, "")
		send(object{"type": "response.output_item.added", "output_index": 0, "item": item})
		var text strings.Builder
		for chunk := range r.chunks {
			text.WriteString(chunk)
			send(object{"type": "response.output_text.delta", "item_id": item["id"], "output_index": 0, "delta": chunk})
		}
		item = responsesMessage(r, text.String())
	}
	send(object{"type": "response.output_item.done", "output_index": 0, "item": item})
	send(object{"type": "response.completed", "response": responsesResult(r, item)})
}

func (responses) whole(r reply, text string) object {
	return responsesResult(r, responsesMessage(r, text))
}

func responsesCall(r reply) object {
	item := object{"id": "fc_" + r.id, "call_id": "call_" + r.id, "name": r.call.tool.name}
	if r.call.tool.namespace != "" {
		item["namespace"] = r.call.tool.namespace
	}
	if r.call.tool.freeform {
		item["type"], item["input"] = "custom_tool_call", r.call.arguments
	} else {
		item["type"], item["arguments"] = "function_call", encode(r.call.arguments)
	}
	return item
}

func responsesMessage(r reply, text string) object {
	return object{
		"type": "message", "id": "msg_" + r.id, "role": "assistant",
		"content": []any{object{"type": "output_text", "text": text}},
	}
}

func responsesResult(r reply, item object) object {
	return object{"id": "resp_" + r.id, "output": []any{item}, "usage": object{
		"input_tokens": InputTokens, "output_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens,
	}}
}
