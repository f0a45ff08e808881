//go:build e2e

package model

import (
	"cmp"
	"encoding/json"
)

// chat is OpenAI's chat completions API, which opencode and Qwen use.
type chat struct{}

func (chat) parse(_ string, body []byte) (*conversation, error) {
	var request struct {
		Model    string
		Stream   bool
		Messages []struct {
			Role    string
			Content content
		}
		Tools []struct {
			Function struct {
				Name       string
				Parameters schema
			}
		}
		Effort    string `json:"reasoning_effort"`
		Reasoning struct{ Effort string }
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	c := &conversation{model: request.Model, effort: cmp.Or(request.Effort, request.Reasoning.Effort), stream: request.Stream}
	for _, m := range request.Messages {
		c.messages = append(c.messages, message{m.Role, m.Content})
	}
	for _, t := range request.Tools {
		c.tools = append(c.tools, tool{name: t.Function.Name, parameters: t.Function.Parameters})
	}
	return c, nil
}

func (chat) stream(r reply, send func(any)) {
	chunk := func(delta object, finish any) object {
		return chatCompletion(r, "chat.completion.chunk", object{"index": 0, "delta": delta, "finish_reason": finish})
	}
	finish := "stop"
	if r.call != nil {
		finish = "tool_calls"
		send(chunk(object{"role": "assistant", "tool_calls": []any{object{
			"index": 0, "id": "call_" + r.id, "type": "function",
			"function": object{"name": r.call.tool.name, "arguments": encode(r.call.arguments)},
		}}}, nil))
	} else {
		for text := range r.chunks {
			send(chunk(object{"role": "assistant", "content": text}, nil))
		}
	}
	send(chunk(object{}, finish))
	send("[DONE]")
}

func (chat) whole(r reply, text string) object {
	return chatCompletion(r, "chat.completion",
		object{"index": 0, "finish_reason": "stop", "message": object{"role": "assistant", "content": text}})
}

// chatCompletion wraps a choice, with the usage if it is the last.
func chatCompletion(r reply, kind string, choice object) object {
	completion := object{"id": "chat_" + r.id, "object": kind, "created": 1, "model": r.model, "choices": []any{choice}}
	if choice["finish_reason"] != nil {
		completion["usage"] = object{
			"prompt_tokens": InputTokens, "completion_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens,
		}
	}
	return completion
}
