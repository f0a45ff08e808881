package render

import (
	"slices"
	"strings"

	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session/agent"
)

type probeForm struct {
	agent.Info
	Omitted struct {
		Models       int `json:"models,omitempty"`
		Modes        int `json:"modes,omitempty"`
		Efforts      int `json:"efforts,omitempty"`
		Commands     int `json:"commands,omitempty"`
		LoginMethods int `json:"login_methods,omitempty"`
	} `json:"omitted,omitzero"`
}

// Probe gives what an agent says about itself.
func Probe(info agent.Info) Result {
	f := &probeForm{Info: info}
	for _, s := range []*string{&f.Name, &f.Program, &f.Version, &f.Models.Current, &f.Modes.Current, &f.Efforts.Current} {
		*s = phrase.Clip(*s, 120)
	}
	commands := slices.Clone(info.Commands)
	for i := range commands {
		commands[i].Description = phrase.Clip(commands[i].Description, 100)
	}
	fit(f, MaxResult,
		part{whole: len(info.LoginHint), share: 20, set: func(n int) { f.LoginHint = abridge(info.LoginHint, n) }},
		listPart(info.Modes.Values, &f.Modes.Values, &f.Omitted.Modes, 10),
		listPart(info.Efforts.Values, &f.Efforts.Values, &f.Omitted.Efforts, 10),
		listPart(info.LoginMethods, &f.LoginMethods, &f.Omitted.LoginMethods, 15),
		listPart(info.Models.Values, &f.Models.Values, &f.Omitted.Models, 50),
		listPart(commands, &f.Commands, &f.Omitted.Commands, 0),
	)
	return resultOf(f, false)
}

func (f *probeForm) text() string {
	var p page
	p.line("%s: %s", escaped(f.Name), escaped(strings.TrimSpace(f.Program+" "+f.Version)))
	p.line("Login: %s", strings.TrimSpace(f.Login+". "+f.LoginHint))
	for _, m := range f.LoginMethods {
		p.line("- %s: %s", escaped(m.ID), escaped(strings.TrimSpace(m.Name+". "+m.Description)))
	}
	p.more(f.Omitted.LoginMethods, "")
	choice := func(title string, c agent.Choice, omitted int) {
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
