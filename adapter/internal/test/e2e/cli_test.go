//go:build e2e

package e2e

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

// A desktop's PATH has neither the agents nor their Node: both are under nvm.
func TestDoctorAndRunOnAShortPath(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Codex(), harness.Gemini().LoggedOut())
	const nvm = "~/.nvm/versions/node/v24.0.0/bin"
	w.Run("mkdir", "-p", w.Path(nvm))
	for _, name := range []string{"node", "codex-acp", "gemini"} {
		w.Run("mv", w.Program(name), w.Path(nvm))
	}

	var report struct {
		Checks []struct{ Name, Status, Detail, Fix string }
	}
	out := w.Run("acp-mcp", "doctor", "--json")
	if err := json.Unmarshal([]byte(out), &report); err != nil {
		t.Fatal(err)
	}
	found := map[string]string{}
	for _, c := range report.Checks {
		found[c.Name] = c.Status + " " + c.Detail + " " + c.Fix
	}
	for name, pattern := range map[string]string{
		"containment":  `^ok `,
		"agent codex":  `^ok ` + nvm + `/codex-acp, version \d.*the default`,
		"agent gemini": `^warn ` + nvm + `/gemini, version \d.*acp-mcp login gemini`,
		"agent demo":   `^ok `,
	} {
		if !regexp.MustCompile(pattern).MatchString(found[name]) {
			t.Errorf("%s is %q, want %s", name, found[name], pattern)
		}
	}

	if out := w.Run("acp-mcp", "run", model.Script(model.Shell("command -v node"), model.Echo())); !strings.Contains(out, "/node") {
		t.Errorf("the agent answered %q", out)
	}
}

func TestRunInATerminal(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Claude())
	w.Write("a.txt", "old\n")
	w.Write("~/edit", model.Script(model.Read("a.txt"), model.Edit("a.txt", "old", "new"), model.Shell("sh -c 'echo made > b.txt'"), model.Say("Edited.")))
	w.Write("~/stall", model.Script(model.Write("c.txt", "half\n"), model.Gate("never")))
	again := model.Shell("mktemp made.XXXXXX")
	w.Write("~/plan", model.Script(
		model.Tool("AskUserQuestion", harness.Args{"questions": []harness.Args{question("What of the table?", "Drop", "Keep")}}),
		model.Tool("ExitPlanMode", harness.Args{"plan": plan}), again, again, model.Seen(`="Keep"`)))
	term := startTerminal(t, w, "sh")

	term.typeLine(`acp-mcp run "$(cat ~/edit)"; echo "status $?"`)
	term.sees("Allow? [y/N")
	term.typeLine("y")
	term.sees("status 0")
	term.snap("run")
	if w.Read("a.txt") != "new\n" || w.Read("b.txt") != "made\n" {
		t.Errorf("a.txt has %q, and b.txt %q", w.Read("a.txt"), w.Read("b.txt"))
	}
	if screen := term.tmux("capture-pane", "-p", "-e"); !strings.Contains(screen, "\x1b[32m+new") {
		t.Errorf("no coloured diff is on the screen: %q", screen)
	}

	term.typeLine(`clear; acp-mcp run --mode plan "$(cat ~/plan)"; echo "planned $?"`)
	for _, step := range [][2]string{{"Choose [1-2", "2"}, {"Allow? [y/N]", "y"}, {"or s for the rest", "s"}} {
		term.sees(step[0])
		term.typeLine(step[1])
	}
	term.sees("planned 0")
	wantText(t, "the screen", term.screen(), "2. Keep", plan, "[true]")
	wantEqual(t, "the files made", strings.Count(w.Run("ls"), "made."), 2)
	term.snap("planned")

	term.typeLine(`clear; acp-mcp run "$(cat ~/stall)"`)
	w.Await("the agent's write", func() bool { return w.Model.Reached("never") })
	term.press("C-c")
	term.sees("claude: cancelled")
	term.sees("held      c.txt")
	term.snap("cancelled")
}
