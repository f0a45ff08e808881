//go:build e2e && linux

package machines

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

// newProject returns a user who has no agent and no key, with a project that has things to hide.
func newProject(t *testing.T) *harness.World {
	w := harness.New(t)
	w.Setenv("NEAR_ONLY", "near-variable")
	w.Write(".gitignore", ".env\nnode_modules\n")
	w.Write(".env", "near-secret\n")
	w.Write("node_modules/dep.js", "near-dependency\n")
	w.Write("private.txt", "near-hidden\n")
	w.Write("greeting.txt", "hello\nworld\n")
	w.Write("draft.txt", "saved\n")
	w.Commit()
	return w
}

func configure(w *harness.World, agent harness.Agent, command []string, more string) {
	table := agent.Table()
	if table == "" {
		table = "[agents." + agent.Name + "]\n"
	}
	w.Configure(fmt.Sprintf("default_agent = %q\nstart_timeout = \"3m\"\n[sandbox]\nhidden = [\"private.txt\"]\n%sremote = \"far\"\n%ssetup = \"mkdir node_modules\"\n%s\n",
		agent.Name, table, harness.RemoteTable("far", command), more))
}

// allowing plays a script, and allows its one command.
func (c *chat) allowing(args harness.Args, steps ...model.Step) harness.Result {
	c.t.Helper()
	args["prompt"] = model.Script(steps...)
	r := c.want("needs_input", c.call("agent_prompt", args))
	return c.call("agent_respond", harness.Args{"request": r.Request.ID, "answer": "allow", "wait_seconds": 0})
}

// work goes through a session's life, up to a proposal that is still held.
func work(t *testing.T, w *harness.World) *chat {
	c := newChat(t, w)
	r := c.want("done", c.call("agent_prompt", harness.Args{
		"buffers": []harness.Args{{"path": "draft.txt", "text": "typed, not saved\n"}},
		"prompt": "The word is marmalade. " + model.Script(model.Read("draft.txt"), model.Read("greeting.txt"),
			model.Edit("greeting.txt", "world", "moon"), model.Seen("typed, not saved")),
	}))
	wantEqual(t, "the remote", remoteOf(t, r.Raw), "far")
	wantEqual(t, "whether it saw the unsaved text", r.Answer, "[true]")
	wantEqual(t, "the changes", changes(r), "greeting.txt:applied")
	wantEqual(t, "the file", w.Read("greeting.txt"), "hello\nmoon\n")
	wantText(t, r.Text, "on far", "The setup command `mkdir node_modules` ran", "never go to another machine: .env")

	const look = "git commit -qam 'Greet the moon'; ls -A . node_modules; git log -p 2>&1; git show HEAD:private.txt 2>&1; git show HEAD; env; cat private.txt 2>&1; true"
	r = c.want("done", c.allowing(harness.Args{}, model.Escalate(look), model.Seen("+moon", ".env\n.git", "near-hidden", "near-variable", "dep.js")))
	wantEqual(t, "what it saw", r.Answer, "[true,false,false,false,false]")
	wantEqual(t, "the repository", w.Run("git", "log", "--format=%s, by %an")+w.Run("git", "status", "--short"), "Greet the moon, by Test\nSave the project, by Test\n")
	c.call("agent_changes", harness.Args{"action": "undo"})
	wantEqual(t, "the repository after undo", w.Run("git", "log", "--format=%s")+w.Run("git", "status", "--short"), "Save the project\n M greeting.txt\n")

	r = c.want("done", c.call("agent_prompt", harness.Args{"edits": "propose", "prompt": model.Script(model.Write("idea.txt", "a proposal\n"))}))
	wantEqual(t, "the proposal", changes(r), "idea.txt:held")
	return c
}

// killDuringACommand leaves work in the far mirror, and returns once nothing runs there.
func (c *chat) killDuringACommand(mark string) {
	c.allowing(harness.Args{}, model.Escalate("echo unfinished > late.txt; "+longCommand(mark)), model.Gate("never"))
	awaitCommand(c.w, mark)
	check(c.t, c.host.Process.Kill())
	harness.Within30s(c.t, "the agent's command has ended", func() bool { return !isRunning(mark) })
	c.w.AwaitNoProcesses()
	c.host = c.w.Host(harness.HostOptions{})
}

