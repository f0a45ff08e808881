package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Setting is something about a session that the user can choose.
type Setting string

// The settings that many agents have. The id of any other config option with a
// list of values is a Setting too. A change of Model can change the values of the others.
const (
	Model  Setting = "model"
	Mode   Setting = "mode"
	Effort Setting = "effort"
)

// A Choice is the state of a [Setting]. It is zero if the agent lacks that one.
type Choice struct {
	Current string
	Values  []string
}

// A ValueError means that the agent does not offer a value.
type ValueError struct {
	Setting Setting
	Value   string
	Valid   []string // empty if the agent lacks the setting
}

func (e *ValueError) Error() string {
	if len(e.Valid) == 0 {
		return fmt.Sprintf("the agent has no choice of %s, so it cannot be set to %q; leave it out", e.Setting, e.Value)
	}
	return fmt.Sprintf("the agent has no %s %q; choose one of: %s", e.Setting, e.Value, strings.Join(e.Valid, ", "))
}

// Choice returns the state of a setting.
func (s *Session) Choice(setting Setting) Choice {
	s.mu.Lock()
	defer s.mu.Unlock()
	choice, _ := s.settings.find(setting)
	return choice
}

// Set changes a setting to one of its values, by whichever means the agent has.
// Any other value is a [*ValueError].
func (s *Session) Set(ctx context.Context, setting Setting, value string) error {
	s.mu.Lock()
	choice, optionID := s.settings.find(setting)
	untold := s.settings.untold
	s.mu.Unlock()
	invalid := &ValueError{Setting: setting, Value: value, Valid: choice.Values}
	if value == choice.Current {
		return nil
	}
	if !untold && !slices.Contains(choice.Values, value) {
		return invalid
	}

	send := func(method string, params object) error {
		params["sessionId"] = s.id
		return s.conn.call(ctx, method, params, exchange{answered: func(result []byte) {
			var w wireSettings
			if salvage(result, &w) {
				s.mu.Lock()
				defer s.mu.Unlock()
				s.settings.note(setting, value)
				s.settings.take(&w)
			}
		}})
	}
	asOption := func() error {
		params := object{"configId": cmp.Or(optionID, string(setting)), "value": value}
		if s.conn.v2() {
			params["type"] = "id"
		}
		return send("session/set_config_option", params)
	}
	byOwnMethod := func() error {
		if setting != Mode && setting != Model || s.conn.v2() {
			return errors.ErrUnsupported
		}
		return send("session/set_"+string(setting), object{string(setting) + "Id": value})
	}
	// Some agents list a setting one way and take it only the other.
	first, second := asOption, byOwnMethod
	if optionID == "" {
		first, second = second, first
	}
	err := first()
	if errors.Is(err, errors.ErrUnsupported) {
		err = second()
	}
	if errors.Is(err, errors.ErrUnsupported) {
		return unsupported("change its " + string(setting))
	}
	return err
}

// wireSettings is what the answers that open or change a session have in common.
type wireSettings struct {
	Session  string        `json:"sessionId"`
	Options  []wireOption  `json:"configOptions"`
	Commands []wireCommand `json:"availableCommands"`
	Modes    *struct {
		Current   string `json:"currentModeId"`
		Available []struct {
			ID string `json:"id"`
		} `json:"availableModes"`
	} `json:"modes"`
	Models *struct {
		Current   string `json:"currentModelId"`
		Available []struct {
			ID string `json:"modelId"`
		} `json:"availableModels"`
	} `json:"models"`
}

type wireOption struct {
	ID1      string      `json:"id"`
	ID2      string      `json:"configId"`
	Category string      `json:"category"`
	Current  string      `json:"currentValue"`
	Values   []wireValue `json:"options"`
}

func (o *wireOption) id() string { return cmp.Or(o.ID2, o.ID1) }

// A wireValue is a value, or a group of them.
type wireValue struct {
	Value string      `json:"value"`
	Group []wireValue `json:"options"`
}

func flatten(values []wireValue) []string {
	var flat []string
	for _, v := range values {
		if v.Group == nil {
			flat = append(flat, v.Value)
		}
		flat = append(flat, flatten(v.Group)...)
	}
	return flat
}

// settings holds a session's config options, and the older fields that some
// agents have instead. An option wins.
type settings struct {
	options     []wireOption
	mode, model Choice
	untold      bool // the session was restored without its settings, so any value may be right
}

func (s *settings) take(w *wireSettings) {
	if w.Options != nil {
		s.options, s.untold = w.Options, false
	}
	if w.Modes != nil {
		s.mode, s.untold = Choice{Current: w.Modes.Current}, false
		for _, m := range w.Modes.Available {
			s.mode.Values = append(s.mode.Values, m.ID)
		}
	}
	if w.Models != nil {
		s.model, s.untold = Choice{Current: w.Models.Current}, false
		for _, m := range w.Models.Available {
			s.model.Values = append(s.model.Values, m.ID)
		}
	}
}

func (s *settings) note(setting Setting, current string) {
	if o := s.option(setting); o != nil {
		o.Current = current
	}
	if field := s.field(setting); field != nil {
		field.Current = current
	}
}

func (s *settings) find(setting Setting) (choice Choice, optionID string) {
	if o := s.option(setting); o != nil {
		return Choice{o.Current, flatten(o.Values)}, o.id()
	}
	if field := s.field(setting); field != nil {
		return Choice{field.Current, slices.Clone(field.Values)}, ""
	}
	return Choice{}, ""
}

func (s *settings) field(setting Setting) *Choice {
	switch setting {
	case Mode:
		return &s.mode
	case Model:
		return &s.model
	default:
		return nil
	}
}

// option goes by id first, since a category is optional and several may share one.
func (s *settings) option(setting Setting) *wireOption {
	category, ids := string(setting), []string{string(setting)}
	if setting == Effort {
		category, ids = "thought_level", []string{"effort", "reasoning_effort", "thought_level"}
	}
	var byCategory *wireOption
	for i := range s.options {
		switch o := &s.options[i]; {
		case len(o.Values) == 0:
		case slices.Contains(ids, o.id()):
			return o
		case o.Category == category && byCategory == nil:
			byCategory = o
		}
	}
	return byCategory
}
