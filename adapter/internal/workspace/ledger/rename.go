package ledger

import (
	"slices"

	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace/disk"
)

// maxRenameTrials bounds the pairs that are diffed in search of a renamed and edited file.
const maxRenameTrials = 400

// Renames maps each change that creates a renamed file to the one that deletes it.
func Renames(changes []*Change) map[*Change]*Change {
	type key struct {
		kind disk.Type
		data disk.Raw
	}
	var created, deleted []*Change
	gone := map[key][]*Change{}
	for _, c := range changes {
		if k := (key{c.Base.Type, c.Base.Data}); c.Result.Type == disk.None && c.Base.Data != "" {
			gone[k], deleted = append(gone[k], c), append(deleted, c)
		}
	}
	from, taken := map[*Change]*Change{}, map[*Change]bool{}
	for _, c := range changes {
		if c.Base.Type != disk.None || len(deleted) == 0 {
			continue
		}
		if k := (key{c.Result.Type, c.Result.Data}); len(gone[k]) > 0 {
			from[c], taken[gone[k][0]], gone[k] = gone[k][0], true, gone[k][1:]
		} else if IsText(c.Result) {
			created = append(created, c)
		}
	}
	deleted = slices.DeleteFunc(deleted, func(d *Change) bool { return taken[d] || !IsText(d.Base) })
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

// Rebased returns copies of the changes in which a rename takes along what the
// user has done to the old file since. If that conflicts, both halves say how.
func Rebased(changes []*Change, current func(path string) disk.Content) (map[*Change]Change, map[*Change]Outcome) {
	copies, outcomes := make(map[*Change]Change, len(changes)), map[*Change]Outcome{}
	for _, c := range changes {
		copies[c] = *c
	}
	for to, from := range Renames(changes) {
		now := current(from.Path)
		if now.Type == disk.None {
			continue
		}
		create, remove := *to, *from
		result, how := Merge(from.Base, now, to.Result)
		if outcomes[to], outcomes[from] = how, how; how != Unmergeable {
			create.Result, remove.Base = result, now
			copies[to], copies[from] = create, remove
		}
	}
	return copies, outcomes
}
