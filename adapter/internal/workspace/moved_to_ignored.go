package workspace

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/ledger"
	"acpbridge/adapter/internal/workspace/mirror"
)

// A turn may take text out of the user's files and put it where
// changes are not applied. To apply the rest of such a turn would lose that text.

const (
	minTellingLine = 8       // bytes; shorter lines are found in any file
	maxSearched    = 1 << 20 // bytes of a file that is searched for lines
)

// losses are what a turn takes out of the user's files. The values are those files' names.
type losses struct {
	files   map[disk.Raw]string // deleted, by content
	sizes   map[int64]bool      // of those
	names   map[string]string   // deleted, by base name
	lines   map[string]string   // removed from files that stay
	backups map[disk.Raw]bool   // the old contents of those
}

func (s *scope) lossesOf(changes []*ledger.Change) losses {
	l := losses{map[disk.Raw]string{}, map[int64]bool{}, map[string]string{}, map[string]string{}, map[disk.Raw]bool{}}
	changes = slices.DeleteFunc(slices.Clone(changes), (*ledger.Change).IsDiscarded)
	renamed := map[*ledger.Change]bool{}
	for _, from := range ledger.Renames(changes) {
		renamed[from] = true
	}
	for _, c := range changes {
		name := s.display(c.Path)
		switch {
		case renamed[c] || c.Base.Data == "":
			continue
		case c.Result.Type == disk.None:
			l.files[c.Base.Data], l.sizes[int64(len(c.Base.Data))], l.names[path.Base(name)] = name, true, name
		default:
			l.backups[c.Base.Data] = true
		}
		eachTellingLine(c.Base, func(line string) { l.lines[line] = name })
	}
	for _, c := range changes {
		eachTellingLine(c.Result, func(line string) { delete(l.lines, line) })
	}
	return l
}

func eachTellingLine(c disk.Content, visit func(line string)) {
	if !ledger.IsText(c) {
		return
	}
	for line := range strings.Lines(c.Text()) {
		if line = strings.TrimSpace(line); len(line) >= minTellingLine {
			visit(line)
		}
	}
}

// namesake returns the deleted file that name is called after, as notes.txt.gz is after notes.txt.
func (l losses) namesake(name string) string {
	for base := path.Base(name); ; base = strings.TrimSuffix(base, path.Ext(base)) {
		if from := l.names[base]; from != "" || path.Ext(base) == "" {
			return from
		}
	}
}

// source returns the file whose text c has taken, or "".
func (l losses) source(c mirror.Change, byLine bool) (from string) {
	if from = l.files[c.Result.Data]; from != "" {
		return from
	}
	if from = l.namesake(c.Path); from != "" || !byLine || l.backups[c.Result.Data] {
		return from
	}
	eachTellingLine(c.Result, func(line string) {
		if from == "" && l.lines[line] != "" && !strings.Contains(c.Base.Text(), line) {
			from = l.lines[line]
		}
	})
	return from
}

// holdMovedToIgnored holds a turn's changes if it has moved text to ignored files. An ignored file that has such
// text becomes a held change too, so that applying them completes the move.
func (s *scope) holdMovedToIgnored(m *mirror.Mirror, collected *mirror.Collected, changes []*ledger.Change) []*ledger.Change {
	if len(changes) == 0 || len(collected.IgnoredOutput)+len(collected.Ignored)+len(collected.Special) == 0 && !slices.ContainsFunc(changes, (*ledger.Change).IsDiscarded) {
		return changes
	}
	l := s.lossesOf(changes)
	if len(l.files)+len(l.lines) == 0 {
		return changes
	}
	holdFor := func(abs string) {
		ledger.HoldRest(changes, change.Because(fmt.Sprintf("text may have moved to %s, which is never applied", s.display(abs))))
	}
	if i := slices.IndexFunc(changes, (*ledger.Change).IsDiscarded); i >= 0 && changes[i].Base.Type == disk.None {
		holdFor(changes[i].Path)
	}
	if len(collected.Special) > 0 && len(l.files) > 0 {
		holdFor(filepath.Join(m.Source, collected.Special[0]))
	}

	// Build output can be large, so a file in a new directory is read only if its name or size tells.
	for _, file := range m.IgnoredFiles(collected, len(l.files) > 0) {
		abs, byLine := filepath.Join(m.Source, file.Path), !file.Nested && file.Size <= maxSearched
		concealed := s.policy.Conceals(s.name(abs))
		if concealed && !file.Nested {
			holdFor(abs)
		}
		if !byLine && !l.sizes[file.Size] && l.namesake(file.Path) == "" {
			continue
		}
		found, ok := m.Compare(file.Path)
		switch from := l.source(found, byLine); {
		case from == "":
		case concealed || !ok || !collected.Admit(found):
			holdFor(abs)
		default:
			ledger.HoldRest(changes, change.HeldWith(s.display(abs)))
			changes = append(changes, &ledger.Change{
				Path: abs, Base: found.Base, Result: found.Result,
				State: change.Held, Reason: change.Because("it is ignored, but has text from " + from),
			})
			collected.Ignored = slices.DeleteFunc(collected.Ignored, func(name string) bool { return name == file.Path })
		}
	}
	slices.SortFunc(changes, ledger.ComparePaths)
	return changes
}
