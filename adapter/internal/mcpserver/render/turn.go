package render

import (
	"fmt"
	"slices"
	"strings"

	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/public"
	"acpbridge/adapter/internal/session/turn"
)

// A turnForm is a turn's result, shortened to fit.
type turnForm struct {
	public.Turn
	Totals  *totals `json:"totals,omitempty"`
	Omitted omitted `json:"omitted,omitzero"`
	Next    string  `json:"next,omitempty"` // the call to make next
}

// omitted counts what a result leaves out.
type omitted struct {
	Changes         int `json:"changes,omitempty"`
	Git             int `json:"git,omitempty"`
	Notes           int `json:"notes,omitempty"`
	Steps           int `json:"plan,omitempty"`
	RequestBytes    int `json:"request_bytes,omitempty"`
	Options         int `json:"options,omitempty"`
	PlanBytes       int `json:"plan_text_bytes,omitempty"`
	BackgroundBytes int `json:"background_bytes,omitempty"`
}

// Turn gives a turn as it stands, and the call to make next.
func Turn(r turn.Result) Result {
	return resultOf(fitTurn(r, MaxResult), r.Status == turn.Failed)
}

func fitTurn(r turn.Result, limit int) *turnForm {
	f := &turnForm{Turn: public.TurnOf(r), Totals: total(r.Changes), Next: nextCall(r)}
	f.Agent, f.StopReason = phrase.Clip(r.Agent, 40), phrase.Clip(r.StopReason, 20)
	if r.Usage != nil {
		f.Usage = new(*r.Usage)
		f.Usage.Currency = phrase.Prefix(r.Usage.Currency, 3)
	}
	plan := make([]turn.PlanStep, len(r.Plan))
	for i, step := range r.Plan {
		plan[i] = turn.PlanStep{Text: phrase.Clip(step.Text, MaxLine), Status: step.Status}
	}
	activity := phrase.Clip(r.Activity, MaxLine)

	parts := []part{{whole: len(r.Error), share: 30, set: func(n int) { f.Error = abridge(r.Error, n) }}}
	if r.Question != nil {
		parts = append(parts, f.questionParts(*r.Question)...)
	}
	fit(f, limit, append(parts,
		part{whole: len(activity), share: 10, set: func(n int) { f.Activity = phrase.Clip(activity, n) }},
		listPart(clipped(r.Notes), &f.Notes, &f.Omitted.Notes, 15),
		listPart(shortGit(r.Git), &f.Git, &f.Omitted.Git, 20),
		listPart(byUrgency(r.Changes), &f.Changes, &f.Omitted.Changes, 15),
		listPart(plan, &f.Plan, &f.Omitted.Steps, 15),
		textPart(f.PlanText, &f.PlanText, &f.Omitted.PlanBytes, 50),
		textPart(f.Background, &f.Background, &f.Omitted.BackgroundBytes, 25),
		part{whole: len(r.Answer), set: func(n int) {
			if f.Answer, f.NextOffset = phrase.Prefix(r.Answer, n), r.NextOffset; n < len(r.Answer) {
				f.NextOffset = r.AnswerOffset + int64(len(f.Answer))
			}
		}},
	)...)
	return f
}

// questionParts shortens a question. Its address and schema are of use only whole.
func (f *turnForm) questionParts(q turn.Question) []part {
	title := phrase.Clip(q.Title, MaxLine)
	options := slices.Clone(q.Options)
	for i, o := range options {
		options[i].Name, options[i].Description = phrase.Clip(o.Name, MaxLine), phrase.Clip(o.Description, MaxLine)
	}
	shown := &turn.Question{ID: q.ID}
	f.Question = shown
	respond := f.Next
	count := func() {
		f.Omitted.RequestBytes = len(q.Detail) + len(q.URL) + len(q.Schema) - len(shown.Detail) - len(shown.URL) - len(shown.Schema)
		if f.Next = respond; len(shown.Detail) < len(q.Detail) && q.Offset > 0 {
			f.Next = Call("agent_transcript", f.Session, fmt.Sprintf(`"offset": %d`, q.Offset)) + " to read it whole, then " + respond
		}
	}
	return []part{
		{whole: len(title), share: 20, set: func(n int) { shown.Title = phrase.Clip(title, n) }},
		listPart(options, &shown.Options, &f.Omitted.Options, 40),
		{whole: 1, share: 50, set: func(n int) {
			if shown.URL, shown.Schema = "", nil; n > 0 {
				shown.URL, shown.Schema = q.URL, q.Schema
			}
			count()
		}},
		{whole: len(q.Detail), share: 70, set: func(n int) { shown.Detail = phrase.Prefix(q.Detail, n); count() }},
	}
}

