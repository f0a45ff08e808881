package mcpserver

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/session/turn"
)

const (
	askToTest = `ask execute "Run the tests" command="go test ./..."`
	sayResult = "say Got $result."
)

func picks(answer string) object {
	return object{"action": "accept", "content": object{"answer": answer}}
}

func always(reply object) func(request) object { return func(request) object { return reply } }

func (c *client) respond(o outcome, answer string) outcome {
	c.t.Helper()
	return c.call("agent_respond", object{"session": o.Session, "request": o.Question.ID, "answer": answer})
}

func TestWithoutDialogsAQuestionIsAResult(t *testing.T) {
	inBothEras(t, func(t *testing.T, e era) {
		w := newWorld(t)
		c := w.connect(e)
		first := c.call("agent_prompt", w.task(askToTest, sayResult, askToTest, sayResult))
		first.is(turn.NeedsInput, "go test ./...", "agent_respond", "10 minutes")
		second := c.respond(first, reject).is(turn.NeedsInput)
		c.respond(first, allow).refused(second.Question.ID)
		c.respond(second, allow).is(turn.Done, "Got allow.")
		c.respond(second, allow).refused("answered or withdrawn")
		c.call("agent_transcript", object{"session": first.Session}).says("Got reject.", "Allowed by the host, through agent_respond")
	})
}

func TestOnlyAnExplicitPickAnswersADialog(t *testing.T) {
	inBothEras(t, func(t *testing.T, e era) {
		w := newWorld(t)
		c := w.connect(e, "elicitation")
		args := w.task(askToTest, sayResult)
		for _, answer := range []string{allow, reject} {
			args["session"] = c.converse("agent_prompt", args, func(r request) object {
				if !strings.Contains(r.Params.Message, "go test ./...") {
					t.Errorf("the dialog says %q", r.Params.Message)
				}
				return picks(answer)
			}).is(turn.Done, "Got "+answer).Session
		}
		for _, reply := range []object{
			{"action": "decline"}, {"action": "cancel", "content": object{"answer": allow}},
			{"action": "accept"}, {"action": "accept", "content": object{"answer": true}}, picks("yes"), {}, nil,
		} {
			o := c.converse("agent_prompt", args, always(reply)).is(turn.NeedsInput, "Ask the user")
			c.respond(o, reject).is(turn.Done, "Got reject.")
		}
		c.call("agent_transcript", object{"session": args["session"]}).says("Allowed by the user, in the host's dialog")
	})
}

func TestManyQuestionsInOneTurn(t *testing.T) {
	inBothEras(t, func(t *testing.T, e era) {
		w := newWorld(t)
		c := w.connect(e, "elicitation")
		dialogs := 0
		user := func(request) object { dialogs++; return picks(allow) }
		o := c.converse("agent_prompt", w.task(strings.Repeat(askToTest+"\n", 12), sayResult), user)
		if e == modern { // its client would give up at the tenth
			o = c.converse("agent_wait", object{"session": o.is(turn.NeedsInput).Session}, user)
		}
		if o.is(turn.Done); dialogs != 12 {
			t.Errorf("%d dialogs", dialogs)
		}
	})
}

func TestAnUnansweredDialogIsWithdrawn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	c := w.connect(legacy, "elicitation")
	id := w.busy(c, askToTest, sayResult)
	w.open()
	live := w.await(id, func(r turn.Result) bool { return r.Question != nil })
	withdrawn := func(dialog incoming) {
		t.Helper()
		if m := c.receive(); m.Method != "notifications/cancelled" || string(m.Params) != string(mustJSON(object{"requestId": dialog.ID})) {
			t.Fatalf("got %s %s %s", m.Method, m.Params, m.Result)
		}
	}

	c.begin("agent_wait", object{"session": id, "wait_seconds": 1})
	dialog := c.receive()
	withdrawn(dialog)
	o := c.outcome(c.receive()).is(turn.NeedsInput, "not answered")
	c.send(object{"id": dialog.ID, "result": picks(allow)}) // too late

	c.begin("agent_wait", object{"session": id})
	c.send(object{"id": c.receive().ID, "error": object{"code": -32603, "message": "no window"}})
	c.outcome(c.receive()).is(turn.NeedsInput)

	c.begin("agent_wait", object{"session": id})
	dialog = c.receive()
	if err := live.Respond(o.Question.ID, turn.Answer{}); err != nil {
		t.Fatal(err)
	}
	withdrawn(dialog)
	c.outcome(c.receive()).is(turn.Done, "Got reject.")
}

func TestARequestStateCannotBeForgedOrReplayed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	c := w.connect(modern, "elicitation")
	args := w.task(askToTest, sayResult)
	c.begin("agent_prompt", args)
	var suspended struct{ RequestState string }
	if err := json.Unmarshal(c.receive().Result, &suspended); err != nil {
		t.Fatal(err)
	}
	retry := func(state string) outcome {
		c.retry("agent_prompt", args, state, picks(allow))
		return c.outcome(c.receive())
	}
	retry("forged").refused("requestState")
	retry(suspended.RequestState).is(turn.Done, "Got allow.")
	retry(suspended.RequestState).refused("requestState")
	if sessions, _ := w.pool.List(); len(sessions) != 1 {
		t.Errorf("the retries made %d sessions", len(sessions))
	}
}