// goOn checks a machine that still has the mirror and the conversation.
func (c *chat) goOn() {
	r := c.prompt("done", model.Script(model.Read("idea.txt"), model.Seen("marmalade", "never said")))
	wantEqual(c.t, "the answer after a restart", r.Answer, "[true,false]")
	wantEqual(c.t, "what is held", changes(r), "idea.txt:held late.txt:held")
	c.call("agent_changes", harness.Args{"action": "apply"})
	wantEqual(c.t, "the files", c.w.Read("idea.txt")+c.w.Read("late.txt"), "a proposal\nunfinished\n")
}

func TestSSH(t *testing.T) {
	t.Parallel()
	// The second asks the bridge for its files and terminals.
	for i, agent := range []harness.Agent{harness.Codex(), harness.ClaudeCodeACP()} {
		t.Run(agent.Name, func(t *testing.T) {
			t.Parallel()
			w, far := newProject(t), harness.New(t, agent)
			configure(w, agent, w.SSHTo(far, harness.SSHOptions{}).Command, "")
			c := work(t, w)
			c.killDuringACommand(fmt.Sprint(4000 + i))
			c.goOn()
		})
	}
}

func TestPodman(t *testing.T) {
	t.Parallel()
	agent := harness.Opencode()
	w, far := newProject(t), harness.New(t, agent)
	podman := startPodman(t, far, agent)
	configure(w, agent, []string{podman, "exec", "-i", "dev"}, "")
	c := work(t, w)
	c.killDuringACommand("4010")
	harness.Within30s(t, "the container is idle", func() bool {
		return !strings.Contains(w.Run(podman, "exec", "dev", "ps", "-o", "args"), "acp")
	})
	c.goOn()
}

func TestKubernetes(t *testing.T) {
	t.Parallel()
	agent := harness.Opencode()
	w, far := newProject(t), harness.New(t, agent)
	kubectl := startKubernetes(t, w, far, agent)
	const overrides = `--overrides={"spec": {"hostNetwork": true}}` // The cluster has no network of its own.
	command := []string{
		kubectl, "run", "acp-{id}", "-i", "--rm", "--quiet", "--restart=Never", "--image=localhost/agents:1",
		"--pod-running-timeout=3m", overrides, "--command", "--",
	}
	configure(w, agent, command, "")
	pods := func() []string { return strings.Fields(w.Run(kubectl, "get", "pods", "--output=name")) }
	c := work(t, w)
	first := pods()
	wantEqual(t, "the number of pods", len(first), 1)

	other := &chat{t: t, w: w, host: c.host}
	other.prompt("done", model.Script(model.Say("Here too.")))
	wantEqual(t, "the number of pods for two sessions", len(pods()), 2)
	other.call("agent_cancel", harness.Args{"close": true})
	harness.Within30s(t, "the closed session's pod is gone", func() bool { return slices.Equal(pods(), first) })

	c.killDuringACommand("4020")
	harness.Within30s(t, "the killed bridge's pod is gone", func() bool { return len(pods()) == 0 })

	r := c.prompt("done", model.Script(model.Read("idea.txt"), model.Seen("marmalade", "a proposal")))
	wantEqual(t, "what the new pod knows", r.Answer, "[false,true]")
	wantText(t, r.Text, "The earlier context was lost", "far no longer has the turn's mirror")
	wantEqual(t, "what is held", changes(r), "idea.txt:held")
	c.call("agent_cancel", harness.Args{"close": true})

	// kubectl does not take back a pod that has not started, so that is left to the cleanup command.
	command[slices.Index(command, overrides)] = `--overrides={"spec": {"nodeSelector": {"no": "room"}}}`
	for how, end := range map[string]func(*chat){
		"cancelled": func(c *chat) { c.call("agent_cancel", harness.Args{}) },
		"killed":    func(c *chat) { check(t, c.host.Process.Kill()) },
	} {
		configure(w, agent, command, fmt.Sprintf("cleanup = [%q, 'delete', 'pod', 'acp-{id}', '--ignore-not-found', '--wait=false']", kubectl))
		c := newChat(t, w)
		c.start("hello")
		w.Await("a pod that waits for room", func() bool { return len(pods()) == 1 })
		end(c)
		harness.Within30s(t, "the waiting pod is gone, once its turn is "+how, func() bool { return len(pods()) == 0 })
	}
}
