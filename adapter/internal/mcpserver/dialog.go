package mcpserver

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"acpbridge/adapter/internal/mcpserver/render"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session/turn"
)

const (
	allow  = "allow"
	reject = "reject"

	// maxDialog bounds the command or diff in a dialog, which a person must be able to read.
	maxDialog = 16 << 10
)

func (h host) canAsk(q *turn.Question) bool {
	if q.URL != "" {
		return h.urls
	}
	return h.forms
}

// questionDialog puts an agent's question to the user. It names the session,
// since a modern host that drops the dialog has no other word of it.
func questionDialog(r turn.Result) mcp.InputRequest {
	q := r.Question
	message := fmt.Sprintf("%s (session %s) asks: %s", r.Agent, r.Session, phrase.Clip(q.Title, render.MaxLine))
	if q.Detail != "" && !strings.HasSuffix(message, ": "+q.Detail) {
		message += "\n\n" + excerpt(q.Detail)
	}
	switch {
	case q.URL != "":
		return mcp.NewElicitationInputRequest(mcp.ElicitationParams{
			Mode: mcp.ElicitationModeURL, Message: message, URL: q.URL, ElicitationID: rand.Text(),
		})
	case q.Schema != nil:
		return mcp.NewElicitationInputRequest(mcp.ElicitationParams{Message: message, RequestedSchema: q.Schema})
	}
	return consentDialog(message)
}

// consentDialog asks for a yes or a no. Its field is required and has no
// default, because some hosts accept an empty form without showing it.
func consentDialog(message string) mcp.InputRequest {
	return mcp.NewElicitationInputRequest(mcp.ElicitationParams{Message: message, RequestedSchema: schema{
		Type:       "object",
		Properties: map[string]schema{"answer": {Type: "string", Title: "Answer", Enum: []string{reject, allow}}},
		Required:   []string{"answer"},
	}})
}

// excerpt cuts what a dialog is about, and says so before the reader begins.
func excerpt(detail string) string {
	shown := phrase.Prefix(detail, maxDialog)
	if len(shown) == len(detail) {
		return detail
	}
	return fmt.Sprintf("Only the first %d of %d bytes are shown.\n%s", len(shown), len(detail), shown)
}

// accepted returns the fields of a dialog that was filled in. A decline is no
// answer: some hosts decline by themselves, with no word to the user.
func accepted(reply json.RawMessage) (values map[string]any, ok bool) {
	var r struct {
		Action  mcp.ElicitationResponseAction
		Content map[string]any
	}
	if json.Unmarshal(reply, &r) != nil || r.Action != mcp.ElicitationResponseActionAccept {
		return nil, false
	}
	return r.Content, true
}

// readConsent reads the reply to a consentDialog.
func readConsent(reply json.RawMessage) (allowed, ok bool) {
	values, _ := accepted(reply)
	answer, _ := values["answer"].(string)
	return answer == allow, answer == allow || answer == reject
}

// readAnswer reads the reply to a questionDialog.
func readAnswer(q *turn.Question, reply json.RawMessage) (answer turn.Answer, ok bool) {
	answer.By = "the user, in the host's dialog"
	if q.URL == "" && q.Schema == nil {
		answer.Allow, ok = readConsent(reply)
		return answer, ok
	}
	answer.Values, answer.Allow = accepted(reply)
	return answer, answer.Allow
}
