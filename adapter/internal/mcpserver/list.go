package mcpserver

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session"
)

const recentSessions = 20

// A listForm names the agents and the recent sessions.
type listForm struct {
	Agents   []agentEntry      `json:"agents"`
	Sessions []session.Summary `json:"sessions,omitempty"`
	Notes    []string          `json:"notes,omitempty"`
	Omitted  struct {
		Agents   int `json:"agents,omitempty"`
		Sessions int `json:"sessions,omitempty"`
		Notes    int `json:"notes,omitempty"`
	} `json:"omitted,omitzero"`
}

type agentEntry struct {
	Name      string `json:"name"`
	Installed bool   `json:"installed"`
	Default   bool   `json:"default,omitempty"`
	Untested  bool   `json:"untested,omitempty"`
	Install   string `json:"install,omitempty"` // the command, for a tested agent that is missing
	Note      string `json:"note,omitempty"`
}

func (c *call) list(ctx context.Context) (*mcp.CallToolResult, error) {
	if err := c.Config.Err(); err != nil {
		return nil, err
	}
	if c.args.Agent != "" {
		return c.probe(ctx)
	}
	sessions, warnings := c.Pool.List()
	f := &listForm{}
	fit(f, maxResult,
		listPart(agentEntries(c.Config), &f.Agents, &f.Omitted.Agents, 45),
		listPart(clipped(warnings), &f.Notes, &f.Omitted.Notes, 10),
		part{whole: min(len(sessions), recentSessions), set: func(n int) { f.Sessions, f.Omitted.Sessions = sessions[:n], len(sessions)-n }},
	)
	return toolResult(f, false), nil
}

// agentEntries lists the installed agents first.
func agentEntries(cfg *config.Config) []agentEntry {
	installed := cfg.Installed()
	usual, _ := cfg.Agent("") // with none installed there is no default
	var present, missing []agentEntry
	for _, name := range cfg.Names() {
		agent := cfg.Agents[name]
		entry := agentEntry{Name: name, Installed: true, Default: name == usual.Name, Untested: agent.Preset && !agent.Tested}
		switch {
		case name == config.Demo:
			entry.Untested, entry.Note = false, "built in, with no model; only for checking a set-up"
		case !slices.Contains(installed, name):
			if entry.Installed = false; agent.Tested {
				entry.Install = agent.Install
			}
			missing = append(missing, entry)
			continue
		}
		present = append(present, entry)
	}
	return append(present, missing...)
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
	p.more(f.Omitted.Sessions, ", which `acp-mcp sessions` lists")
	p.notes(f.Notes, f.Omitted.Notes)
	return p.String()
}

// A probeForm is what an agent says about itself.
type probeForm struct {
	session.AgentInfo
	Omitted struct {
		Models       int `json:"models,omitempty"`
		Modes        int `json:"modes,omitempty"`
		Efforts      int `json:"efforts,omitempty"`
		Commands     int `json:"commands,omitempty"`
		LoginMethods int `json:"login_methods,omitempty"`
	} `json:"omitted,omitzero"`
}

func (c *call) probe(ctx context.Context) (*mcp.CallToolResult, error) {
	ctx, cancel := context.WithDeadline(ctx, c.deadline)
	defer cancel()
	info, err := c.Pool.Probe(ctx, c.args.Agent)
	if err != nil {
		return nil, err
	}
	return toolResult(fitProbe(info), false), nil
}

func fitProbe(info session.AgentInfo) *probeForm {
	f := &probeForm{AgentInfo: info}
	for _, s := range []*string{&f.Name, &f.Program, &f.Version, &f.Models.Current, &f.Modes.Current, &f.Efforts.Current} {
		*s = phrase.Clip(*s, 120)
	}
	commands := slices.Clone(info.Commands)
	for i := range commands {
		commands[i].Description = phrase.Clip(commands[i].Description, 100)
	}
	fit(f, maxResult,
		part{whole: len(info.LoginHint), share: 20, set: func(n int) { f.LoginHint = abridge(info.LoginHint, n) }},
		listPart(info.Modes.Values, &f.Modes.Values, &f.Omitted.Modes, 10),
		listPart(info.Efforts.Values, &f.Efforts.Values, &f.Omitted.Efforts, 10),
		listPart(info.LoginMethods, &f.LoginMethods, &f.Omitted.LoginMethods, 15),
		listPart(info.Models.Values, &f.Models.Values, &f.Omitted.Models, 50),
		listPart(commands, &f.Commands, &f.Omitted.Commands, 0),
	)
	return f
}

func (f *probeForm) text() string {
	var p page
	p.line("%s: %s", escaped(f.Name), escaped(strings.TrimSpace(f.Program+" "+f.Version)))
	p.line("Login: %s", strings.TrimSpace(f.Login+". "+f.LoginHint))
	for _, m := range f.LoginMethods {
		p.line("- %s: %s", escaped(m.ID), escaped(strings.TrimSpace(m.Name+". "+m.Description)))
	}
	p.more(f.Omitted.LoginMethods, "")
	choice := func(title string, c session.Choice, omitted int) {
		if c.Current != "" || len(c.Values)+omitted > 0 {
			p.paragraph("%s (now %s): %s", title, escaped(c.Current), escaped(strings.Join(c.Values, ", ")))
			p.more(omitted, "")
		}
	}
	choice("Models", f.Models, f.Omitted.Models)
	choice("Modes", f.Modes, f.Omitted.Modes)
	choice("Efforts", f.Efforts, f.Omitted.Efforts)
	if len(f.Commands)+f.Omitted.Commands > 0 {
		p.paragraph("Commands, to send as a prompt:")
	}
	for _, c := range f.Commands {
		p.line("- /%s: %s", escaped(c.Name), escaped(c.Description))
	}
	p.more(f.Omitted.Commands, "")
	return p.String()
}
