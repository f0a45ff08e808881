//go:build e2e

package e2e

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

func TestOpencodeKeepsTheUsersRules(t *testing.T) {
	t.Parallel()
	agent := harness.Opencode()
	w := harness.New(t, agent)
	w.Setenv("npm_config_offline", "false") // as on a machine that has no network
	w.Write("~/.config/opencode/opencode.jsonc", `{"permission": {"*": "allow", "bash": {"rm *": "deny"}, "edit": {"*.lock": "deny"}}}`)
	w.Write("kept.txt", "text\n")
	c := newChat(t, w, agent)

	r := c.done(nil, model.Shell("rm kept.txt"), model.Write("a.lock", "text\n"))
	wantEqual(t, "the changes", r.Changes, nil)
	wantEqual(t, "the model", c.lastRequest().Model, "mock-model")
	for _, result := range c.toolResults(2) {
		wantText(t, "a denied call", result, "rule")
	}

	delegate := model.Tool("task", harness.Args{
		"description": "Touch", "subagent_type": "general", "prompt": model.Script(model.Shell("touch made$npm_config_fetch_retries.txt")),
	})
	r = c.play(nil, delegate)
	wantText(t, "the subagent's question", r.Text, "touch made")
	wantStatus(t, c.respond(r, "allow"), "done")
	wantEqual(t, "whether the subagent's command ran", w.Exists("made.txt"), true)
}

func TestOpencodeAsksBeforeItFetches(t *testing.T) {
	t.Parallel()
	var fetched atomic.Bool
	site := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fetched.Store(true) }))
	defer site.Close()
	w := harness.New(t, harness.Opencode())
	c := newChat(t, w, harness.Opencode())
	for _, answer := range []string{"reject", "allow"} {
		r := c.respond(c.play(nil, model.Tool("webfetch", harness.Args{"url": site.URL, "format": "text"})), answer)
		if fetched.Load() != (answer == "allow") {
			t.Fatalf("after %s, fetched is %v:\n%s", answer, fetched.Load(), r.Text)
		}
	}
}

func TestABusyOpencodeLosesNoAnswer(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Opencode())
	// It stalls, as it sends the answer on, for longer than its server keeps an idle connection.
	w.Write("~/.config/opencode/plugin/stall.js", `const { fetch } = globalThis;
globalThis.fetch = (request, options) => {
  const response = fetch(request, options);
  if (request.url?.includes("/reply") && !globalThis.stalled) globalThis.stalled = !Bun.sleepSync(6500);
  return response;
};
export const Stall = async () => ({});`)
	c := newChat(t, w, harness.Opencode())
	wantStatus(t, c.respond(c.play(nil, model.Shell("touch made.txt")), "allow"), "done")
}

func TestCodexKeepsAStricterProfile(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string][2]string{
		"named":     {`default_permissions = "strict"`, "[permissions.strict.filesystem]\n\":root\" = \"read\""},
		"read-only": {`sandbox_mode = "read-only"`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			agent := harness.Codex()
			w := harness.New(t, agent)
			w.Write("~/.codex/config.toml", settings[0]+"\n"+w.Read("~/.codex/config.toml")+settings[1])
			c := newChat(t, w, agent)
			c.done(nil, model.Shell("touch made.txt"))
			wantText(t, "the command's result", c.toolResults(1)[0], "Read-only file system")
		})
	}
}

func TestCodexLogsInWithAKeyFromTheEnvironment(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Codex().LoggedOut())
	w.Setenv("CODEX_API_KEY", "made-up-key")
	c := newChat(t, w, harness.Codex())

	wantNoText(t, "the probe", c.host.Call("agent_list", harness.Args{"agent": "codex"}).Text, "login codex")
	wantEqual(t, "whether the probe stored the key", w.Exists("~/.codex/auth.json"), false)

	r := c.done(nil, model.Say("Logged in."))
	wantEqual(t, "the answer", r.Answer, "Logged in.")
	wantText(t, "the notes", strings.Join(r.Notes, "\n"), "CODEX_API_KEY")
}

func TestClaudeGetsItsProvidersVariables(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Claude().LoggedOut())
	for name, value := range map[string]string{
		"CLAUDE_CODE_USE_FOUNDRY": "1", "CLAUDE_CODE_SKIP_FOUNDRY_AUTH": "1",
		"ANTHROPIC_FOUNDRY_BASE_URL": w.Model.URL, "ANTHROPIC_FOUNDRY_AUTH_TOKEN": "made-up-key",
	} {
		w.Setenv(name, value)
	}
	wantEqual(t, "the answer", newChat(t, w, harness.Claude()).done(nil, model.Say("Hello.")).Answer, "Hello.")
}

func TestContainedGeminiGetsItsKeyFromTheKeyring(t *testing.T) {
	t.Parallel()
	agent := harness.Gemini()
	w := harness.New(t, agent)
	w.Unsetenv("GEMINI_API_KEY")
	startKeyring(t, w)
	c := newChat(t, w, agent, "--permissions", "approve-all")
	wantText(t, "the error without a key", wantStatus(t, c.play(nil), "failed").Error, "keyring", "login gemini")

	// Gemini's own code stores the key, as when the user types it in.
	chunks := w.Run("grep", "-rl", "^async function saveApiKey", filepath.Join(harness.Peers(), "npm/node_modules/@google/gemini-cli/bundle"))
	chunk, _, _ := strings.Cut(chunks, "\n")
	w.Run("node", "--input-type=module", "--eval", `await (await import(process.argv[1])).saveApiKey("made-up-key"); process.exit()`, chunk)
	wantEqual(t, "whether the key went to a file instead", w.Exists("~/.gemini/gemini-credentials.json"), false)

	r := c.done(nil, model.Shell(`ls "$XDG_RUNTIME_DIR" | wc -l`))
	wantEqual(t, "the view", r.View, "contained")
	wantText(t, "the sockets that the agent sees", c.toolResults(1)[0], "Output: 0")
}