func clipped(notes []string) []string {
	short := make([]string, len(notes))
	for i, note := range notes {
		short[i] = abridge(note, MaxLine)
	}
	return short
}

// Call writes a call for a model to copy; more is its further arguments.
func Call(tool, id, more string) string {
	if more != "" {
		more = ", " + more
	}
	return fmt.Sprintf(`%s {"session": %q%s}`, tool, id, more)
}

func nextCall(r turn.Result) string {
	switch {
	case r.Question != nil:
		return Call("agent_respond", r.Session, fmt.Sprintf(`"request": %q, %s`, r.Question.ID, answers(r.Question))) +
			fmt.Sprintf(". Unanswered, it is rejected %.0f minutes after it was asked.", turn.QuestionTimeout.Minutes())
	case !r.Status.Ended():
		return Call("agent_wait", r.Session, "") + ". The turn goes on; do not send the prompt again."
	}
	return nextForChanges(r.Session, r.Report())
}

func answers(q *turn.Question) string {
	switch {
	case len(q.Options) > 0:
		return `"answer": "allow" with "option": the id that the user chooses, or "reject"`
	case q.Grant != "":
		return `"answer": "allow", "allow_session" or "reject"`
	}
	return `"answer": "allow" or "reject"`
}

func (f *turnForm) text() string {
	var p page
	p.line("%s", f.headline())
	if f.Error != "" {
		p.paragraph("Error: %s", f.Error)
	}
	if f.EarlierOffset > 0 {
		p.paragraph("[Its earlier messages: %s]", Call("agent_transcript", f.Session, fmt.Sprintf(`"offset": %d`, f.EarlierOffset)))
	}
	if f.Answer != "" {
		p.paragraph("%s", f.Answer)
	}
	if f.NextOffset > 0 {
		p.paragraph("[The answer goes on: %s]", Call("agent_transcript", f.Session, fmt.Sprintf(`"offset": %d`, f.NextOffset)))
	}
	p.excerpt("Its plan:", f.PlanText, f.Omitted.PlanBytes)
	p.excerpt("Between turns:", f.Background, f.Omitted.BackgroundBytes)
	if f.Activity != "" {
		p.paragraph("Now: %s", escaped(f.Activity))
	}
	if len(f.Plan)+f.Omitted.Steps > 0 {
		p.paragraph("Plan:")
		for _, step := range f.Plan {
			p.line("- [%s] %s", step.Status, escaped(step.Text))
		}
		p.more(f.Omitted.Steps, "")
	}
	if q := f.Question; q != nil {
		p.question(q, f.Omitted)
	}
	switch {
	case f.Totals != nil:
		p.changes(f.Changes, f.Totals)
	case len(f.Git)+f.Omitted.Git > 0:
		p.paragraph("Changes: none to files.")
	case f.Status.Ended() && f.Session != "":
		p.paragraph("Changes: none.")
	}
	p.git(f.Git, f.Omitted.Git)
	p.notes(f.Notes, f.Omitted.Notes)
	p.next(f.Next)
	return p.String()
}

// headline is like "codex: done (session k3f9a2, turn 1, contained view, end_turn, 12.5 s, 100 tokens in, 10 out)".
func (f *turnForm) headline() string {
	if f.Session == "" {
		return fmt.Sprintf("%s: %s", escaped(f.Agent), f.Status)
	}
	facts := []string{"session " + f.Session}
	if f.Number > 0 {
		facts = append(facts, fmt.Sprintf("turn %d", f.Number))
	}
	if f.View != "" { // A queued turn has none yet.
		facts = append(facts, f.View+" view")
	}
	if f.Remote != "" {
		facts = append(facts, "on "+escaped(f.Remote))
	}
	if f.StopReason != "" {
		facts = append(facts, escaped(f.StopReason))
	}
	facts = append(facts, fmt.Sprintf("%.1f s", f.Seconds))
	if u := f.Usage; u != nil {
		facts = append(facts, fmt.Sprintf("%d tokens in, %d out", u.InputTokens, u.OutputTokens))
		if cached := u.CachedReadTokens + u.CachedWriteTokens; cached > 0 {
			facts = append(facts, fmt.Sprintf("%d cached", cached))
		}
		if u.ThoughtTokens > 0 {
			facts = append(facts, fmt.Sprintf("%d in thought", u.ThoughtTokens))
		}
		if u.Cost > 0 {
			facts = append(facts, fmt.Sprintf("%.4g %s", u.Cost, escaped(u.Currency)))
		}
	}
	return fmt.Sprintf("%s: %s (%s)", escaped(f.Agent), f.Status, strings.Join(facts, ", "))
}
