package chat

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/lspserver/project"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/session/agent"
)

// A Subject is something that the user chooses from a list.
type Subject string

// The subjects.
const (
	Model   Subject = "model"
	Mode    Subject = "mode"
	Effort  Subject = "effort"
	Session Subject = "session"
	Agent   Subject = "agent"
)

// A Choice is one entry of such a list.
type Choice struct {
	Value   string `json:"value"`
	Label   string `json:"label"`
	Detail  string `json:"detail,omitempty"`
	Current bool   `json:"current,omitzero"`
	Missing bool   `json:"missing,omitzero"` // an agent that is not installed; Detail installs it
}

// offer returns what the next prompt's agent offers, or nothing while it does not run.
func (c *Chat) offer(now standing) agent.Info {
	offer, _ := c.parts.Pool.Offer(c.sessionRequest(now))
	return offer
}

// Choices lists what can be chosen. For a setting it starts the agent, if need be, and waits for that.
func (c *Chat) Choices(what Subject) ([]Choice, error) {
	switch what {
	case Model, Mode, Effort:
		if err := c.startAgent(); err != nil && !errors.Is(err, session.ErrBusy) || errors.Is(err, session.ErrElsewhere) {
			return nil, err
		}
		if c.offer(c.standing()).Name == "" {
			return nil, errors.New("the agent is starting; try again in a moment")
		}
	case Session, Agent:
	default:
		return nil, fmt.Errorf("cannot choose %q; try model, mode, effort, session or agent", what)
	}
	return c.choices(c.standing(), what), nil
}

func (c *Chat) choices(now standing, what Subject) []Choice {
	list := []Choice{}
	switch what {
	case Agent:
		return Agents(now.project, now.agent)
	case Session:
		for _, stored := range c.stored() {
			detail := fmt.Sprintf("%s, %s, %s", stored.ID, stored.Agent, stored.Updated.Local().Format(time.DateTime))
			list = append(list, Choice{Value: stored.ID, Label: markup.OneLine(stored.Title, markup.MaxLine), Detail: detail, Current: stored.ID == now.session})
		}
		return list
	}
	offer, chosen := c.offer(now), c.parts.Turns.Chosen(c.Place, now.agent)
	setting := map[Subject]agent.Choice{Model: offer.Models, Mode: offer.Modes, Effort: offer.Efforts}[what]
	current := cmp.Or(*field(&chosen, what), setting.Current)
	for _, value := range setting.Values {
		list = append(list, Choice{Value: value, Label: markup.OneLine(value, markup.MaxLine), Current: value == current})
	}
	return list
}

func field(s *agent.Settings, what Subject) *string {
	return map[Subject]*string{Model: &s.Model, Mode: &s.Mode, Effort: &s.Effort}[what]
}

// Agents lists the installed agents, the demo, and then the tested ones that could be installed.
func Agents(p *project.Project, current string) (list []Choice) {
	for _, name := range slices.Concat(p.Installed, []string{config.Demo}) {
		list = append(list, Choice{Value: name, Label: name, Current: name == current})
	}
	for _, name := range p.Config.Names() {
		if a := p.Config.Agents[name]; a.Tested && !slices.Contains(p.Installed, name) {
			list = append(list, Choice{Value: name, Label: name, Detail: a.Install, Missing: true})
		}
	}
	return list
}

// Set chooses the model, the mode or the effort from what the agent offers, for the turns to come.
func (c *Chat) Set(what Subject, value string) error {
	list, err := c.Choices(what)
	if err != nil {
		return err
	}
	now := c.standing()
	var values []string
	for _, choice := range list {
		values = append(values, choice.Value)
	}
	if what == Mode {
		value = config.SpellMode(value, values)
	}
	i := slices.Index(values, value)
	if i < 0 {
		i = slices.IndexFunc(values, func(offered string) bool { return strings.EqualFold(offered, value) })
	}
	switch {
	case len(values) == 0:
		return fmt.Errorf("%s offers no choice of %s", now.agent, what)
	case value == "":
		return fmt.Errorf("name the %s: %s", what, phrase.Some(values, 20))
	case i < 0:
		return fmt.Errorf("no %s %q; try %s", what, value, phrase.Some(values, 20))
	}
	var set agent.Settings
	*field(&set, what) = values[i]
	c.parts.Turns.Choose(c.Place, now.agent, set)
	level, message := client.Info, fmt.Sprintf("%s: %s %s from the next turn", now.agent, what, values[i])
	if a, err := now.project.Config.Agent(now.agent); err == nil && a.NeverAsks(set.Mode) {
		level, message = client.Warning, fmt.Sprintf("%s will not ask in mode %s", now.agent, set.Mode)
	}
	c.parts.Client.Tell(level, message)
	return nil
}
