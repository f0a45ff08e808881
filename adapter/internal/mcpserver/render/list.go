package render

import (
	"fmt"
	"strings"
	"time"

	"acpbridge/adapter/internal/session"
)

// RecentSessions is how many sessions List shows at most.
const RecentSessions = 20

// A listForm names the agents and the recent sessions.
type listForm struct {
	Agents   []Agent           `json:"agents"`
	Sessions []session.Summary `json:"sessions,omitempty"`
	Notes    []string          `json:"notes,omitempty"`
	Omitted  struct {
		Agents   int `json:"agents,omitempty"`
		Sessions int `json:"sessions,omitempty"`
		Notes    int `json:"notes,omitempty"`
	} `json:"omitted,omitzero"`
}

// An Agent is one entry of a list.
type Agent struct {
	Name      string `json:"name"`
	Installed bool   `json:"installed"`
	Default   bool   `json:"default,omitempty"`
	Untested  bool   `json:"untested,omitempty"`
	Install   string `json:"install,omitempty"` // the command, for a tested agent that is missing
	Note      string `json:"note,omitempty"`
}

// List gives the agents and the newest sessions.
func List(agents []Agent, newest session.Page) Result {
	sessions := newest.Sessions
	f := &listForm{}
	fit(f, MaxResult,
		listPart(agents, &f.Agents, &f.Omitted.Agents, 45),
		listPart(clipped(newest.Warnings), &f.Notes, &f.Omitted.Notes, 10),
		part{whole: len(sessions), set: func(n int) { f.Sessions, f.Omitted.Sessions = sessions[:n], len(sessions)-n+newest.Older }},
	)
	return resultOf(f, false)
}

func (f *listForm) text() string {
	var p page
	p.line("Agents:")
	for _, a := range f.Agents {
		facts := []string{"installed"}
		if !a.Installed {
			facts[0] = "not installed"
		}
		if a.Default {
			facts = append(facts, "the default")
		}
		if a.Untested {
			facts = append(facts, "untested")
		}
		if a.Install != "" {
			facts = append(facts, "get it with `"+a.Install+"`")
		}
		if a.Note != "" {
			facts = append(facts, a.Note)
		}
		p.line("- %s: %s", escaped(a.Name), strings.Join(facts, ", "))
	}
	p.more(f.Omitted.Agents, "")
	if len(f.Sessions)+f.Omitted.Sessions > 0 {
		p.paragraph("Sessions, newest first:")
	}
	for _, s := range f.Sessions {
		p.line("- %s: %s, %s, %s, in %s: %q", s.ID, escaped(s.Agent), s.Status, s.Updated.Format(time.RFC3339), escaped(s.Dir), s.Title)
		if s.Held > 0 {
			fmt.Fprintf(&p, "; %d held", s.Held)
		}
	}
	p.more(f.Omitted.Sessions, ", which `acp-mcp sessions --all` lists")
	p.notes(f.Notes, f.Omitted.Notes)
	return p.String()
}