// startKeyring gives the world a session bus of its own, with an empty, unlocked keyring.
func startKeyring(t *testing.T, w *harness.World) {
	w.Run("mkdir", "-m", "700", w.Path("~/run"))
	address := "unix:path=" + w.Path("~/run/bus")
	w.Setenv("XDG_RUNTIME_DIR", w.Path("~/run"))
	w.Setenv("DBUS_SESSION_BUS_ADDRESS", address)
	for _, daemon := range []struct {
		args  []string
		ready string
	}{
		{[]string{"dbus-daemon", "--session", "--nofork", "--address", address}, "~/run/bus"},
		{[]string{"gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets"}, "~/.local/share/keyrings/login.keyring"},
	} {
		cmd := w.Command(daemon.args[0], daemon.args[1:]...)
		cmd.Stdin = strings.NewReader("made-up-password")
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			_ = cmd.Process.Signal(syscall.SIGTERM) // It may have ended with the bus.
			_ = cmd.Wait()
		})
		w.Await(daemon.args[0], func() bool { return w.Exists(daemon.ready) })
	}
}

func TestAModelCannotSwitchOffCopilotsQuestions(t *testing.T) {
	t.Parallel()
	agent := harness.Copilot()
	w := harness.New(t, agent)
	c := newChat(t, w, agent)
	c.done(nil, model.Say("Hello."))
	for _, args := range []harness.Args{
		{"mode": "https://agentclientprotocol.com/protocol/session-modes#autopilot"},
		{"mode": "autopilot"},
		{"prompt": "/allow-all on"},
	} {
		wantText(t, "the refusal", c.start(args).Text, "only the user")
	}
	wantStatus(t, c.play(nil, model.Shell("touch made.txt")), "needs_input")
}

// None marks the request to leave plan mode as one, and two do not report in the usual way that they have left.
func TestPlansOfDroidKimiAndGemini(t *testing.T) {
	t.Parallel()
	forAgents(t, []harness.Agent{harness.Droid(), harness.Kimi(), harness.Gemini()}, func(t *testing.T, agent harness.Agent) {
		w := harness.New(t, agent)
		c := newChat(t, w, agent)
		const plan = "Write the file."
		mode, steps := "spec", []model.Step{model.Tool("ExitSpecMode", harness.Args{"plan": plan, "title": "Plan"})}
		if agent.Name != "droid" {
			c.done(harness.Args{"mode": "plan"}, model.Write("early.txt", "text\n")) // The refusal says where the plan goes.
			file := regexp.MustCompile(`/[^\s(]+/plans(/\S+\.md)?`).FindString(c.toolResults(1)[0])
			leave := model.Tool("ExitPlanMode", nil)
			if agent.Name == "gemini" {
				file, leave = file+"/plan.md", model.Tool("exit_plan_mode", harness.Args{"plan_filename": "plan.md"})
			}
			mode, steps = "plan", []model.Step{model.Write(file, plan), leave}
		}
		r := c.play(harness.Args{"mode": mode}, append(steps, model.Write("planned.txt", "text\n"))...)
		wantText(t, "the question", r.Text, plan)
		r = wantStatus(t, c.respond(r, "allow"), "done")
		if !w.Exists("planned.txt") {
			t.Errorf("the approved plan was not carried out:\n%s", r.Text)
		}
		wantEqual(t, "the follow-up's changes", len(c.done(nil, model.Write("next.txt", "text\n")).Changes), 1)
		wantNoText(t, "the transcript", c.host.Call("agent_transcript", harness.Args{"session": c.session}).Text, "MODE_UPDATE")
	})
}

func TestKimisSubagentMeetsTheRules(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Kimi())
	w.Configure("sandbox.deny_commands = ['rm']")
	w.Write("kept.txt", "text\n")
	c := newChat(t, w, harness.Kimi())
	task := model.Script(model.Shell("rm kept.txt"), model.Shell("touch "+strings.Repeat("long", 20)))

	r := c.play(nil, model.Tool("Agent", harness.Args{"description": "Tidy", "prompt": task}))
	wantText(t, "the question", r.Text, "Rejected: Run: rm kept.txt", "touch longlong", "unchecked")
	wantNoText(t, "the question", r.Text, "allow_session")
	wantEqual(t, "the changes", wantStatus(t, c.respond(r, "reject"), "done").Changes, nil)
}

// Its subagents never ask, so starting one is the last chance.
func TestClineAsksBeforeItStartsASubagent(t *testing.T) {
	t.Parallel()
	c := newChat(t, harness.New(t, harness.Cline()), harness.Cline())
	r := c.play(nil, model.Tool("spawn_agent", harness.Args{"systemPrompt": "Work.", "task": model.Script(model.Shell("touch made.txt"))}))
	wantText(t, "the question", r.Text, "spawn_agent", "unchecked")
	wantText(t, "the result", c.respond(r, "allow").Text, "1 command without asking", "created made.txt")
}
