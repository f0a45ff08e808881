package render

import (
	"fmt"
	"strings"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session/turn"
)

// A page is the text form of a result, as it is written.
type page struct{ strings.Builder }

func (p *page) line(format string, args ...any) {
	if p.Len() > 0 {
		p.WriteByte('\n')
	}
	fmt.Fprintf(p, format, args...)
}

func (p *page) paragraph(format string, args ...any) {
	if p.Len() > 0 && !strings.HasSuffix(p.String(), "\n") {
		p.WriteByte('\n')
	}
	p.line(format, args...)
}

// more ends a list from which n items are left out.
func (p *page) more(n int, where string) {
	if n > 0 {
		p.line("- and %d more%s", n, where)
	}
}

func (p *page) next(call string) {
	if call != "" {
		p.paragraph("Next: %s", call)
	}
}

func (p *page) notes(notes []string, omitted int) {
	if len(notes)+omitted == 0 {
		return
	}
	p.paragraph("Notes:")
	for _, note := range notes {
		p.line("- %s", note)
	}
	p.more(omitted, "")
}

// excerpt shows the start of a text that the transcript has whole.
func (p *page) excerpt(title, text string, omitted int) {
	if text != "" || omitted > 0 {
		p.paragraph("%s\n%s", title, strings.TrimSpace(text))
	}
	if omitted > 0 {
		p.line("[agent_transcript has %d bytes more.]", omitted)
	}
}

func (p *page) question(q *turn.Question, omitted omitted) {
	p.paragraph("Request %s: %s", q.ID, escaped(q.Title))
	if q.Detail != "" {
		p.line("%s", q.Detail)
	}
	for _, o := range q.Options {
		p.line("- option %q: %s", o.ID, escaped(o.Label()))
	}
	p.more(omitted.Options, "")
	if q.URL != "" {
		p.line("The user is to visit %s", escaped(q.URL))
	}
	switch {
	case q.Schema != nil && len(q.Options) > 0:
		p.line("In place of an option, you may send values that match %s", q.Schema)
	case q.Schema != nil:
		p.line("To allow, send values that match %s", q.Schema)
	}
	if omitted.RequestBytes > 0 {
		p.line("[%d bytes of this request are not shown.]", omitted.RequestBytes)
	}
}

// changes lists those shown, under the totals of all.
func (p *page) changes(shown change.Set, all *totals) {
	if all == nil {
		return
	}
	p.paragraph("Changes: %s.", all)
	for _, c := range shown {
		name, amount := escaped(c.Path), fmt.Sprintf("+%d -%d", c.Added, c.Removed)
		if c.From != "" {
			name = escaped(c.From) + " -> " + name
		}
		switch {
		case c.Ignored && c.Files > 0:
			amount = phrase.Count(c.Files, "ignored file")
		case c.Ignored:
			amount = "ignored"
		case c.Binary:
			amount = "binary"
		}
		p.line("- %s %s (%s): %s", c.Kind, name, amount, c.State)
		if c.Target != "" {
			fmt.Fprintf(p, ", %s", c.Target)
		}
		if !c.Reason.IsZero() {
			fmt.Fprintf(p, "; %s", escaped(c.Reason.Text))
		}
	}
	p.more(all.Files-len(shown), ", which the diff of agent_changes names")
	if all.InBuffers > 0 {
		p.line("Changes to a buffer are unsaved: a build or a test sees them only once the user saves.")
	}
}

// git lists what was done to repositories, with the subjects of new commits.
func (p *page) git(shown change.GitSet, omitted int) {
	if len(shown)+omitted == 0 {
		return
	}
	p.paragraph("Git:")
	for _, g := range shown {
		p.line("- %s", escaped(g.Summary()))
		if !g.Pushed { // A push has happened, whatever becomes of the rest.
			fmt.Fprintf(p, ": %s", g.State)
		}
		if !g.Pushed && !g.Reason.IsZero() {
			fmt.Fprintf(p, "; %s", escaped(g.Reason.Text))
		}
		for _, subject := range g.Commits {
			p.line("  %s", escaped(subject))
		}
	}
	p.more(omitted, ", which `acp-mcp sessions show` lists")
}
