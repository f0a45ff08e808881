package session

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/test/testkit"
)

func approveAll(c *config.Config) { c.Permissions = config.ApproveAll }

// answer gives the turn's next question an answer, and returns that question.
func (f *fixture) answer(running *turn.Turn, a turn.Answer) *turn.Question {
	f.t.Helper()
	q := f.question(running)
	must(f.t, running.Respond(q.ID, a))
	return q
}

const leavePlan = `ask switch_mode "Approve Plan" text="# Steps"` + "\n"

func TestAnApprovedPlanIsCarriedOut(t *testing.T) {
	f := newFixture(t, "option mode default plan\nobey", approveAll)
	running := f.start(Request{Mode: "plan", Attended: true, Prompt: leavePlan + "mode default\nwrite a.txt done"})
	q := f.answer(running, turn.Answer{Allow: true})
	res := f.finish(turn.Done, running)
	if q.Kind != turn.PlanQuestion || q.Detail != "# Steps" || res.PlanText != "# Steps" || f.fileA() != "done" {
		t.Errorf("a.txt is %q after %+v and %+v", f.fileA(), q, res)
	}
	f.restart()
	if f.run(turn.Done, Request{Session: res.Session, Prompt: "write a.txt $mode"}); f.fileA() != "default" {
		t.Errorf("after the follow-up a.txt is %q", f.fileA())
	}
}

func TestAPlanMayFollowItsRequest(t *testing.T) {
	f := newFixture(t, `nowait call session/request_permission {"toolCall":{"toolCallId":"p","name":"ExitPlanMode","kind":"switch_mode"},`+
		`"options":[{"optionId":"yes","kind":"allow_once"}]}`+"\n"+
		`update {"sessionUpdate":"tool_call_update","toolCallId":"p","rawInput":{"plan":"# Steps"}}`+"\nawait")
	if res := f.run(turn.Done, Request{Prompt: "go"}); res.Answer != "# Steps" {
		t.Errorf("the answer is %q", res.Answer)
	}
}

func TestOnlyTheUserEndsPlanMode(t *testing.T) {
	f := newFixture(t, "option mode default plan\nobey", approveAll)
	res := f.run(turn.Done, Request{Mode: "plan", Prompt: leavePlan + "stop cancelled"})
	if res.Answer != "# Steps" {
		t.Errorf("with nobody to ask, the turn gave %+v", res)
	}
	res = f.run(turn.Done, Request{Session: res.Session, Prompt: "mode default\nwrite a.txt x\nput a.txt x\nsay tried"})
	if f.fileA() != "" || !noted(res, "without your answer") {
		t.Errorf("a.txt is %q after %+v", f.fileA(), res)
	}
	if res = f.run(turn.Done, Request{Session: res.Session, Prompt: "say $mode"}); res.Answer != "plan" || !noted(res, "set back") {
		t.Errorf("the next turn gave %+v", res)
	}
}

func TestAnAgentThatBeginsToPlanStaysReadOnly(t *testing.T) {
	f := newFixture(t, "option mode default plan\nobey")
	res := f.run(turn.Done, Request{Prompt: "write a.txt before\nmode plan\nwrite a.txt after"})
	if f.run(turn.Done, Request{Session: res.Session, Prompt: "write a.txt later\nsay tried"}); f.fileA() != "before" {
		t.Errorf("a.txt is %q", f.fileA())
	}
}

func TestAnAgentReachesItsOwnStateAndNoMore(t *testing.T) {
	testkit.Needs(t, testkit.Links)
	f := newFixture(t, "option mode default plan\nobey", func(c *config.Config) {
		withAgent(func(a *config.Agent) { a.Writable = []string{filepath.Join(c.Dirs.Home, ".bot"), c.Dirs.Home} })(c)
	})
	home := f.config.Dirs.Home
	f.put(".bot/config", "")
	f.put("secret", "key")
	must(t, os.Symlink(filepath.Join(home, "secret"), filepath.Join(home, ".bot/link")))
	res := f.run(turn.Done, Request{Mode: "plan", Prompt: strings.ReplaceAll(
		"write ~/.bot/plans/a.md plan\nread ~/.bot/plans/a.md\nsay $result,\nread ~/secret\nsay $result\nread ~/.bot/link\nsay $result", "~", home)})
	if !strings.HasPrefix(res.Answer, "plan,") || strings.Count(res.Answer, "outside") != 2 {
		t.Errorf("the agent read %q", res.Answer)
	}
}