func TestAnAgentsOwnFormAndPage(t *testing.T) {
	inBothEras(t, func(t *testing.T, e era) {
		w := newWorld(t)
		form, visit := w.task(`form "Which branch?" branch`, sayResult), w.task(`visit "Sign in" https://example.com/login`, sayResult)

		forms := w.connect(e, "elicitation")
		forms.converse("agent_prompt", form, func(r request) object {
			if !strings.Contains(string(r.Params.RequestedSchema), "branch") {
				t.Errorf("the schema is %s", r.Params.RequestedSchema)
			}
			return object{"action": "accept", "content": object{"branch": "main"}}
		}).is(turn.Done, `"branch":"main"`)
		forms.call("agent_prompt", visit).is(turn.NeedsInput, "https://example.com/login")

		pages := w.connect(e, "url")
		pages.converse("agent_prompt", visit, func(r request) object {
			if r.Params.Mode != "url" || r.Params.URL != "https://example.com/login" {
				t.Errorf("the dialog is %+v", r.Params)
			}
			return object{"action": "accept"}
		}).is(turn.Done, "accept")
		o := pages.call("agent_prompt", form).is(turn.NeedsInput, "values that match", "branch")
		pages.call("agent_respond", object{"session": o.Session, "request": o.Question.ID, "answer": allow, "values": object{"branch": "next"}}).
			is(turn.Done, `"branch":"next"`)
	})
}

func TestEachAgentOfAComparisonCanAsk(t *testing.T) {
	inBothEras(t, func(t *testing.T, e era) {
		w := newWorld(t)
		args := w.task(askToTest, sayResult)
		args["agents"] = []string{"one", "two"}
		o := w.connect(e, "elicitation").converse("agent_compare", args, func(r request) object {
			if strings.HasPrefix(r.Params.Message, "one ") {
				return picks(allow)
			}
			return picks(reject)
		}).is(turn.Done)
		if o.Results[0].Answer != "Got allow." || o.Results[1].Answer != "Got reject." {
			t.Error(o.text)
		}
	})
}

func TestOnlyAPersonAppliesAFileThatToolsExecute(t *testing.T) {
	inBothEras(t, func(t *testing.T, e era) {
		w := newWorld(t)
		alone, attended := w.connect(e), w.connect(e, "elicitation")
		id := alone.call("agent_prompt", w.task(`put .envrc "export A=1\n"`)).changed(".envrc", change.Held).Session
		apply := object{"session": id, "action": "apply"}
		followUp := func(prompt string) {
			alone.call("agent_prompt", object{"session": id, "prompt": prompt}).is(turn.Done)
		}

		alone.call("agent_changes", apply).refused("sessions apply " + id)
		alone.call("agent_changes", object{"session": id, "action": "apply_with_markers"}).refused("sessions apply")
		attended.converse("agent_changes", apply, always(picks(reject))).refused("said no")
		attended.converse("agent_changes", apply, always(object{"action": "accept"})).refused("not answered")
		attended.converse("agent_changes", apply, func(request) object {
			followUp("put .envrc " + strings.Repeat("x", maxDialog))
			return picks(allow)
		}).refused("no longer those that the user saw")
		attended.call("agent_changes", apply).refused("too long for a dialog")
		if got := w.read(".envrc"); got != "" {
			t.Fatalf("without consent, .envrc = %.40q", got)
		}

		alone.call("agent_changes", object{"session": id, "action": "discard"})
		followUp(`put .envrc "export A=2\n"`)
		attended.converse("agent_changes", apply, func(r request) object {
			if !strings.Contains(r.Params.Message, "+export A=2") {
				t.Errorf("the dialog says %q", r.Params.Message)
			}
			return picks(allow)
		}).changed(".envrc", change.Applied)
	})
}

func TestADialogOffersTheAgentsChoices(t *testing.T) {
	inBothEras(t, func(t *testing.T, e era) {
		w := newWorld(t)
		c := w.connect(e, "elicitation")
		args := w.task(`ask other "The table?" choices=Drop,Keep`, sayResult)
		c.converse("agent_prompt", args, func(r request) object {
			if !strings.Contains(string(r.Params.RequestedSchema), `["reject","1. Drop","2. Keep"]`) {
				t.Errorf("the schema is %s", r.Params.RequestedSchema)
			}
			return picks("2. Keep")
		}).is(turn.Done, "Got keep.")
		c.converse("agent_prompt", args, always(picks(allow))).is(turn.NeedsInput, "Drop", "Keep")

		dialogs := 0
		c.converse("agent_prompt", w.task(askToTest, askToTest, sayResult), func(request) object {
			dialogs++
			return picks(allowSession)
		}).is(turn.Done, "Got allow.")
		if dialogs != 1 {
			t.Errorf("%d dialogs for one command", dialogs)
		}
	})
}

func TestALongCommandCanBeReadWhole(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	c := w.connect(legacy)
	o := c.call("agent_prompt", w.task(`ask execute Run command="echo `+strings.Repeat("x", 9000)+`; rm end"`)).is(turn.NeedsInput)
	var offset int64
	if _, err := fmt.Sscanf(o.Next, `agent_transcript {"session": "`+o.Session+`", "offset": %d}`, &offset); err != nil {
		t.Fatalf("%v in %s", err, o.Next)
	}
	first := c.call("agent_transcript", object{"session": o.Session, "offset": offset}).says("echo xxx")
	c.call("agent_transcript", object{"session": o.Session, "offset": first.NextOffset}).says("; rm end")
}
