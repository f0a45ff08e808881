package sandbox

import (
	"strings"
	"testing"
)

func TestArgumentsOfABatchFileStayText(t *testing.T) {
	for arg, want := range map[string]string{
		`--acp`:          `--acp`,
		`C:\dir\`:        `C:\dir\`,
		``:               `""`,
		`a b`:            `"a b"`,
		`a&b|c>d^(e)`:    `"a&b|c>d^(e)"`,
		`k=v`:            `"k=v"`,
		`{"a":"b&c"}`:    `"{""a"":""b&c""}"`,
		`C:\my dir\`:     `"C:\my dir\\"`,
		`back\"&slash\x`: `"back\\""&slash\x"`,
		`ends"`:          `"ends"""`,
	} {
		if got, err := batchLine(`C:\R&D\a.cmd`, []string{arg}); got != `"C:\R&D\a.cmd" `+want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", arg, got, err, want)
		}
	}
	for _, arg := range []string{"%PATH%", "!PATH!", "a\nb", "a\r"} {
		if _, err := batchLine("a.cmd", []string{"fine", arg}); err == nil || !strings.Contains(err.Error(), "run the program that it wraps") {
			t.Errorf("%q: %v", arg, err)
		}
	}
}

func TestOnWindowsARuleAllowsNoLineThatCmdSplitsOtherwise(t *testing.T) {
	rules, err := NewRules(t.TempDir(), nil, []string{"go test"})
	if err != nil {
		t.Fatal(err)
	}
	for line, alike := range map[string]bool{
		`go test -run 'A B'`:              true,
		`go test -run "A|B" && go test .`: true,
		`go test -run 'A|B'`:              false,
		`go test \& echo more`:            false,
		`go test "a\" & echo more \""`:    false,
		`go test # & echo more`:           false,
		`go test ^"a & echo more"`:        false,
		`go test %FLAGS%`:                 false,
	} {
		if got := splitsAlikeInCmd(line); got != alike {
			t.Errorf("%s splits alike: %v", line, got)
		}
		if allowed := rules.Line(line).Decision == Allowed; allowed != (alike || !isWindows) {
			t.Errorf("%s is allowed: %v", line, allowed)
		}
	}
}
