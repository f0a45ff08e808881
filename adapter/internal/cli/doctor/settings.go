package doctor

import (
	"fmt"
	"slices"
	"strings"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/session/agent"
)

// wrongSetting says which of the agent's configured settings it does not offer, if any.
func wrongSetting(a config.Agent, info agent.Info) (fault, fix string) {
	if a.Model != "" && a.Model != info.Models.Current {
		a.Effort = "" // The probe saw the efforts of another model.
	}
	for _, s := range []struct {
		key, value string
		offered    []string
	}{
		{"model", a.Model, info.Models.Values},
		{"mode", config.SpellMode(a.Mode, info.Modes.Values), info.Modes.Values},
		{"effort", a.Effort, info.Efforts.Values},
	} {
		if s.value == "" || slices.Contains(s.offered, s.value) {
			continue
		}
		fix = fmt.Sprintf("remove %s under [agents.%s]", s.key, a.Name)
		if len(s.offered) > 0 {
			fix += ", or choose one of: " + strings.Join(s.offered, ", ")
		}
		return fmt.Sprintf("has no %s %q", s.key, s.value), fix
	}
	return "", ""
}
