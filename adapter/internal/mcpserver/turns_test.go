package mcpserver

import (
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/mcpserver/stdio"
	"acpbridge/adapter/internal/session/turn"
)

func TestATurnAndItsFollowUp(t *testing.T) {
	inBothEras(t, func(t *testing.T, e era) {
		w := newWorld(t)
		c := w.connect(e)
		args := w.task(`say Looking.`, `tool edit "Edit a.txt"`, `put a.txt "two\n"`, `usage 100 10`, `say Turn $turn.`)
		args["session"], args["files"], args["edits"] = nil, nil, "" // as from a model that must fill in every field
		first := c.call("agent_prompt", args).is(turn.Done, "Turn 1.", "100 tokens in", "1 file, +1 -1").changed("a.txt", change.Applied)
		first.says("session " + first.Session)
		if first.Answer != "Turn 1." || w.read("a.txt") != "two\n" {
			t.Errorf("the answer is %q and the file %q", first.Answer, w.read("a.txt"))
		}
		if again := c.call("agent_wait", object{"session": first.Session}); again.text != first.text {
			t.Errorf("agent_wait gives another result:\n%s", again.text)
		}
		c.call("agent_prompt", object{"session": first.Session, "prompt": "say Turn $turn."}).is(turn.Done, "Turn 2.", "Changes: none")
		c.call("agent_transcript", object{"session": first.Session}).says("Looking.", "Turn 1.", "Turn 2.", "End of the transcript")
		c.call("agent_list", nil).says("one: installed, the default", first.Session+": one, done")
	})
}

func TestAFailedTurnKeepsWhatWasSaid(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.connect(legacy).call("agent_prompt", w.task("say So far", "stderr out of memory", "exit 3")).is(turn.Failed, "So far", "out of memory")
}

func TestRefusalsSayWhatToSend(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	c := w.connect(legacy)
	for says, args := range map[string]object{
		"too wide":              {"cwd": "~"},
		"as cwd":                {"cwd": filepath.VolumeName(w.dir) + string(filepath.Separator)},
		"no such directory":     {"cwd": filepath.Join(w.dir, "absent")},
		"outside the workspace": {"cwd": w.dir, "files": []string{"../secret"}},
		"nobody":                {"cwd": w.dir, "agent": "nobody"},
		"agent_list":            {"session": "absent"},
	} {
		args["prompt"] = "say hello"
		c.call("agent_prompt", args).refused(says)
	}
	for _, tool := range []string{"agent_wait", "agent_cancel", "agent_changes", "agent_transcript"} {
		c.call(tool, object{"session": "../.."}).refused("agent_list")
	}
}

func TestTheWorkspaceDefaultsToTheFirstRoot(t *testing.T) {
	inBothEras(t, func(t *testing.T, e era) {
		w := newWorld(t)
		w.write("sub/a.txt", "below\n")
		root := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(w.dir), "/")}
		roots := func(request) object {
			return object{"roots": []object{{"uri": "https://example.com/"}, {"uri": root.String()}, {"uri": "file:///"}}}
		}
		c := w.connect(e, "roots")
		const prompt = "cat a.txt\nsay It says $result"
		c.converse("agent_prompt", object{"prompt": prompt}, roots).is(turn.Done, "It says one")
		c.converse("agent_prompt", object{"prompt": prompt, "cwd": "sub"}, roots).is(turn.Done, "It says below")
	})
}

// busy starts a turn that runs until the gate opens, and returns once the agent is in it.
func (w *world) busy(c *client, then ...string) (id string) {
	args := w.task(append([]string{`plan completed:Look in_progress:Test`, `tool execute "Run the tests"`, w.gate()}, then...)...)
	args["wait_seconds"] = 0
	id = c.call("agent_prompt", args).is(turn.Running).Session
	w.await(id, func(r turn.Result) bool { return r.Activity == "Run the tests" })
	return id
}

func TestALongTurnReturnsAHandle(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	c := w.connect(legacy)
	id := w.busy(c, "say Finished.")
	next := fmt.Sprintf(`agent_wait {"session": %q}`, id)
	c.call("agent_wait", object{"session": id, "wait_seconds": 0.01}).is(turn.Running, "Now: Run the tests", "[in_progress] Test", next)
	c.call("agent_prompt", object{"session": id, "prompt": "say no"}).refused("busy", next)

	c.abandon(c.begin("agent_wait", object{"session": id}))
	c.stillServes()
	w.open()
	c.call("agent_wait", object{"session": id, "wait_seconds": 1e300}).is(turn.Done, "Finished.")
}

