package ignored

import (
	"cmp"
	"slices"
	"time"

	"acpbridge/adapter/internal/workspace/disk"
)

// Current tells how a set's files stood to the sources that the same turn changed.
type Current struct {
	NewestSource int64 // when the agent last changed one
	Collected    int64 // a time before any of them was applied
}

// DateBefore says that the source with this stamp, if there is one, is not what the files were built from.
func (set *Set) DateBefore(source disk.Stamp) {
	if set.Current = nil; source != (disk.Stamp{}) {
		set.Older = min(set.Older, source.Modified)
	}
}

// newTimes returns the time that each entry's result gets, so that make and its like see what they
// saw in the mirror, and never take a file for up to date that was built from other sources. The
// files keep their order. Dependencies keep their times, which their own caches refer to.
func newTimes(set *Set, entries []Entry, now time.Time) []int64 {
	times := make([]int64, len(entries))
	var built []int
	for i, e := range entries {
		if e.Result.isFile() {
			if times[i] = e.Result.Modified; !e.Dependency {
				built = append(built, i)
			}
		}
	}
	slices.SortStableFunc(built, func(a, b int) int { return cmp.Compare(times[a], times[b]) })
	var rank, previous int64
	for _, i := range built {
		own := times[i]
		if own != previous {
			rank, previous = rank+1, own
		}
		before := (int64(len(built)) + 1 - rank) * int64(disk.FinestTime)
		switch current := set.Current; {
		case current == nil:
			times[i] = min(own, set.Older-before)
		case own < current.NewestSource:
			times[i] = current.Collected - before
		default:
			times[i] = now.UnixNano() + rank*int64(disk.FinestTime)
		}
	}
	return times
}
