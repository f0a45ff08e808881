package mcpserver

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"acpbridge/adapter/internal/mcpserver/render"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session/turn"
)

const (
	allow        = "allow"
	allowSession = "allow_session"
	reject       = "reject"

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
		message += "\n\n" + excerpt(r.Session, q)
	}
	switch {
	case q.URL != "":
		return mcp.NewElicitationInputRequest(mcp.ElicitationParams{
			Mode: mcp.ElicitationModeURL, Message: message, URL: q.URL, ElicitationID: rand.Text(),
		})
	case q.Schema != nil:
		return mcp.NewElicitationInputRequest(mcp.ElicitationParams{Message: message, RequestedSchema: q.Schema})
	}
	return choiceDialog(message, choicesOf(q))
}

// choicesOf returns what the user can pick for a question that is no form. An option's number
// tells it from another of the same name, and from our own words.
func choicesOf(q *turn.Question) []string {
	choices := []string{reject}
	for i, o := range q.Options {
		choices = append(choices, fmt.Sprintf("%d. %s", i+1, phrase.Clip(o.Label(), render.MaxLine)))
	}
	switch {
	case len(q.Options) > 0:
		return choices
	case q.Grant != "":
		return append(choices, allow, allowSession)
	}
	return append(choices, allow)
}

func answerOf(word string) turn.Answer {
	return turn.Answer{Allow: word != reject, Session: word == allowSession}
}

// choiceDialog asks for one of the choices. Its field is required and has no
// default, because some hosts accept an empty form without showing it.
func choiceDialog(message string, choices []string) mcp.InputRequest {
	return mcp.NewElicitationInputRequest(mcp.ElicitationParams{Message: message, RequestedSchema: schema{
		Type:       "object",
		Properties: map[string]schema{"answer": {Type: "string", Title: "Answer", Enum: choices}},
		Required:   []string{"answer"},
	}})
}

// excerpt cuts what a dialog is about, and says so before the reader begins.
func excerpt(id string, q *turn.Question) string {
	shown := phrase.Prefix(q.Detail, maxDialog)
	if len(shown) == len(q.Detail) {
		return shown
	}
	warning := fmt.Sprintf("Only the first %d of %d bytes are shown.", len(shown), len(q.Detail))
	if q.Offset > 0 {
		warning += fmt.Sprintf(" Before you allow it, read it whole with `acp-mcp sessions show --transcript %s`.", id)
	}
	return warning + "\n" + shown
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

// readChoice returns what was picked in a choiceDialog, if anything.
func readChoice(reply json.RawMessage) string {
	values, _ := accepted(reply)
	choice, _ := values["answer"].(string)
	return choice
}

// readAnswer reads the reply to a questionDialog.
func readAnswer(q *turn.Question, reply json.RawMessage) (answer turn.Answer, ok bool) {
	if q.URL != "" || q.Schema != nil {
		answer.Values, answer.Allow = accepted(reply)
		return answer, answer.Allow
	}
	choice := readChoice(reply)
	i := slices.Index(choicesOf(q), choice)
	if answer = answerOf(choice); i > 0 && len(q.Options) > 0 {
		answer.Option = q.Options[i-1].ID
	}
	return answer, i >= 0
}