func TestCancellingThePromptCancelsItsTurn(t *testing.T) {
	inBothEras(t, func(t *testing.T, e era) {
		w := newWorld(t)
		c := w.connect(e)
		id := c.call("agent_prompt", w.task("say ready")).Session
		call := c.begin("agent_prompt", object{"session": id, "prompt": "say begun\nwait cancel\nsh sleep 0.1"})
		live := w.await(id, func(r turn.Result) bool { return r.Answer == "begun" })
		c.abandon(call)
		// The next message is this call's response: the cancelled one gets none.
		c.call("agent_prompt", object{"session": id, "prompt": "say usable"}).is(turn.Done, "usable")
		if status := live.Result().Status; status != turn.Cancelled {
			t.Errorf("the abandoned turn is %s", status)
		}
	})
}

func TestCancelAnswersWhileManyCallsWait(t *testing.T) {
	t.Parallel()
	const waiting = 150
	w := newWorld(t)
	c := w.connect(legacy)
	id := w.busy(c)
	for range waiting {
		c.begin("agent_wait", object{"session": id, "wait_seconds": 3600})
	}
	c.begin("agent_cancel", object{"session": id})
	for range waiting + 1 {
		if o := c.outcome(c.receive()); o.Status != turn.Cancelled {
			o.is(turn.Running, "told to stop")
		}
	}
	before := c.call("agent_prompt", object{"session": id, "prompt": "say $pid"}).Answer
	c.call("agent_cancel", object{"session": id, "close": true}).is(turn.Done, "No turn was running", "process has ended")
	if after := c.call("agent_prompt", object{"session": id, "prompt": "say $pid"}).is(turn.Done).Answer; after == before {
		t.Error("close left the process running")
	}
}

func TestTooManyCallsAndRepeatedIDsAreRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	c := w.connect(legacy)
	id := w.busy(c)
	refused := func(says string) {
		if m := c.receive(); m.Error == nil || !strings.Contains(m.Error.Message, says) {
			t.Errorf("got %s %+v", m.Result, m.Error)
		}
	}
	c.send(object{"id": c.begin("agent_wait", object{"session": id, "wait_seconds": 3600}), "method": "ping"})
	refused("use a new id")
	for range stdio.MaxCalls {
		c.begin("agent_wait", object{"session": id, "wait_seconds": 3600})
	}
	refused("requests are in progress")
}

func TestProgressIsCoalescedAndNeverFollowsTheResult(t *testing.T) {
	inBothEras(t, func(t *testing.T, e era) {
		w := newWorld(t)
		c := w.connect(e)
		const steps = 300
		args := w.task(strings.Repeat("tool read Look\ntool read Search\n", steps/2)+`tool execute "Last step"`, w.gate(), "say Finished.")
		c.request("tools/call", object{"name": "agent_prompt", "arguments": args, "_meta": object{"progressToken": "p"}})
		sent := 0
		m := c.receive()
		for ; m.Method == "notifications/progress"; m = c.receive() {
			var p struct {
				ProgressToken, Message string
				Progress               int
			}
			if sent++; json.Unmarshal(m.Params, &p) != nil || p.ProgressToken != "p" || p.Progress != sent {
				t.Errorf("notification %d is %s", sent, m.Params)
			}
			if p.Message == "one: Last step" {
				w.open()
			}
		}
		c.outcome(m).is(turn.Done)
		if sent > steps/3 {
			t.Errorf("%d notifications", sent)
		}
		c.call("agent_list", nil)
	})
}

func TestAHostThatStopsReadingBlocksNoTurn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	c := w.connect(legacy)
	id := w.busy(c, "chunks 5000 words", `put a.txt "two\n"`)
	c.request("tools/call", object{"name": "agent_wait", "arguments": object{"session": id}, "_meta": object{"progressToken": 1}})
	for range 300 {
		c.request("ping", object{})
	}
	w.open()
	w.await(id, func(r turn.Result) bool { return r.Status == turn.Done })
	if got := w.read("a.txt"); got != "two\n" {
		t.Errorf("a.txt = %q", got)
	}
}

func TestALongAnswerGoesOnInTheTranscript(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	c := w.connect(legacy)
	const words = `"語"<😀>.`
	o := c.call("agent_prompt", w.task("chunks 3000 `"+words+"`")).is(turn.Done, "agent_transcript")
	pages := []string{o.Answer}
	for o.NextOffset > 0 {
		o = c.call("agent_transcript", object{"session": o.Session, "offset": o.NextOffset})
		pages = append(pages, o.Page)
	}
	if got, _, _ := strings.Cut(strings.Join(pages, ""), "\n"); got != strings.Repeat(words, 3000) {
		t.Errorf("the pages make an answer of %d bytes", len(got))
	}
}

