package ledger

import (
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace/disk"
)

// An Outcome says how a merge went.
type Outcome int

// The outcomes.
const (
	Clean       Outcome = iota
	Marked              // there is a conflict, and a content that loses neither side
	Unmergeable         // there is a conflict, and no such content
)

// Merge makes the change from base to result in current.
func Merge(base, current, result disk.Content) (disk.Content, Outcome) {
	return mergeWith(text.Merge, text.Same, base, current, result)
}

// mergeOverSpacing is Merge for taking a change back, which a formatter may have been over since.
func mergeOverSpacing(base, current, result disk.Content) (disk.Content, Outcome) {
	return mergeWith(text.MergeOverSpacing, text.SameButForSpacing, base, current, result)
}

func mergeWith(merge func(base, current, result string) (string, int), same func(a, b string) bool, base, current, result disk.Content) (disk.Content, Outcome) {
	switch {
	case current == result || base == result:
		return current, Clean
	case current == base:
		return result, Clean
	case result.Type == disk.None && current.Type == base.Type && current.Data == base.Data:
		return result, Clean
	case result.Type == disk.None && IsText(base) && IsText(current) && same(base.Text(), current.Text()):
		return result, Clean
	case current.Type == disk.None:
		return result, Marked
	case current.Type != disk.File || result.Type != disk.File || base.Type == disk.Link:
		return current, Unmergeable
	}
	merged, how := current, Clean
	if base.Type == disk.File && result.Perm != base.Perm {
		merged.Perm = result.Perm
	}
	switch {
	case current.Data == result.Data || base.Data == result.Data:
	case current.Data == base.Data:
		merged.Data = result.Data
	case !IsText(current) || !IsText(result) || text.IsBinary(base.Text()):
		return current, Unmergeable
	default:
		s, conflicts := merge(base.Text(), current.Text(), result.Text())
		if merged.Data = disk.Raw(s); conflicts > 0 {
			how = Marked
		}
	}
	return merged, how
}
