package workspace

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/mirror"
)

// Text is stranded when a turn takes it out of the user's files and puts it where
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

func (w *Workspace) lossesOf(changes []*change) losses {
	l := losses{map[disk.Raw]string{}, map[int64]bool{}, map[string]string{}, map[string]string{}, map[disk.Raw]bool{}}
	changes = slices.DeleteFunc(slices.Clone(changes), isDiscarded)
	renamed := map[*change]bool{}
	for _, from := range renames(changes) {
		renamed[from] = true
	}
	for _, c := range changes {
		name := w.display(c.Path)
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
	if !isText(c) {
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

// holdStranded holds a turn's changes if it has stranded text. An ignored file that has such
// text becomes a held change too, so that applying them completes the move.
func (w *Workspace) holdStranded(m *mirror.Mirror, harvest *mirror.Harvest, changes []*change) []*change {
	if harvest.SetAside != "" {
		holdRest(changes, "the agent set work aside in "+harvest.SetAside+", which is not kept")
		return changes
	}
	if len(changes) == 0 || len(harvest.Scratch)+len(harvest.Ignored)+len(harvest.Special) == 0 && !slices.ContainsFunc(changes, isDiscarded) {
		return changes
	}
	l := w.lossesOf(changes)
	if len(l.files)+len(l.lines) == 0 {
		return changes
	}
	holdFor := func(abs string) {
		holdRest(changes, fmt.Sprintf("text may have moved to %s, which is never applied", w.display(abs)))
	}
	if i := slices.IndexFunc(changes, isDiscarded); i >= 0 && changes[i].Base.Type == disk.None {
		holdFor(changes[i].Path)
	}
	if len(harvest.Special) > 0 && len(l.files) > 0 {
		holdFor(filepath.Join(m.Source, harvest.Special[0]))
	}

	// Build output can be large, so a file in a new directory is read only if its name or size tells.
	for _, file := range m.IgnoredFiles(harvest, len(l.files) > 0) {
		abs, byLine := filepath.Join(m.Source, file.Path), !file.Nested && file.Size <= maxSearched
		concealed := w.policy.Conceals(w.name(abs))
		if concealed && !file.Nested {
			holdFor(abs)
		}
		if !byLine && !l.sizes[file.Size] && l.namesake(file.Path) == "" {
			continue
		}
		found, ok := m.Compare(file.Path)
		switch from := l.source(found, byLine); {
		case from == "":
		case concealed || !ok || !harvest.Admit(found):
			holdFor(abs)
		default:
			holdRest(changes, heldWith(w.display(abs)))
			changes = append(changes, &change{
				Path: abs, Base: found.Base, Result: found.Result,
				State: Held, Reason: "it is ignored, but has text from " + from,
			})
			harvest.Ignored = slices.DeleteFunc(harvest.Ignored, func(name string) bool { return name == file.Path })
		}
	}
	slices.SortFunc(changes, comparePaths)
	return changes
}

func isDiscarded(c *change) bool { return c.State == Discarded }
