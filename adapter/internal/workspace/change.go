package workspace

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/sandbox"
)

// A change takes one file from Base to Result. A rename is two changes.
type change struct {
	Path         string // real
	Base, Result disk.Content
	Host         bool // Base is text that the host holds

	State  State // empty until it is decided
	Target Target
	Reason string
	marked bool // it was applied with new conflict markers
}

func (c *change) set(state State, reason string) {
	c.State, c.Reason, c.Target = state, reason, ""
}

func (c *change) isHeld() bool { return c.State == Held || c.State == Conflict }

func (c *change) isVoid() bool { return c.Base == c.Result }

func sorted(changes map[string]*change) []*change {
	return slices.SortedFunc(maps.Values(changes), comparePaths)
}

func heldWith(name string) string { return "held together with " + name }

func comparePaths(a, b *change) int { return strings.Compare(a.Path, b.Path) }

// holdRest holds the changes that are not decided yet.
func holdRest(changes []*change, reason string) {
	for _, c := range changes {
		if c.State == "" {
			c.set(Held, reason)
		}
	}
}

func isText(c disk.Content) bool { return c.Type == disk.File && !text.IsBinary(c.Text()) }

// An outcome says how a merge went.
type outcome int

const (
	clean       outcome = iota
	marked              // there is a conflict, and a content that loses neither side
	unmergeable         // there is a conflict, and no such content
)

// merge makes the change from base to result in current.
func merge(base, current, result disk.Content) (disk.Content, outcome) {
	switch {
	case current == result || base == result:
		return current, clean
	case current == base:
		return result, clean
	case result.Type == disk.None && current.Type == base.Type && current.Data == base.Data:
		return result, clean
	case result.Type == disk.None && isText(base) && isText(current) && text.Same(base.Text(), current.Text()):
		return result, clean
	case current.Type == disk.None:
		return result, marked
	case current.Type != disk.File || result.Type != disk.File || base.Type == disk.Link:
		return current, unmergeable
	}
	merged, how := current, clean
	if base.Type == disk.File && result.Perm != base.Perm {
		merged.Perm = result.Perm
	}
	switch {
	case current.Data == result.Data || base.Data == result.Data:
	case current.Data == base.Data:
		merged.Data = result.Data
	case !isText(current) || !isText(result) || text.IsBinary(base.Text()):
		return current, unmergeable
	default:
		s, conflicts := text.Merge(base.Text(), current.Text(), result.Text())
		if merged.Data = disk.Raw(s); conflicts > 0 {
			how = marked
		}
	}
	return merged, how
}

// keepBytes gives the result back what a tool changes without meaning to: the BOM, the
// line endings, and bytes that are not UTF-8. If it cannot, it holds the change.
func (c *change) keepBytes() {
	if c.Base.Type != disk.File || c.Result.Type != disk.File {
		return
	}
	kept, err := text.KeepBytes(c.Base.Text(), c.Result.Text())
	if c.Result.Data = disk.Raw(kept); err != nil {
		c.set(Held, err.Error())
	}
}

// absorb adds to c an earlier change to the same file, which the agent did not
// see. If they conflict in a file that is executed, the newer one stands alone.
func (w *Workspace) absorb(c, earlier *change) {
	if earlier == nil {
		return
	}
	if both, how := merge(earlier.Base, c.Result, earlier.Result); how == clean || !isExecuted(w.name(c.Path)) {
		c.Result = both
	}
}

// maxRenameTrials bounds the pairs that are diffed in search of a renamed and edited file.
const maxRenameTrials = 400

// renames maps each change that creates a renamed file to the one that deletes it.
func renames(changes []*change) map[*change]*change {
	type key struct {
		kind disk.Type
		data disk.Raw
	}
	var created, deleted []*change
	gone := map[key][]*change{}
	for _, c := range changes {
		if k := (key{c.Base.Type, c.Base.Data}); c.Result.Type == disk.None && c.Base.Data != "" {
			gone[k], deleted = append(gone[k], c), append(deleted, c)
		}
	}
	from, taken := map[*change]*change{}, map[*change]bool{}
	for _, c := range changes {
		if c.Base.Type != disk.None || len(deleted) == 0 {
			continue
		}
		if k := (key{c.Result.Type, c.Result.Data}); len(gone[k]) > 0 {
			from[c], taken[gone[k][0]], gone[k] = gone[k][0], true, gone[k][1:]
		} else if isText(c.Result) {
			created = append(created, c)
		}
	}
	deleted = slices.DeleteFunc(deleted, func(d *change) bool { return taken[d] || !isText(d.Base) })
	if len(created)*len(deleted) > maxRenameTrials {
		return from
	}
	for _, c := range created {
		best := 0.5
		for _, d := range deleted {
			if score := similarity(d.Base.Text(), c.Result.Text()); !taken[d] && score > best {
				from[c], best = d, score
			}
		}
		taken[from[c]] = true
	}
	return from
}

// similarity returns the share of the longer text's lines that both have.
func similarity(a, b string) float64 {
	count := map[string]int{}
	linesA, linesB, shared := text.Lines(a), text.Lines(b), 0
	for _, line := range linesA {
		count[line]++
	}
	for _, line := range linesB {
		if count[line]--; count[line] >= 0 {
			shared++
		}
	}
	return float64(shared) / float64(max(len(linesA), len(linesB)))
}

// rebased returns copies of the changes in which a rename takes along what the
// user has done to the old file since. If that conflicts, both halves say how.
func rebased(changes []*change, current func(path string) disk.Content) (map[*change]change, map[*change]outcome) {
	copies, outcomes := make(map[*change]change, len(changes)), map[*change]outcome{}
	for _, c := range changes {
		copies[c] = *c
	}
	for to, from := range renames(changes) {
		now := current(from.Path)
		if now.Type == disk.None {
			continue
		}
		create, remove := *to, *from
		result, how := merge(from.Base, now, to.Result)
		if outcomes[to], outcomes[from] = how, how; how != unmergeable {
			create.Result, remove.Base = result, now
			copies[to], copies[from] = create, remove
		}
	}
	return copies, outcomes
}

// holdReason returns why a change is not to be applied unasked, or "".
func (w *Workspace) holdReason(c *change) string {
	switch {
	case c.Host:
		return "the host holds its unsaved text, and applies the diff itself"
	case isExecuted(w.name(c.Path)):
		return "tools execute it on sight, so a person must apply it"
	case w.opts.File != "" && c.Path != w.opts.File:
		return "it is not the file asked about"
	case !paths.Within(w.opts.Dir, c.Path):
		return "it lies outside the directory asked for"
	case c.Result.Type == disk.Link && w.leadsOut(c.Path, c.Result.Text()):
		return "it is a link out of the workspace"
	}
	return ""
}

// leadsOut reports whether a link at path would lead out of the workspace, or
// to a part of it that agents are kept from. Other links count as the agent left them.
func (w *Workspace) leadsOut(path, target string) bool {
	l := w.layout.Load()
	name, _ := paths.Rel(l.root, filepath.Dir(path))
	if !filepath.IsAbs(target) {
		target = filepath.Join(cmp.Or(l.mirror, l.root), name) + string(filepath.Separator) + target
	}
	target, err := sandbox.RealPath(target)
	if err == nil {
		target, err = w.resolve(l, target)
	}
	return err != nil || isProtected(w.name(target))
}
