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
