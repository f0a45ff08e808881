package console

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"
)

func TestStrip(t *testing.T) {
	for in, want := range map[string]string{
		"plain\ttext\nwith é, 日本 and 👩‍💻":            "plain\ttext\nwith é, 日本 and 👩‍💻",
		"\x1b[1;31mred\x1b[0m\x1b[2J":                "red",
		"a\x1b]52;c;c2VjcmV0\ab":                     "ab",
		"\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\":   "link",
		"one\r\ntwo\rthree\b\x00\x7f\u009b\u202efin": "one\ntwothreefin",
		"\x1b(Ba\x1bcb":                              "ab",
		"\x1b]never ended\nnext":                     "\nnext",
	} {
		if got := Strip(in); got != want {
			t.Errorf("Strip(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestNoControlCharacterGetsThrough(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.StringOf(rapid.SampledFrom([]rune("\x1b\x1b[]\\\a\n\r\u009b\u202e1;mPa")))).Draw(t, "pieces")
		whole := strings.Join(pieces, "")
		var stripper Stripper
		var streamed strings.Builder
		for _, piece := range pieces {
			streamed.WriteString(stripper.Strip(piece))
		}
		if streamed.String() != Strip(whole) {
			t.Fatalf("in pieces %q, whole %q", streamed.String(), Strip(whole))
		}
		var encoded strings.Builder
		var decoded string
		if err := errors.Join(NewPlain(&encoded).JSON(whole), json.Unmarshal([]byte(encoded.String()), &decoded)); err != nil || decoded != whole {
			t.Fatalf("JSON gave back %q, %v", decoded, err)
		}
		for _, shown := range []string{Strip(whole), Visible(whole), encoded.String()} {
			if strings.ContainsAny(shown, "\x1b\a\r\u009b\u202e") {
				t.Fatalf("%q got through", shown)
			}
		}
	})
}

func TestOneLineHidesNothing(t *testing.T) {
	if got, want := OneLine("ls\x1b[8m; rm x\rls\n\u202e"), `ls\x1b[8m; rm x\rls\n\u202e`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestDiffColours(t *testing.T) {
	const diff = "--- a/q.sql\n+++ b/q.sql\n@@ -1,2 +1,2 @@\n same\n--- comment\n+new\n"
	var coloured, piped, refused strings.Builder
	NewTerminal(&coloured, true).Diff(diff)
	NewPlain(&piped).Diff(diff)
	NewTerminal(&refused, false).Diff(diff)

	want := "<1m--- a/q.sql<0m\n<1m+++ b/q.sql<0m\n<36m@@ -1,2 +1,2 @@<0m\n same\n<31m--- comment<0m\n<32m+new<0m\n"
	if got := strings.ReplaceAll(coloured.String(), "\x1b[", "<"); got != want {
		t.Errorf("in a terminal: %q", got)
	}
	if piped.String() != diff || refused.String() != diff {
		t.Errorf("piped %q, with NO_COLOR %q", piped.String(), refused.String())
	}
}

func TestHang(t *testing.T) {
	const text = "one two three four five six\n  a command that is kept whole"
	for width, want := range map[int]string{
		0:  "one two three four five six\n     a command that is kept whole",
		26: "one two three four five\n   six\n     a command that is kept whole",
	} {
		if got := (&Output{width: width}).Hang(3, text); got != want {
			t.Errorf("in %d columns: %q", width, got)
		}
	}
}

func TestLiveLineGivesWayToOutput(t *testing.T) {
	var terminal, pipe strings.Builder
	for _, out := range []*Output{NewTerminal(&terminal, true), NewPlain(&pipe)} {
		out.Live("working")
		out.Line(Plain, "done")
		out.Live("")
	}
	if got := terminal.String(); !strings.Contains(got, "working") || !strings.HasSuffix(got, eraseLine+"done\n") {
		t.Errorf("terminal: %q", got)
	}
	if pipe.String() != "done\n" {
		t.Errorf("pipe: %q", pipe.String())
	}
}

func TestLateAnswerDoesNotAnswerTheNextPrompt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, keyboard := io.Pipe()
		in, out := NewInput(r), NewPlain(io.Discard)
		withdrawn, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := in.Ask(withdrawn, out, "first?"); !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		_, _ = io.WriteString(keyboard, "y\n")
		synctest.Wait()
		go func() { _, _ = io.WriteString(keyboard, " n\r\n") }()
		if got, err := in.Ask(t.Context(), out, "second?"); got != "n" || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	})
}
