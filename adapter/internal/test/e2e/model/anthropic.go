//go:build e2e

package model

import (
	"bytes"
	"encoding/json"
)

// anthropic is the Messages API, which Claude uses.
type anthropic struct{}

func (anthropic) parse(_ string, body []byte) (*conversation, error) {
	var request struct {
		Model    string
		Stream   bool
		System   content
		Messages []struct {
			Role    string
			Content anthropicBlocks
		}
		Tools []struct {
			Name        string
			InputSchema schema `json:"input_schema"`
		}
		OutputConfig struct {
			Effort string
			Format struct{ Schema *schema }
		} `json:"output_config"`
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	c := &conversation{
		model: request.Model, effort: request.OutputConfig.Effort, stream: request.Stream,
		format: request.OutputConfig.Format.Schema, messages: []message{{"system", request.System}},
	}
	for _, m := range request.Messages {
		for _, block := range m.Content {
			role := m.Role
			if block.fields.Type == "tool_result" {
				role = roleResult
			}
			c.messages = append(c.messages, message{role, block.content})
		}
	}
	for _, t := range request.Tools {
		c.tools = append(c.tools, tool{name: t.Name, parameters: t.InputSchema})
	}
	return c, nil
}

type anthropicBlock = both[struct{ Type string }]

// anthropicBlocks is a message's content, where a string stands for one block of text.
type anthropicBlocks []anthropicBlock

func (b *anthropicBlocks) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte("[")) {
		return json.Unmarshal(data, (*[]anthropicBlock)(b))
	}
	*b = make(anthropicBlocks, 1)
	return json.Unmarshal(data, &(*b)[0].text)
}

func (anthropic) stream(r reply, send func(any)) {
	start := func(block object) { send(object{"type": "content_block_start", "index": 0, "content_block": block}) }
	delta := func(delta object) { send(object{"type": "content_block_delta", "index": 0, "delta": delta}) }

	send(object{"type": "message_start", "message": anthropicMessage(r, []any{}, nil, 0)})
	stop := "end_turn"
	if r.call != nil {
		stop = "tool_use"
		start(object{"type": "tool_use", "id": "toolu_" + r.id, "name": r.call.tool.name, "input": object{}})
		delta(object{"type": "input_json_delta", "partial_json": encode(r.call.arguments)})
	} else {
		start(object{"type": "text", "text": ""})
		for text := range r.chunks {
			delta(object{"type": "text_delta", "text": text})
		}
	}
	send(object{"type": "content_block_stop", "index": 0})
	send(object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": OutputTokens}})
	send(object{"type": "message_stop"})
}

func (anthropic) whole(r reply, text string) object {
	return anthropicMessage(r, []any{object{"type": "text", "text": text}}, "end_turn", OutputTokens)
}

func anthropicMessage(r reply, blocks []any, stop any, outputTokens int) object {
	return object{
		"id": "msg_" + r.id, "type": "message", "role": "assistant", "model": r.model, "content": blocks,
		"stop_reason": stop, "usage": object{"input_tokens": InputTokens, "output_tokens": outputTokens},
	}
}
