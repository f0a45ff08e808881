//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

const questionFile = "question.go"

// writeQuestionFile has Claude run a long command twice, and then ask which of two things to do.
func writeQuestionFile(w *harness.World) {
	long := model.Shell("touch " + strings.Repeat("padding ", 20) + "TAIL")
	options := []harness.Args{{"label": "Drop", "description": "It goes."}, {"label": "Keep", "description": "It stays."}}
	form := model.Tool("AskUserQuestion", harness.Args{"questions": []harness.Args{
		{"question": "What of the table?", "header": "Table", "multiSelect": false, "options": options},
	}})
	w.Write(questionFile, editorSource(editorComment(long, long, form, model.Echo()), "", editorOld))
}

// editorAnswers reads the end of a long command, allows it for the session, and answers a question with options.
func editorAnswers(t *testing.T, w *harness.World, e editor) {
	e.open(questionFile)
	e.goTo(3)
	e.act("Follow this comment")
	e.sees("asks: Run: touch padding")
	e.act("Show question")
	e.sees("asks**")
	e.snap("whole question")
	wantText(t, "the conversation", e.text(), "padding TAIL\n")
	e.act("Allow for this session: ")
	e.sees("asks: What of the table?")
	e.act("Answer: Keep")
	w.Await("the model to hear the answer", func() bool { return heard(w, `"Keep"`) })
	e.sees("changed TAIL")
}

func heard(w *harness.World, text string) bool {
	for _, r := range w.Model.Requests() {
		if strings.Contains(strings.Join(r.Results, "\n"), text) {
			return true
		}
	}
	return false
}

func TestHelixAnswers(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Claude())
	writeQuestionFile(w)
	w.Commit()
	editorAnswers(t, w, startHelix(t, w, questionFile))
}

func TestNeovimAnswersByCommand(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Claude())
	writeQuestionFile(w)
	w.Commit()
	e := startNvimTerminal(t, w, questionFile)
	e.typeLine(":set nowrap | 3AcpAction comment")
	e.sees("TAIL")
	e.snap("whole command")
	e.typeLine(":AcpAllow!")
	e.sees("asks: What of the table?")
	wantEqual(t, "the completions", e.nvim.lua(`return table.concat(vim.fn.getcompletion("AcpAllow ", "cmdline"), " ")`), "Drop Keep")
	e.typeLine(":AcpAllow keep")
	w.Await("the model to hear the answer", func() bool { return heard(w, `"Keep"`) })
}

func TestNeovimSteersAndHearsClaudeAfterItsTurn(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Claude())
	w.Write("a.txt", "text\n")
	w.Write("~/.cache/.keep", "")
	w.Commit()
	n := startNvim(t, w, "a.txt")
	n.command("Acp " + model.Script(model.Gate("busy"), model.Read("a.txt"), model.Seen("marmalade")))
	w.Await("the model is asked", func() bool { return w.Model.Reached("busy") })
	n.command("Acp! The word is marmalade.")
	n.awaitMessage("added to the running turn")
	w.Model.Open("busy")
	nvimAnswer(n)

	// The command's description comes back to the model when it ends, and so brings the next script.
	gate := w.Path("~/.cache/gate")
	n.command("Acp " + model.Script(model.Tool("Bash", harness.Args{
		"command": "until test -e " + gate + "; do sleep 0.1; done; touch built.txt", "run_in_background": true,
		"description": model.Script(model.Shell("touch asked.txt"), model.Say("The build is over.")),
	}), model.Say("Started.")))
	n.awaitMessage("asks: Run: until")
	n.command("AcpAllow")
	nvimAnswer(n)
	w.Write(gate, "")
	n.awaitMessage("asks: Run: touch asked.txt")
	n.command("AcpAllow")
	n.awaitMessage("went on after its turn")
	n.command("AcpShow answer")
	n.awaitText("## claude (after its turn)", "The build is over.")
}
