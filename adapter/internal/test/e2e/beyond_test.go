//go:build e2e

package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

// choose answers a question with the option whose name contains the given text.
func (c *chat) choose(r harness.Result, name string) harness.Result {
	c.t.Helper()
	var asked struct {
		Request struct{ Options []struct{ ID, Name string } }
	}
	if err := json.Unmarshal(wantStatus(c.t, r, "needs_input").Raw, &asked); err != nil {
		c.t.Fatal(err)
	}
	for _, o := range asked.Request.Options {
		if strings.Contains(o.Name, name) {
			return c.host.Settle(c.host.Call("agent_respond", harness.Args{"session": r.Session, "request": r.Request.ID, "answer": "allow", "option": o.ID}))
		}
	}
	c.t.Fatalf("no option is named %q:\n%s", name, r.Text)
	return r
}

const plan = "1. Greet the moon."

func TestAnApprovedPlanIsCarriedOut(t *testing.T) {
	t.Parallel()
	forAgents(t, []harness.Agent{harness.Claude(), harness.Qwen()}, func(t *testing.T, agent harness.Agent) {
		w := harness.New(t, agent)
		c := newChat(t, w, agent, "--permissions", "approve-all")
		tool := map[string]string{"claude": "ExitPlanMode", "qwen": "exit_plan_mode"}[agent.Name]
		r := wantStatus(t, c.play(harness.Args{"mode": "plan"}, model.Tool(tool, harness.Args{"plan": plan}), model.Write("a.txt", "moon\n")), "needs_input")
		wantText(t, "the question", r.Request.Detail, plan)
		if agent.Name == "qwen" {
			r = c.choose(r, "previous mode")
		} else {
			r = c.respond(r, "allow")
		}
		wantNoText(t, "the result", wantStatus(t, r, "done").Text, "without asking")
		c.done(nil, model.Write("b.txt", "sun\n"))
		wantEqual(t, "the files", w.Read("a.txt")+w.Read("b.txt"), "moon\nsun\n")
	})
}

func TestAPlanIsPrintedWhenNobodyCanApproveIt(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Claude())
	script := model.Script(model.Shell("touch made.txt"), model.Tool("ExitPlanMode", harness.Args{"plan": plan}))
	wantText(t, "the output", w.Run("acp-mcp", "run", "--mode", "plan", script), plan)
	requests := w.Model.Requests()
	wantText(t, "the result of a command in plan mode", requests[len(requests)-1].Results[0], "refused permission")
}

func question(text string, labels ...string) harness.Args {
	var options []harness.Args
	for _, label := range labels {
		options = append(options, harness.Args{"label": label, "description": "It does that."})
	}
	return harness.Args{"question": text, "header": "Choice", "multiSelect": false, "options": options}
}

func TestAQuestionWithChoices(t *testing.T) {
	t.Parallel()
	forAgents(t, []harness.Agent{harness.Claude(), harness.Qwen()}, func(t *testing.T, agent harness.Agent) {
		w := harness.New(t, agent)
		c := newChat(t, w, agent, "--permissions", "approve-all")
		tool := map[string]string{"claude": "AskUserQuestion", "qwen": "ask_user_question"}[agent.Name]
		questions := []harness.Args{question("What of the table?", "Drop", "Keep"), question("When?", "Today", "Tomorrow")}
		r := c.play(nil, model.Tool(tool, harness.Args{"questions": questions}), model.Echo())
		wantText(t, "the first question", r.Text, "What of the table?")
		r = wantStatus(t, c.choose(c.choose(r, "Keep"), "Tomorrow"), "done")
		wantText(t, "what the model was told", r.Answer, "Keep", "Tomorrow")
		wantNoText(t, "what the model was told", r.Answer, "Drop")
	})
}

func TestAllowForThisSession(t *testing.T) {
	t.Parallel()
	forAgents(t, []harness.Agent{harness.Claude(), harness.Codex(), harness.Gemini()}, func(t *testing.T, agent harness.Agent) {
		w := harness.New(t, agent)
		c := newChat(t, w, agent)
		again := model.Escalate("mktemp made.XXXXXX")
		wantEqual(t, "the files made", len(wantStatus(t, c.respond(c.play(nil, again, again), "allow_session"), "done").Changes), 2)
		wantEqual(t, "the files made in the next turn", len(c.done(nil, again).Changes), 1)
		wantStatus(t, c.play(nil, model.Escalate("mktemp other.XXXXXX")), "needs_input")
	})
}

func TestClaudeGoesOnAfterItsTurn(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Claude())
	c := newChat(t, w, harness.Claude())
	// The command's description comes back to the model when it ends, and so brings the next script.
	afterwards := model.Script(model.Write("late.txt", "late\n"), model.Shell("touch asked.txt"), model.Say("The build is over."))
	w.Write("~/.cache/.keep", "")
	gate := w.Path("~/.cache/gate")
	build := model.Tool("Bash", harness.Args{
		"command": "until test -e " + gate + "; do sleep 0.1; done; touch built.txt", "description": afterwards, "run_in_background": true,
	})
	r := wantStatus(t, c.respond(c.play(nil, build, model.Say("Started.")), "allow"), "done")
	wantText(t, "the result", r.Text, "Started.", "in the background")

	w.Write(gate, "")
	w.Await("Claude asks", func() bool {
		r = c.host.Call("agent_wait", harness.Args{"session": c.session})
		return r.Status == "needs_input"
	})
	c.respond(r, "allow")
	w.Await("its words are in the transcript", func() bool {
		return strings.Contains(c.host.Call("agent_transcript", harness.Args{"session": c.session}).Text, "The build is over.")
	})
	wantEqual(t, "the next turn's changes", len(c.done(nil, model.Say("Next.")).Changes), 3)
	wantEqual(t, "the file", w.Read("late.txt"), "late\n")
}

func TestAPromptDuringATurn(t *testing.T) {
	t.Parallel()
	forAgents(t, []harness.Agent{harness.Claude(), harness.Codex(), harness.Gemini()}, func(t *testing.T, agent harness.Agent) {
		w := harness.New(t, agent)
		w.Write("a.txt", "text\n")
		c := newChat(t, w, agent)
		c.start(nil, model.Gate("busy"), model.Read("a.txt"), model.Seen("marmalade"))
		w.Await("the model is asked", func() bool { return w.Model.Reached("busy") })
		c.start(harness.Args{"prompt": "The word is marmalade.", "when_busy": "steer"}, model.Seen("marmalade"))
		w.Model.Open("busy")

		turns := map[bool]string{true: `"turn":2`, false: `"turn":1`}[agent.Name == "gemini"] // which cannot be steered
		var r harness.Result
		w.Await("the last turn ends", func() bool {
			r = c.host.Call("agent_wait", harness.Args{"session": c.session})
			return r.Status != "running" && (agent.Name != "gemini" || strings.Contains(string(r.Raw), turns))
		})
		wantText(t, "the result", string(wantStatus(t, r, "done").Raw), turns, "[true]")
	})
}

func TestCompactIsDone(t *testing.T) {
	t.Parallel()
	c := newChat(t, harness.New(t, harness.Claude()), harness.Claude())
	c.done(nil, model.Say("Hello."))
	wantStatus(t, c.host.Prompt(harness.Args{"session": c.session, "prompt": "/compact"}), "done")
}
