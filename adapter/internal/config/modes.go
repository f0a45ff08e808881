package config

import (
	"slices"
	"strings"
	"unicode"
)

// The names under which agents in general offer these modes. They count for every agent.
const (
	commonSilentModes = `yolo auto autopilot auto-edit auto-approve auto-accept accept-edits accept-all approve-all allow-all
		bypass bypass-permissions skip-permissions dont-ask never-ask full-auto full-access danger-full-access`
	commonReadOnlyModes = `plan read-only`
)

// NeverAsks reports whether the agent acts without asking in mode.
func (a Agent) NeverAsks(mode string) bool {
	return hasMode(a.SilentModes, mode) || hasMode(strings.Fields(commonSilentModes), mode)
}

// ForbidsEdits reports whether mode is one that users pick so that nothing changes.
func (a Agent) ForbidsEdits(mode string) bool {
	return hasMode(a.readOnlyModes, mode) || hasMode(strings.Fields(commonReadOnlyModes), mode)
}

// KnownMode reports whether it is known what the agent asks in mode. If not, it may act without asking.
func (a Agent) KnownMode(mode string) bool { return a.NeverAsks(mode) || a.asksIn(mode) }

func (a Agent) asksIn(mode string) bool {
	return a.AskingMode != "" && SameMode(a.AskingMode, mode) || hasMode(a.askingModes, mode) || a.ForbidsEdits(mode) ||
		a.profilePrefix != "" && strings.HasPrefix(mode, a.profilePrefix)
}

// ModeToAsk returns the mode to set when nobody chose one, as it is spelt among those offered.
// It is empty if the agent has no such mode, or if it asks already: it may have started in a
// stricter mode, by the user's own settings.
func (a Agent) ModeToAsk(current string, offered []string) string {
	if a.asksIn(current) {
		return ""
	}
	return SpellMode(a.AskingMode, offered)
}

// SpellMode returns the one of the offered modes that mode stands for, or else mode.
func SpellMode(mode string, offered []string) string {
	i := slices.IndexFunc(offered, func(id string) bool { return SameMode(id, mode) })
	if i < 0 || slices.Contains(offered, mode) {
		return mode
	}
	return offered[i]
}

// SameMode reports whether two ids name one mode, as do "acceptEdits", "accept_edits" and a
// URL that ends in "#accept-edits".
func SameMode(a, b string) bool { return modeName(a) == modeName(b) }

func modeName(id string) string {
	id = strings.TrimRight(id, "/")
	name := id[strings.LastIndexAny(id, "#/")+1:]
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("-_ '", r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

func hasMode(modes []string, mode string) bool {
	return slices.ContainsFunc(modes, func(m string) bool { return SameMode(m, mode) })
}
