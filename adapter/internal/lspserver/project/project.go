package project

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/lazy"
	"acpbridge/adapter/internal/phrase"
)

// A Project is what holds in one directory. It does not change.
type Project struct {
	Config    *config.Config
	Agent     string // who works where none is named; "" if none is installed
	Installed []string

	dir      string
	settings Settings
	read     time.Time
	files    func() []string
}

// Model returns the model that the editor has set for an agent. Its name would mean nothing to another.
func (p *Project) Model(agent string) string {
	if agent != p.settings.Agent {
		return ""
	}
	return p.settings.Model
}

// InstalledAgent returns Agent if that can be started, else "".
func (p *Project) InstalledAgent() string {
	if p.Agent == config.Demo || slices.Contains(p.Installed, p.Agent) {
		return p.Agent
	}
	return ""
}

// Proposes reports whether every turn's changes are to be held.
func (p *Project) Proposes() bool {
	return p.settings.Propose || p.Config.Editor.Edits == config.EditsPropose
}

var mention = lazy.Regexp(`(^|\s)@([\pL\pN_-]+)(?:[,:]?(?:\s+|$)|[.?!]$)`)

// Mentioned returns the first agent that words name with an @, and the words without that. If there is none, a name
// that opens the words and is no file, or that is a slip for an agent's, is an error: it was not meant for the default agent.
func (p *Project) Mentioned(words string) (agent, rest string, err error) {
	for _, m := range mention().FindAllStringSubmatchIndex(words, -1) {
		name := words[m[4]:m[5]]
		if _, known := p.Config.Agents[name]; known {
			return name, strings.TrimSpace(words[:m[3]] + words[m[1]:]), nil
		}
		meant := m[0] == 0 || slices.ContainsFunc(p.Config.Names(), func(known string) bool { return isSlip(name, known) })
		if meant && err == nil && !p.has(name) {
			_, err = p.Config.Agent(name)
		}
	}
	return "", words, err
}

// isSlip reports whether a word is a name but for its case, one letter, or the order of its letters.
func isSlip(word, name string) bool {
	word, name = strings.ToLower(word), strings.ToLower(name)
	letters := func(s string) string { return string(slices.Sorted(slices.Values([]rune(s)))) }
	distance := levenshtein.ComputeDistance(phrase.Prefix(word, 4*len(name)), name)
	return distance <= 1 || distance == 2 && letters(word) == letters(name)
}

// has reports whether the project has a file or directory of this name at its top.
func (p *Project) has(name string) bool {
	_, err := os.Lstat(filepath.Join(p.dir, name))
	return p.dir != "" && err == nil
}

// Path returns the absolute path of a name that may start with ~, or be relative to the project.
func (p *Project) Path(name string) string {
	if rest, ok := strings.CutPrefix(filepath.ToSlash(name), "~/"); ok {
		return filepath.Join(p.Config.Dirs.Home, rest)
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(p.dir, name)
}