func TestNoPolicyAnswersAQuestion(t *testing.T) {
	for name, c := range map[string]struct{ script, option, want string }{
		"options": {`ask other "Table?" choices=Drop,Keep,Rename`, "keep", "keep"},
		"quiz":    {`quiz "Table?" Drop Keep`, "Keep", "Keep"},
		"form":    {`choose "Table?" Drop Keep`, "keep", `"Keep"`},
	} {
		for _, permissions := range []config.Permissions{config.ApproveAll, config.DenyAll} {
			t.Run(name+"/"+string(permissions), func(t *testing.T) {
				f := newFixture(t, c.script+"\nsay $result", func(cfg *config.Config) { cfg.Permissions = permissions })
				running := f.start(Request{Prompt: "go", Attended: true})
				q := f.question(running)
				for _, wrong := range []string{"", "other"} {
					if err := running.Respond(q.ID, turn.Answer{Allow: true, Option: wrong}); err == nil || !strings.Contains(err.Error(), "Drop") {
						t.Fatalf("the option %q gave %v", wrong, err)
					}
				}
				f.answer(running, turn.Answer{Allow: true, Option: c.option})
				if res := f.finish(turn.Done, running); !strings.Contains(res.Answer, c.want) {
					t.Errorf("the agent heard %q", res.Answer)
				}
				if res := f.run(turn.Done, Request{Prompt: "go"}); !noted(res, "Drop, Keep") {
					t.Errorf("with nobody to ask, the notes are %q", res.Notes)
				}
			})
		}
	}
}

func TestAFormsChoicesAreAskedInOrder(t *testing.T) {
	f := newFixture(t, `call elicitation/create {"mode":"form","message":"Two","requestedSchema":{"type":"object","properties":`+
		`{"a":{"type":"string","enum":["x","y"]},"b":{"type":"array","items":{"enum":["z"]}}}}}`+"\nsay $result")
	running := f.start(Request{Prompt: "go", Attended: true})
	f.answer(running, turn.Answer{Allow: true, Option: "y"})
	f.answer(running, turn.Answer{Allow: true, Option: "z"})
	if res := f.finish(turn.Done, running); !strings.Contains(res.Answer, `"a":"y"`) || !strings.Contains(res.Answer, `"b":["z"]`) {
		t.Errorf("the agent heard %s", res.Answer)
	}

	running = f.start(Request{Prompt: "go", Attended: true})
	f.answer(running, turn.Answer{Allow: true, Values: map[string]any{"a": "x"}})
	f.finish(turn.Done, running)
	if text, _, _ := f.pool.Transcript(running.Session(), 0, 1<<20); !strings.Contains(text, `Answered {"a":"x"}`) {
		t.Errorf("the transcript lacks the values:\n%s", text)
	}
	if res := f.run(turn.Done, Request{Prompt: "go"}); !noted(res, "(1 of 2) a") || !noted(res, "(2 of 2) b") {
		t.Errorf("with nobody to ask, the notes are %q", res.Notes)
	}
}

func TestWhatNobodyCanBeAskedIsKept(t *testing.T) {
	long := strings.Repeat("very ", 50) + "long?"
	f := newFixture(t, `choose "`+long+`" Yes No`+"\nvisit Login https://example.com/code\nsay done")
	res := f.run(turn.Done, Request{Prompt: "go"})
	if text, _, _ := f.pool.Transcript(res.Session, 0, 1<<20); !strings.Contains(text, long) || !noted(res, "https://example.com/code") {
		t.Errorf("the notes are %q, and the transcript:\n%s", res.Notes, text)
	}
}

func TestACommandInTheBackgroundIsNamed(t *testing.T) {
	f := newFixture(t, "tool execute Build `input={\"command\":\"make\",\"run_in_background\":true}`\ndone\n"+
		"tool execute List `input={\"command\":\"ls\",\"is_background\":false}`\ndone\nsay started")
	if res := f.run(turn.Done, Request{Prompt: "go"}); !noted(res, "`make` in the background") || noted(res, "`ls` in the background") {
		t.Errorf("the notes are %q", res.Notes)
	}
}

