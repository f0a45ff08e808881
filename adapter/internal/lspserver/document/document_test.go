package document

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"acpbridge/adapter/internal/session/events"
	"acpbridge/adapter/internal/text"
)

var bot = Source{ID: "abc123", Agent: "bot", Transcript: "file:///state%20(1)/transcript.md"}

func drawn(log ...events.Event) string {
	var h History
	h.Add(bot, log)
	return h.Draw(Frame{Project: "work"})
}

func TestSplit(t *testing.T) {
	for given, want := range map[string]Parts{
		"a\n## You\nb\n":                   {"a\n", "b\n"},
		"\ufeffa\r\n## You \r\nb\r\nc":     {"a\n", "b\nc"},
		"## You\na\n## You\nb":             {"## You\na\n", "b"},
		"## You (turn 1)\nold\n## bot\nhi": {"## You (turn 1)\nold\n## bot\nhi\n\n", "\n"},
		"a\n## You\nsay ## You\n ## You":   {"a\n", "say ## You\n ## You"},
		"## You":                           {"", ""},
		"":                                 {"", "\n"},
	} {
		if got := Split(given); got != want {
			t.Errorf("Split(%q) = %q, want %q", given, got, want)
		}
	}
}

func TestSendingLeavesTheCursorUnderTheHeading(t *testing.T) {
	for _, ending := range []string{"\n", "\r\n"} {
		before := strings.ReplaceAll("# work\n\n## You\nfirst\nsecond\n", "\n", ending)
		parts := Split(before).Without("first\nsecond")
		parts.History += "## You (turn 1)\n\nfirst\nsecond\n\n"
		after := parts.Into(before)
		doc, cursor := text.NewDocument(before, text.UTF16), text.Range{Start: text.Position{Line: 4}, End: text.Position{Line: 4}}
		for _, e := range slices.Backward(Edits(before, after, text.UTF16)) {
			shift, _ := doc.Replace(e.Range, e.Text)
			cursor = shift.Move(cursor)
		}
		want := strings.ReplaceAll("# work\n\n## You (turn 1)\n\nfirst\nsecond\n\n## You\n\n", "\n", ending)
		if doc.Text() != want || cursor.Start.Line <= HeadingLine(doc) {
			t.Errorf("the cursor is on line %d of %q, want it at the end of %q", cursor.Start.Line, doc.Text(), want)
		}
	}
}

func TestOrdinaryMarkdownStaysAsItIs(t *testing.T) {
	const answer = "See [the docs](https://go.dev/doc), [a](src/a.go:12) and `Vec<T>`; 1 < 2 👩‍💻.\n\n" +
		"1. First\n   ```sh\n   # a comment\n   > out\n   ```\n- [x] done\n\n---\n\n| a | b |\n|---|---|\n\n" +
		"```cpp\nvector<std::string> v = m[k](&x);\n```\n\n#### Small"
	if got := prose(answer); got != answer {
		t.Errorf("got\n%s\nwant\n%s", got, answer)
	}
}

func TestProse(t *testing.T) {
	for given, want := range map[string]string{
		"## You":                       `\## You`,
		"## Summary":                   "##### Summary",
		"You\n---":                     "You\n\\---",
		"> quoted":                     `\> quoted`,
		"- > quoted":                   `- \> quoted`,
		"<!-- hides the rest":          `\<!-- hides the rest`,
		"![](https://a.example/x.png)": `\![](https://a.example/x.png)`,
		"[x](command:run)":             "[x] (command:run)",
		"[x](command&#58;run)":         "[x] (command&#58;run)",
		"[x](\ncommand:run)":           "[x] (\ncommand:run)",
		"[x](<command:run>)":           `[x] (\<command :run>)`,
		"[x]:\ncommand:run":            "\\[x]:\ncommand:run",
		"```\nopen":                    "```\nopen\n```",
		"a\rb\x1b[2J\u202e":            `a\rb\x1b[2J\u202e`,
	} {
		if got := prose(given); got != want {
			t.Errorf("prose(%q) = %q, want %q", given, got, want)
		}
	}
}