func TestAComparison(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	c := w.connect(legacy)
	args := w.task(`put a.txt "by ${env.NAME}\n"`, "usage 7 3", `chunks 2000 ${env.NAME}`)
	args["agents"] = []string{"one", "nobody", "broken", "two"}
	o := c.call("agent_compare", args).is(turn.Done, "one: done", "nobody: failed", "broken: failed", "two: done")
	for _, i := range []int{0, 3} {
		if r := o.Results[i]; !strings.HasPrefix(r.Answer, r.Agent) || len(r.Answer) < 2000 || r.Totals.States[change.Held] != 1 || r.Usage.InputTokens != 7 {
			t.Errorf("result %d: %+v", i, r)
		}
	}
	if got := w.read("a.txt"); got != "one\n" {
		t.Errorf("a comparison wrote %q", got)
	}
	c.call("agent_changes", object{"session": o.Results[3].Session, "action": "apply"}).changed("a.txt", change.Applied)
	if got := w.read("a.txt"); got != "by two\n" {
		t.Errorf("the chosen one wrote %q", got)
	}

	args["agents"] = []string{"nobody", "broken"}
	c.call("agent_compare", args).is(turn.Failed)
	args["cwd"] = "~"
	c.call("agent_compare", args).refused("as cwd")
}

func TestProbingAnAgent(t *testing.T) {
	t.Parallel()
	c := newWorld(t).connect(legacy)
	c.call("agent_list", object{"agent": "one"}).says("Models (now fast): fast, deep", "/review", "Login: not asked for")
	c.call("agent_list", object{"agent": "nobody"}).refused("nobody")
}

func TestFilesMayBeInAnyOfTheHostsRoots(t *testing.T) {
	inBothEras(t, func(t *testing.T, e era) {
		w := newWorld(t)
		second := filepath.Join(w.home, "second")
		for name, text := range map[string]string{"second/a.txt": "in the second", "second/lib/b.txt": "b", "second/.env": "KEY=1", "third/c.txt": "c"} {
			w.write("../"+name, text)
		}
		roots := func(request) object {
			var list []object
			for _, dir := range []string{w.dir, second, w.home} {
				root := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(dir), "/")}
				list = append(list, object{"uri": root.String()})
			}
			return object{"roots": list}
		}
		c := w.connect(e, "roots")
		prompt := func(args object) outcome {
			args["prompt"] = "cat a.txt\nsay It says $result"
			return c.converse("agent_prompt", args, roots)
		}
		b := filepath.Join(second, "lib", "b.txt")
		prompt(object{"files": []string{b}}).is(turn.Done, "in the second")
		prompt(object{"files": []string{"lib/b.txt"}}).is(turn.Done, "in the second")
		id := prompt(object{"cwd": w.dir, "files": []string{b}}).is(turn.Done, "It says one").Session
		prompt(object{"session": id, "files": []string{b}}).is(turn.Done)
		prompt(object{"session": id, "files": []string{"../second/.env"}}).refused("hidden")
		// The home directory is too wide to count as a root.
		prompt(object{"session": id, "files": []string{"../third/c.txt"}}).refused("outside the workspace")
	})
}

func TestAQueuedPromptBringsTheRunningTurnsQuestion(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	c := w.connect(legacy)
	id := w.busy(c, askToTest)
	c.begin("agent_prompt", object{"session": id, "prompt": "say second", "when_busy": "queue"})
	w.open()
	c.respond(c.outcome(c.receive()).is(turn.NeedsInput, "your prompt is queued"), allow)
	c.call("agent_wait", object{"session": id}).is(turn.Done, "turn 2", "second")
}

func TestCancellingASteeringCallLeavesTheTurn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	c := w.connect(legacy)
	args := w.task("say ready", "wait steer", "say joined", w.gate())
	args["wait_seconds"] = 0
	id := c.call("agent_prompt", args).Session
	w.await(id, func(r turn.Result) bool { return r.Answer == "ready" })
	call := c.begin("agent_prompt", object{"session": id, "prompt": "more", "when_busy": "steer"})
	w.await(id, func(r turn.Result) bool { return strings.Contains(r.Answer, "joined") })
	c.abandon(call)
	c.stillServes()
	w.open()
	c.call("agent_wait", object{"session": id}).is(turn.Done, "turn 1")
}