func TestACommandCanBeAllowedForTheSession(t *testing.T) {
	const makes = "ask execute Make command=make\nsay $result,\n"
	f := newFixture(t, "obey")
	running := f.start(Request{Attended: true, Prompt: makes + makes + `ask execute Make "command=make clean"`})
	f.answer(running, turn.Answer{Allow: true, Session: true})
	if q := f.answer(running, turn.Answer{}); q.Detail != "make clean" {
		t.Errorf("the second question is %+v", q)
	}
	id := f.finish(turn.Done, running).Session
	f.restart()
	if res := f.run(turn.Done, Request{Session: id, Prompt: makes}); res.Answer != "allow," {
		t.Errorf("after a restart the agent heard %q", res.Answer)
	}
	if res := f.run(turn.Done, Request{Prompt: makes}); res.Answer != "reject," {
		t.Errorf("in another session the agent heard %q", res.Answer)
	}
	f.put("work/.acp-bridge.toml", "[sandbox]\ndeny_commands = [\"make\"]\n")
	if res := f.run(turn.Done, Request{Session: id, Prompt: makes}); res.Answer != "reject," {
		t.Errorf("against a deny rule the agent heard %q", res.Answer)
	}
}

func TestAQuestionHasTheWholeCommand(t *testing.T) {
	long := strings.Repeat("x", 100_000) + "END"
	f := newFixture(t, "ask execute Run command="+long+"\nask execute Run input=`{\"steps\":[{\"run\":\"make\"}]}`\nsay done")
	running := f.start(Request{Prompt: "go", Attended: true})
	q := f.answer(running, turn.Answer{})
	if text, _, err := f.pool.Transcript(running.Session(), q.Offset, 1<<20); q.Detail != long || !strings.Contains(text, long) {
		t.Errorf("the question has %d bytes, and the transcript %d: %v", len(q.Detail), len(text), err)
	}
	if q := f.question(running); !strings.Contains(q.Detail, "unchecked") || !strings.Contains(q.Detail, `{"run":"make"}`) {
		t.Errorf("an unreadable command is shown as %q", q.Detail)
	}
}

func TestCommandsRunWithoutAskingAreReported(t *testing.T) {
	f := newFixture(t, "tool execute Push \"command=sudo make\"\ndone\nask execute Make command=make\ndone\nsay done", approveAll)
	res := f.run(turn.Done, Request{Prompt: "go"})
	if !noted(res, "1 command without asking") || !noted(res, "gain privileges") {
		t.Errorf("the notes are %q", res.Notes)
	}
}

func TestAnUnknownAgentGetsTheCarefulDefault(t *testing.T) {
	f := newFixture(t, "option mode odd https://example.com/modes#autopilot\nsay hello")
	res := f.run(turn.Done, Request{Prompt: "go"})
	if !noted(res, "may act without asking") {
		t.Errorf("the notes are %q", res.Notes)
	}
	for _, req := range []Request{{Prompt: "go", Mode: "https://example.com/modes#autopilot"}, {Prompt: " /allow-all on"}} {
		req.Session = res.Session
		if _, err := f.pool.Start(req); err == nil || !strings.Contains(err.Error(), "never asks") {
			t.Errorf("%+v gave %v", req, err)
		}
	}
}

func TestACompactionNeedsNoAnswer(t *testing.T) {
	newFixture(t, "compact").run(turn.Done, Request{Prompt: "/compact"})
}

func TestAContainedFailureNamesWritable(t *testing.T) {
	needContainer(t)
	f := newFixture(t, "on start\nexit 1", contained)
	if res := f.run(turn.Failed, Request{Prompt: "go"}); !strings.Contains(res.Error, "writable under [agents.fake]") {
		t.Errorf("the error is %q", res.Error)
	}
}

func TestAWrongModeIsNotBlamedOnContainment(t *testing.T) {
	needContainer(t)
	f := newFixture(t, "option mode default read-only", contained)
	if res := f.run(turn.Failed, Request{Prompt: "go", Mode: "plan"}); strings.Contains(res.Error, "writable") {
		t.Errorf("for a wrong mode the error is %q", res.Error)
	}
}
