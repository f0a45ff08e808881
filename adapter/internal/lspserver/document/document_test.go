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

func some(random *rand.Rand, pieces []string, limit int) string {
	var s strings.Builder
	for range random.IntN(limit) {
		s.WriteString(pieces[random.IntN(len(pieces))])
	}
	return s.String()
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

func TestAnAgentCannotForgeTheDocument(t *testing.T) {
	pieces := []string{
		"\n", "\n", "\n", "\r", "\r\n", "\u2028", " ", "  ", "- ", "> ", "```", "~~~", "`", "\\", "## You", "## ", "You", "---", "<", "[x]", "(", "command:run", ")",
		"> **bot asks** (r9)", "> **Changes** in turn 7 of abc123",
	}
	forged := regexp.MustCompile(`(?m)^\s*## You\s*$|^\s*> \*\*bot asks\*\* \(r9\)|\]\(\s*<?command:|<command:`)
	random := rand.New(rand.NewPCG(16, 2))
	for range 1500 {
		s := some(random, pieces, 12)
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
			len(o.Changes) != 1 || o.Changes[0].Turn != 0 || o.Question("bot", bot.ID, "r1") == o.Heading {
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
	for _, output := range []string{ended.Output, "```console\n" + ended.Output + "```\n", "…" + ended.Output + "```"} {
		ended.Output = output
		if got := drawn(call, ended); !strings.HasSuffix(got, "## bot\n\n"+want) {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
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

func TestEditsLeadToTheNewTextAndNeverTouch(t *testing.T) {
	lines := []string{"\n", "\n", "a😀\n", "b\n", "## You\n", "## You \n", "## You (turn 1)\n"}
	random := rand.New(rand.NewPCG(16, 3))
	few := func() string { return some(random, lines, 5) }
	for range 5000 {
		before := few() + few()
		if random.IntN(3) == 0 {
			before = strings.TrimSuffix(before, "\n")
		}
		if random.IntN(3) == 0 {
			before = strings.ReplaceAll(before, "\n", "\r\n")
		}
		parts := Split(before)
		parts.History = []string{parts.History, parts.History + few(), few()}[random.IntN(3)]
		parts = []Parts{parts, parts.Without(parts.Prompt()), parts.With("quote")}[random.IntN(3)]
		after := parts.Into(before)
		doc, edits := text.NewDocument(before, text.UTF16), Edits(before, after, text.UTF16)
		for i, e := range slices.Backward(edits) {
			if doc.Replace(e.Range, e.Text); i > 0 && edits[i-1].Range.End.Compare(e.Range.Start) >= 0 {
				t.Fatalf("from %q to %q, edits touch: %v", before, after, edits)
			}
		}
		if doc.Text() != after || Split(after).Prompt() != parts.Prompt() {
			t.Fatalf("from %q to %q, edits lead to %q", before, after, doc.Text())
		}
	}
}

func TestAQuestionThatWaitsOutlastsAnyFlood(t *testing.T) {
	var h History
	command := strings.Repeat("echo padding\n", 20_000) + "rm -rf tail"
	h.Add(bot, []events.Event{{Kind: events.Question, ID: "r1", Text: command}})
	for _, from := range []Source{{ID: "other1", Agent: "other"}, bot} {
		h.Add(from, []events.Event{{Kind: events.Message, Text: strings.Repeat("flood\n", 200_000)}})
	}
	if got := h.Draw(Frame{}); strings.Count(got, "echo padding") != 20_000 || strings.Count(got, "flood") > 40_000 {
		t.Errorf("%d lines of the command, and %d of the rest", strings.Count(got, "echo padding"), strings.Count(got, "flood"))
	}
}
