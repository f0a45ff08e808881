package render

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/session/agent"
	"acpbridge/adapter/internal/session/turn"
)

// awkward draws text of any length, whose bytes may grow sixfold in JSON.
func awkward(t *rapid.T, label string) string {
	unit := rapid.SampledFrom([]string{"plain ", "<\x00>", "語😀é", "\"\\\n", "\xff\x80", "\u2028"}).Draw(t, label)
	return strings.Repeat(unit, rapid.SampledFrom([]int{0, 1, 30, 900, 9000}).Draw(t, label+" repeats"))
}

func many[T any](t *rapid.T, label string, item T) []T {
	return slices.Repeat([]T{item}, rapid.SampledFrom([]int{0, 1, 12, 500}).Draw(t, label))
}

func anyResult(t *rapid.T) turn.Result {
	r := turn.Result{
		Session: "k3f9a2", Agent: "codex", View: "contained", AnswerOffset: 123456, Seconds: 1234.567,
		Status:     rapid.SampledFrom([]turn.Status{turn.Running, turn.NeedsInput, turn.Done, turn.Failed}).Draw(t, "status"),
		StopReason: awkward(t, "stop"), Answer: awkward(t, "answer"), Error: awkward(t, "error"), Activity: awkward(t, "activity"),
		Turn: 100, PlanText: awkward(t, "plan"), Background: awkward(t, "background"),
		Notes: many(t, "notes", awkward(t, "note")),
		Plan:  many(t, "steps", turn.PlanStep{Text: awkward(t, "step"), Status: "pending"}),
		Usage: &turn.Usage{InputTokens: 1e9, OutputTokens: 1e9, CachedReadTokens: 1e9, CachedWriteTokens: 1e9, ThoughtTokens: 1e9, Cost: 1.25, Currency: "USD"},
	}
	if r.Status == turn.NeedsInput {
		r.Question = &turn.Question{ID: "r1", Title: awkward(t, "title"), Detail: awkward(t, "detail"), URL: awkward(t, "url"), Offset: 123456}
		r.Question.Options = many(t, "options", turn.Option{ID: awkward(t, "id"), Name: awkward(t, "name"), Description: awkward(t, "about")})
	}
	if r.Status.Ended() {
		r.Git = many(t, "git", change.Git{Ref: awkward(t, "ref"), Commits: many(t, "commits", awkward(t, "subject")), State: change.Conflict})
		r.Changes = many(t, "changes", change.File{Path: awkward(t, "path"), Kind: change.Modified, State: change.Conflict, Added: 1e6})
	}
	return r
}

// An outcome is any result, decoded.
type outcome struct {
	turnForm
	Totals  totals `json:"totals"` // zero where the form has none
	Results []outcome
	Diff    string
	text    string
}

// received checks the size of both forms as they cross the wire, and decodes them.
func received(t *testing.T, result Result) (o outcome) {
	if err := json.Unmarshal(mustJSON(result.Text), &o.text); err != nil {
		t.Fatal(err)
	}
	if len(o.text) > MaxResult || len(result.JSON) > MaxResult {
		t.Fatalf("%d bytes of text and %d of JSON", len(o.text), len(result.JSON))
	}
	if err := json.Unmarshal(result.JSON, &o); err != nil {
		t.Fatal(err)
	}
	return o
}

// accountsFor checks that whatever a result leaves out of r, it says so.
func accountsFor(t *testing.T, o outcome, r turn.Result, text string) {
	if len(o.Changes)+o.Omitted.Changes != len(r.Changes) || o.Totals.Files != len(r.Changes) ||
		len(o.Git)+o.Omitted.Git != len(r.Git) || len(o.Notes)+o.Omitted.Notes != len(r.Notes) || len(o.Plan)+o.Omitted.Steps != len(r.Plan) {
		t.Fatalf("the lists do not add up: %+v", o.Omitted)
	}
	if o.Session != r.Session || !strings.Contains(text, r.Session) || !strings.Contains(text, o.Next) || !strings.Contains(text, o.Answer) {
		t.Fatalf("the text lacks something:\n%s", text)
	}
	if !utf8.ValidString(r.Answer) {
		return
	}
	next := int64(0)
	if o.Answer != r.Answer {
		next = r.AnswerOffset + int64(len(o.Answer))
	}
	if !strings.HasPrefix(r.Answer, o.Answer) || o.NextOffset != next {
		t.Fatalf("%d of %d bytes of the answer, and next_offset %d", len(o.Answer), len(r.Answer), o.NextOffset)
	}
}

