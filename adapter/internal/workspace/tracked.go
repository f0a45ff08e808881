package workspace

import (
	"cmp"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/ledger"
)

// tracked is what the direct view knows of a file in one turn. A write is a whole
// text and does not say what it was made from, so this is where its base is chosen.
type tracked struct {
	// base is the text last served or written; before that, the earliest known text of the disk.
	base    disk.Content
	served  bool
	unsaved bool          // base came from a buffer that overrides the disk
	first   *disk.Content // the first text that the agent was given, with its writes since
	atFirst disk.Stamp    // the file on the disk at that time
	peeked  *disk.Content // the disk as last seen since base, which is what the agent's own write replaces
	refused bool          // the agent was told to read the file again, and has not yet

	written *ledger.Change // all of this turn's writes as one, or nil
	applied bool           // at least one of them was
	onDisk  disk.Stamp     // the file after the last of them
}

// trackedFiles are by real path.
type trackedFiles map[string]*tracked

// track returns what is known of a file, given what the disk holds now and the buffers that the turn began with.
func (files trackedFiles) track(abs string, onDisk disk.Content, buffers ledger.Buffers) *tracked {
	if files[abs] == nil {
		f := &tracked{base: onDisk}
		b, wasOpen := buffers[abs]
		savedSince := wasOpen && !b.Dirty && !b.Unlisted && onDisk.Type == disk.File && !text.Same(b.Text, onDisk.Text())
		if b.Host || savedSince {
			f.base, f.served = onDisk.WithText(b.Text), b.Host
		}
		files[abs] = f
	}
	return files[abs]
}

// show notes a text that the agent was given but may ignore.
func (f *tracked) show(c, onDisk disk.Content) {
	f.first, f.peeked = cmp.Or(f.first, &c), &onDisk
}

// serve notes a text that the agent asked for.
func (f *tracked) serve(c disk.Content, unsaved bool) {
	if f.refused {
		f.first, f.refused = nil, false
	}
	f.first, f.peeked = cmp.Or(f.first, &c), nil
	f.base, f.served, f.unsaved = c, true, unsaved
}

// baseOf returns the text that a write was made from. It is in doubt if the write takes back
// what changed between two reads: the agent may mean that, or its tool may have read the
// file again just before it wrote a text made from the first.
func (f *tracked) baseOf(written string, onDisk disk.Content) (base disk.Content, inDoubt bool) {
	if f.served {
		if f.first != nil && text.TakesBack(f.first.Text(), f.base.Text(), written) {
			return *f.first, true
		}
		return f.base, false
	}
	// An older base loses nothing, so a later text counts only if the write has all of it.
	base = f.base
	for _, later := range []*disk.Content{f.first, &onDisk} {
		if later != nil && later.Type == disk.File && !text.TakesBack(base.Text(), later.Text(), written) {
			base = *later
		}
	}
	return base, false
}

// record adds a write to those of this turn.
func (f *tracked) record(c *ledger.Change, onDisk disk.Stamp) {
	whole := *c
	if f.applied {
		whole.Base = f.written.Base
	}
	f.written, f.onDisk, f.refused = &whole, onDisk, c.State == change.Conflict
	if c.IsHeld() {
		return
	}
	first := c.Result
	if f.served && f.first != nil {
		if both, how := ledger.Merge(c.Base, *f.first, c.Result); how == ledger.Clean {
			first = both
		}
	}
	f.first, f.peeked = &first, nil
	f.base, f.served, f.applied = c.Result, true, true
}
