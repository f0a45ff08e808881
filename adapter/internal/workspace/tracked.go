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
	first   *disk.Content // the first text that the agent was given, with its writes since
	atFirst disk.Stamp    // the file on the disk at that time
	refused bool          // the agent was told to read the file again, and has not yet

	written  *ledger.Change // all of this turn's writes as one, or nil
	applied  bool           // at least one of them was
	onDisk   disk.Stamp     // the file after the last of them
	inBuffer bool           // at least one of them went to a buffer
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
func (f *tracked) show(c disk.Content) {
	f.first = cmp.Or(f.first, &c)
}

// serve notes a text that the agent asked for.
func (f *tracked) serve(c disk.Content) {
	if f.refused {
		f.first, f.refused = nil, false
	}
	f.first, f.base, f.served = cmp.Or(f.first, &c), c, true
}

// baseOf returns the text that a write was made from. It is in doubt if the write takes back
// what changed between two reads: the agent may mean that, or its tool may have read the
// file again just before it wrote a text made from the first.
func (f *tracked) baseOf(written string, onDisk disk.Content) (base disk.Content, inDoubt bool) {
	if f.served {
		if f.first != nil && f.base.Type != disk.None && text.TakesBack(f.first.Text(), f.base.Text(), written) {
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
	f.first, f.base, f.served, f.applied = &first, c.Result, true, true
	f.inBuffer = f.inBuffer || c.Target == change.ToBuffer
}

// overtaken notes that the agent's own tools have changed the file since its last write, and
// reports whether they have thereby made a write that was held. f may be nil.
func (f *tracked) overtaken(now disk.Content) (madeHeld bool) {
	if f == nil || f.written == nil {
		return false
	}
	madeHeld = f.written.IsHeld() && now.Type == disk.File && now.Data == f.written.Result.Data
	if madeHeld || !f.written.IsHeld() {
		f.written, f.applied = nil, false
	}
	return madeHeld
}