func TestAnyResultFits(t *testing.T) {
	t.Parallel()
	for seed := range 60 {
		r := rapid.Custom(anyResult).Example(seed)
		o := received(t, Turn(r))
		accountsFor(t, o, r, o.text)
	}
}

func TestAnyComparisonFits(t *testing.T) {
	t.Parallel()
	for seed := range 30 {
		results := make([]turn.Result, []int{2, 8}[seed%2])
		for i := range results {
			results[i] = rapid.Custom(anyResult).Example(seed + i/5)
		}
		o := received(t, Comparison(results))
		for i, r := range results {
			accountsFor(t, o.Results[i], r, o.text)
		}
	}
}

func TestAnyErrorOrProbeFits(t *testing.T) {
	t.Parallel()
	for _, s := range []string{"plain", strings.Repeat("<\xff", 30), strings.Repeat("<", 9000)} {
		received(t, Error(errors.New("cause "+s+" cure")))
		choice := agent.Choice{Current: s, Values: slices.Repeat([]string{s}, 500)}
		received(t, Probe(agent.Info{
			Name: "codex", Program: s, Version: s, Models: choice, Modes: choice, Efforts: choice, LoginHint: s,
			Commands: slices.Repeat([]agent.Command{{Name: s, Description: s}}, 500),
		}))
	}
}

func TestTheAnswerComesFirstAndConflictsAreKept(t *testing.T) {
	r := turn.Result{Session: "k3f9a2", Agent: "codex", Status: turn.Done, Answer: strings.Repeat("word ", 9000)}
	for i := range 5000 {
		r.Changes = append(r.Changes, change.File{Path: fmt.Sprint("file", i), State: change.Held})
	}
	r.Changes[4000].State = change.Conflict
	o := received(t, Turn(r))
	if len(o.Answer) < 6000 || o.Changes[0].Path != "file4000" || strings.Index(o.text, "word") > strings.Index(o.text, "file4000") {
		t.Errorf("%d bytes of the answer in:\n%s", len(o.Answer), o.text)
	}
	if r.Answer = "short"; len(received(t, Turn(r)).Changes) < 4*len(o.Changes) {
		t.Error("a short answer leaves its room unused")
	}
}

func TestALongErrorKeepsItsCauseAndItsCure(t *testing.T) {
	o := received(t, Error(errors.New("cause "+strings.Repeat("語", 9000)+" cure")))
	if !strings.HasPrefix(o.Error, "cause") || !strings.HasSuffix(o.Error, "cure") || strings.ContainsRune(o.Error, utf8.RuneError) {
		t.Error(o.Error)
	}
}

func TestAFileNameCannotPassForALineOfTheReport(t *testing.T) {
	o := received(t, Turn(turn.Result{Session: "k3f9a2", Status: turn.Done, Changes: change.Set{{Path: "a\n- deleted b"}}}))
	if strings.Contains(o.text, "\n- deleted b") {
		t.Error(o.text)
	}
}

func TestPagesMakeTheWholeDiff(t *testing.T) {
	diff := strings.Repeat("+<語>\t\"😀\"\n", 3000)
	report := change.Report{Changes: change.Set{{Path: "a", State: change.Held}}}
	var whole string
	for offset := 0; whole == "" || offset > 0; {
		page, more := Changes("k3f9a2", change.Selection{}, report, DiffPage{Diff: diff, Offset: offset})
		o := received(t, page)
		if more != (len(whole+o.Diff) < len(diff)) {
			t.Errorf("at offset %d, more is %v", offset, more)
		}
		whole, offset = whole+o.Diff, int(o.NextOffset)
	}
	if whole != diff {
		t.Errorf("the pages have %d of %d bytes", len(whole), len(diff))
	}
}

func TestTheManualHasEveryField(t *testing.T) {
	manual, err := os.ReadFile("../../../../docs/mcp.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, form := range []any{turnForm{}, compareForm{}, changesForm{}, transcriptForm{}} {
		for _, field := range reflect.VisibleFields(reflect.TypeOf(form)) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name != "" && name != "-" && !strings.Contains(string(manual), "`"+name+"`") {
				t.Errorf("docs/mcp.md lacks %q", name)
			}
		}
	}
}
