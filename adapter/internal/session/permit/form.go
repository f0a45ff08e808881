package permit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"acpbridge/acp"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session/turn"
)

// elicit asks for information. No policy answers for the user.
func (s *scope) elicit(ctx context.Context, e acp.Elicitation) acp.Reply {
	message := s.files.ToUser(phrase.Prefix(e.Message, maxDetail))
	q := turn.Question{Kind: turn.FormQuestion, Title: phrase.Title(message), Detail: message, URL: e.URL, Schema: e.Schema}
	if e.URL != "" {
		q.Kind = turn.VisitQuestion
		// Hosts and editors open the address, and other schemes start programs.
		if u, err := url.Parse(e.URL); err != nil || u.Scheme != "https" && u.Scheme != "http" {
			q.URL = "" // It is not to be offered as a page.
			s.asker.Decided(q, false, fmt.Sprintf("%q is not a web address", phrase.Title(e.URL)))
			return acp.Reply{Action: acp.Decline}
		}
	}
	if choices := choiceFields(e.Fields()); choices != nil {
		return s.askChoices(ctx, q, choices)
	}
	if answer := s.asker.Ask(ctx, q); answer.Allow {
		return acp.Reply{Action: acp.Accept, Values: answer.Values}
	}
	return acp.Reply{Action: acp.Decline}
}

// choiceFields returns the fields that offer choices, if choosing is enough to fill in the form.
func choiceFields(fields []acp.Field) (choices []acp.Field) {
	for _, f := range fields {
		switch {
		case len(f.Choices) > 0:
			choices = append(choices, f)
		case f.Required:
			return nil
		}
	}
	return choices
}

// askChoices asks a form's choices one after another. An answer with values in place of an
// option fills in all the rest of the form.
func (s *scope) askChoices(ctx context.Context, form turn.Question, fields []acp.Field) acp.Reply {
	values := map[string]any{}
	for i, f := range fields {
		answer := s.asker.Ask(ctx, s.choiceQuestion(form, fields, i))
		if !answer.Allow {
			for i++; i < len(fields) && ctx.Err() == nil; i++ {
				s.asker.Decided(s.choiceQuestion(form, fields, i), false, "it came with a question that was rejected")
			}
			return acp.Reply{Action: acp.Decline}
		}
		if maps.Copy(values, answer.Values); answer.Option == "" {
			break
		}
		if values[f.Name] = answer.Option; f.Type == "array" {
			values[f.Name] = []string{answer.Option}
		}
	}
	return acp.Reply{Action: acp.Accept, Values: values}
}

// choiceQuestion asks for one of a form's fields.
func (s *scope) choiceQuestion(form turn.Question, fields []acp.Field, i int) turn.Question {
	q, f := form, fields[i]
	q.Kind = turn.ChoiceQuestion
	if words := s.files.ToUser(cmp.Or(f.Description, f.Title, f.Name)); len(fields) > 1 {
		q.Title = phrase.Title(fmt.Sprintf("(%d of %d) %s", i+1, len(fields), words))
		if !strings.Contains(q.Detail, words) {
			q.Detail += "\n\n" + words
		}
	}
	for _, c := range f.Choices {
		if !slices.ContainsFunc(q.Options, func(o turn.Option) bool { return o.ID == c.Value }) {
			q.Options = append(q.Options, turn.Option{ID: c.Value, Name: phrase.Title(cmp.Or(c.Title, c.Value)), Description: phrase.Flatten(c.Description)})
		}
	}
	return q
}
