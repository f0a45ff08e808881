package acptest_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"acpbridge/acp"
	"acpbridge/acp/acptest"
	"acpbridge/acp/acptest/conform"
)

func TestMain(m *testing.M) {
	if os.Getenv("ACPTEST_AGENT") != "" {
		acptest.Main()
	}
	m.Run()
}

func TestParseNamesTheLine(t *testing.T) {
	for line, want := range map[string]string{
		"sya hello":       `unknown command "sya"`,
		"if ok sya":       `unknown command "sya"`,
		"on promt":        "on needs one of these steps",
		"replace a b":     "replace needs 3 words",
		"hang on":         "hang takes 0 words",
		`read "open`:      "bad quotes",
		"option nochoice": "option needs more words",
	} {
		if _, err := acptest.Parse("# fine\n" + line); err == nil || !strings.Contains(err.Error(), "line 2: "+want) {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
}

// converse sends each prompt in one session, and returns the answers between bars.
func converse(t *testing.T, r io.ReadCloser, w io.WriteCloser, prompts ...string) string {
	conn, err := acp.Connect(t.Context(), r, w, acp.Client{})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	s, err := conn.NewSession(t.Context(), acp.SessionOptions{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	var said strings.Builder
	for _, prompt := range prompts {
		if _, err := s.Prompt(t.Context(), []acp.Block{acp.Text(prompt)}, func(e acp.Event) { said.WriteString(e.Text) }); err != nil {
			t.Fatal(err)
		}
		said.WriteString("|")
	}
	return said.String()
}

const sections = `
	say any
	on prompt 2
	say second
	on prompt "word"
	say matched
	on prompt 2 run 2
	say run $run`

func TestTheMostSpecificSectionRuns(t *testing.T) {
	script, err := acptest.Parse(sections)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"any|second|matched|", "any|run 2|matched|"} {
		agent := script.Start(t)
		if got := converse(t, agent.Stdout, agent.Stdin, "a", "b", "a word"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestProgramCountsRunsAndRecordsTraffic(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "script"), []byte(sections), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"any|second|", "any|run 2|"} {
		cmd := exec.Command(os.Args[0], "-traffic", filepath.Join(dir, "traffic$run"), filepath.Join(dir, "script"))
		cmd.Env = append(os.Environ(), "ACPTEST_AGENT=1", "GORACE=atexit_sleep_ms=0")
		stdin, _ := cmd.StdinPipe()
		stdout, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		got := converse(t, stdout, stdin, "a", "b")
		if err := cmd.Wait(); got != want || err != nil {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
	if traffic, err := os.ReadFile(filepath.Join(dir, "traffic2")); !strings.Contains(string(traffic), `"text":"run 2"`) {
		t.Errorf("the second run's traffic is %q, %v", traffic, err)
	}
}

func TestOwnTools(t *testing.T) {
	agent := acptest.Start(t, "obey\nsay $result")
	got := converse(t, agent.Stdout, agent.Stdin,
		"put d/a one\nappend d/a \" two\"\nreplace d/a one 1\nmv d/a b\ncat b",
		"exists d/a", "rm b\nexists b", "chunks 3 x", "cat b\nunless ok say failed\nexists d")
	if want := "1 two|no|no|xxx|failedyes|"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestUsualMessagesFitTheSchema(t *testing.T) {
	agent := acptest.Start(t, `
		option model a b
		modes a b
		commands init
		auth key
		auth tui --login
		think a
		plan pending:a
		tool edit Edit path=a old=x new=y
		done
		ask execute Run command=make
		read a 1 2
		write a b
		terminal make all
		form Name? name
		visit Go https://example.com
		nowait read a
		withdraw
		usage 1 2`)
	converse(t, agent.Stdout, agent.Stdin, "go")
	if violations, err := conform.Check(agent.Traffic()); err != nil || len(violations) > 0 {
		t.Errorf("%v, %v in\n%s", err, violations, agent.Traffic())
	}
}
