package ledger

import (
	"maps"
	"slices"
	"strings"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace/disk"
)

// A Change takes one file from Base to Result. A rename is two changes.
type Change struct {
	Path         string // real
	Base, Result disk.Content
	Host         bool // Base is text that the host holds

	State  change.State
	Target change.Target
	Reason change.Reason

	layer   layer
	some    bool    // it is only some of the file's hunks
	tangled bool    // it is a sum of changes, between which the user edited their lines
	marked  bool    // it was applied with new conflict markers
	onDisk  *Change // for an undo: what the disk went through, if the agent's own tools had a part in it
}

// Set gives the change a state in which it has no target.
func (c *Change) Set(state change.State, reason change.Reason) {
	c.State, c.Reason, c.Target = state, reason, ""
}

// Hold holds the change for a reason that is only shown.
func (c *Change) Hold(why string) { c.Set(change.Held, change.Because(why)) }

// Reset makes the change undecided again.
func (c *Change) Reset() { c.Set(change.Undecided, change.Reason{}) }

// IsHeld reports whether the change waits to be applied or discarded.
func (c *Change) IsHeld() bool { return c.State.IsHeld() }

// IsDiscarded reports whether the change is not to be applied, ever.
func (c *Change) IsDiscarded() bool { return c.State == change.Discarded }

// IsVoid reports whether the change leaves its file as it is.
func (c *Change) IsVoid() bool { return c.Base == c.Result }

// Sorted returns changes in the order of their paths.
func Sorted(changes map[string]*Change) []*Change {
	return slices.SortedFunc(maps.Values(changes), ComparePaths)
}

// ComparePaths orders changes by their paths.
func ComparePaths(a, b *Change) int { return strings.Compare(a.Path, b.Path) }

// HoldRest holds the changes that are not decided yet.
func HoldRest(changes []*Change, reason change.Reason) {
	for _, c := range changes {
		if c.State == change.Undecided {
			c.Set(change.Held, reason)
		}
	}
}

// IsText reports whether c is a file that is not binary.
func IsText(c disk.Content) bool { return c.Type == disk.File && !text.IsBinary(c.Text()) }

// KeepBytes gives the result back what a tool changes without meaning to: the BOM, the
// line endings, and bytes that are not UTF-8. If it cannot, it holds the change.
func (c *Change) KeepBytes() {
	if c.Base.Type != disk.File || c.Result.Type != disk.File {
		return
	}
	kept, err := text.KeepBytes(c.Base.Text(), c.Result.Text())
	if c.Result.Data = disk.Raw(kept); err != nil {
		c.Hold(err.Error())
	}
}
