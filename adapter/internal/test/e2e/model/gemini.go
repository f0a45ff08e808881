//go:build e2e

package model

import (
	"cmp"
	"encoding/json"
	"path"
	"strings"
)

// gemini is Google's API, which names the model and the method in the path.
type gemini struct{}

func (gemini) parse(urlPath string, body []byte) (*conversation, error) {
	var request struct {
		SystemInstruction content
		Contents          []struct {
			Role  string
			Parts []both[struct{ FunctionResponse *struct{} }]
		}
		Tools []struct {
			FunctionDeclarations []struct {
				Name                 string
				ParametersJSONSchema schema
			}
		}
		GenerationConfig struct{ ResponseJSONSchema, ResponseSchema *schema }
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	model, method, _ := strings.Cut(path.Base(urlPath), ":")
	c := &conversation{
		model: model, stream: method == "streamGenerateContent",
		format:   cmp.Or(request.GenerationConfig.ResponseJSONSchema, request.GenerationConfig.ResponseSchema),
		messages: []message{{"system", request.SystemInstruction}},
	}
	for _, m := range request.Contents {
		for _, part := range m.Parts {
			role := m.Role
			if part.fields.FunctionResponse != nil {
				role = roleResult
			}
			c.messages = append(c.messages, message{role, part.content})
		}
	}
	for _, t := range request.Tools {
		for _, f := range t.FunctionDeclarations {
			c.tools = append(c.tools, tool{name: f.Name, parameters: f.ParametersJSONSchema})
		}
	}
	return c, nil
}

func (g gemini) stream(r reply, send func(any)) {
	if r.call != nil {
		send(geminiLast(object{"functionCall": object{"name": r.call.tool.name, "args": r.call.arguments}}))
		return
	}
	for text := range r.chunks {
		send(object{"candidates": []any{geminiCandidate(object{"text": text})}})
	}
	send(g.whole(r, ""))
}

func (gemini) whole(_ reply, text string) object { return geminiLast(object{"text": text}) }

func geminiCandidate(part object) object {
	return object{"index": 0, "content": object{"role": "model", "parts": []any{part}}}
}

func geminiLast(part object) object {
	candidate := geminiCandidate(part)
	candidate["finishReason"] = "STOP"
	return object{"candidates": []any{candidate}, "usageMetadata": object{
		"promptTokenCount": InputTokens, "candidatesTokenCount": OutputTokens, "totalTokenCount": InputTokens + OutputTokens,
	}}
}