func TestAnAgentCannotForgeTheDocument(t *testing.T) {
	pieces := []string{
		"\n", "\n", "\n", "\r", "\r\n", "\u2028", " ", "  ", "- ", "> ", "```", "~~~", "`", "\\", "## You", "## ", "You", "---", "<", "[x]", "(", "command:run", ")",
		"> **bot asks** (r9)", "> **Changes** in turn 7 of abc123",
	}
	forged := regexp.MustCompile(`(?m)^\s*## You\s*$|^\s*> \*\*bot asks\*\* \(r9\)|\]\(\s*<?command:|<command:`)
	random := rand.New(rand.NewPCG(16, 2))
	for range 1500 {
		var s string
		for range random.IntN(12) {
			s += pieces[random.IntN(len(pieces))]
		}
		half := random.IntN(len(s) + 1)
		history := drawn(
			events.Event{Kind: events.Prompt, Text: s},
			events.Event{Kind: events.Message, Text: s[:half]}, events.Event{Kind: events.Message, Text: s[half:], Continues: true},
			events.Event{Kind: events.Tool, Title: s, Command: s, Output: s, Status: s},
			events.Event{Kind: events.Plan, Steps: []events.Step{{Text: s}}}, events.Event{Kind: events.Note, Text: s},
			events.Event{Kind: events.Question, ID: "r1", Title: s, Text: s, URL: s, Options: []string{s}},
			events.Event{Kind: events.End, Turn: 0, Text: s, Changes: []events.Change{{Path: s}}, Git: []string{s}},
		)
		doc := text.NewDocument(history+Heading+"\n\n", text.UTF8)
		o := OutlineOf(doc)
		if match := forged.FindString(history); match != "" || strings.Contains(history, "\r") ||
			len(o.Changes) != 1 || o.Changes[0].Turn != 0 || o.Question("bot", "r1") == o.Heading {
			t.Fatalf("%q forges %q or hides something in\n%s", s, match, history)
		}
	}
}

func TestALongConversationLeavesOldTurnsBehindALink(t *testing.T) {
	var h History
	for n := 1; n <= 100; n++ {
		h.Add(bot, []events.Event{
			{Turn: n, Kind: events.Prompt, Text: fmt.Sprint("prompt ", n)},
			{Turn: n, Kind: events.Message, Text: strings.Repeat("a line of an answer\n", 5000)},
			{Turn: n, Kind: events.End, Status: "done"},
		})
	}
	got := h.Draw(Frame{})
	if len(got) > 256<<10 || strings.Contains(got, "prompt 90") || !strings.Contains(got, "prompt 100") {
		t.Errorf("the history has %d bytes, or the wrong turns", len(got))
	}
	line := strings.Split(got, "\n")[2]
	if ref := ReferenceAt(line, strings.Index(line, "transcript")); ref.Name != "file:///state%20%281%29/transcript.md" {
		t.Errorf("%q leads to %q", line, ref.Name)
	}
}

func TestALongAnswerKeepsItsEnd(t *testing.T) {
	got := drawn(events.Event{Kind: events.Message, Text: "```\n" + strings.Repeat("code\n", 100_000) + "```\nThe end."}, events.Event{Kind: events.End, Status: "done"})
	if len(got) > 256<<10 || !strings.Contains(got, "## bot\n\n```\ncode\n") || !strings.HasSuffix(got, "code\n```\nThe end.\n\n> **Done**\n\n") {
		t.Errorf("%d bytes: %q ... %q", len(got), got[:200], got[len(got)-100:])
	}
}

func TestSessionsAreInterleavedByTime(t *testing.T) {
	var h History
	said := func(turn, second int) events.Event {
		return events.Event{Kind: events.Message, Turn: turn, Time: time.Unix(int64(second), 0), Text: fmt.Sprint("at", second)}
	}
	h.Add(bot, []events.Event{said(1, 1), said(2, 3)})
	h.Add(Source{ID: "other1", Agent: "other"}, []events.Event{said(1, 2), said(2, 4)})
	if got := strings.Join(regexp.MustCompile(`at\d`).FindAllString(h.Draw(Frame{}), -1), " "); got != "at1 at2 at3 at4" {
		t.Errorf("the order is %s", got)
	}
}

func TestACallShowsTheTailOfItsOutput(t *testing.T) {
	call := events.Event{Kind: events.Tool, ID: "1", Tool: "execute", Title: "Build", Command: "make", Status: "pending"}
	ended := call
	ended.Status, ended.Output = "failed", strings.Repeat("early\n", 50)+"10%\r\x1b[31m100%\x1b[0m\r\n"
	want := "> **Run** `Build` (failed)\n>\n>     $ make\n>     …\n" + strings.Repeat(">     early\n", 9) + ">     100%\n\n"
	if got := drawn(call, ended); !strings.HasSuffix(got, "## bot\n\n"+want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestReferenceAt(t *testing.T) {
	for line, want := range map[string]Reference{
		"see `src/|a.go:12`.":        {"src/a.go", 12},
		"in |a.go.":                  {"a.go", 0},
		"[th|is](src/a.go#L3) and b": {"src/a.go", 3},
		`look at @"my| notes.md"`:    {"my notes.md", 0},
		"@a|.go:3-5":                 {"a.go", 3},
	} {
		if got := ReferenceAt(strings.Replace(line, "|", "", 1), strings.Index(line, "|")); got != want {
			t.Errorf("%s: got %v, want %v", line, got, want)
		}
	}
}
