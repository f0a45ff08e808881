package workspace

import (
	"os"
	"path/filepath"
	"slices"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/ledger"
	"acpbridge/adapter/internal/workspace/ledger/ignored"
	"acpbridge/adapter/internal/workspace/mirror"
)

// sortOutIgnored returns the changes to ignored entries that can be applied, and the paths of
// those that may not be. The notes name the ones that stay in the mirror.
func (v *mirrorView) sortOutIgnored(m *mirror.Mirror, found []mirror.Ignored) (wanted []mirror.Ignored, refused, notes []string) {
	written := map[string]bool{}
	found = slices.DeleteFunc(found, func(c mirror.Ignored) bool {
		if !c.Now.Settled(m.Synced()) {
			written[c.Path], written[c.Top] = true, true
		}
		if !isProtected(c.Top) && (c.Dependency || !isExecutedInIgnored(v.scope.name(filepath.Join(m.Source, c.Path)))) {
			return false
		}
		if !c.Now.Mode.IsDir() && !c.Was.Mode.IsDir() {
			refused = append(refused, c.Path)
		}
		return true
	})
	wanted, ownSide := m.SortOut(found)
	ownSide = slices.DeleteFunc(slices.Clone(ownSide), func(name string) bool { return !written[name] })
	return wanted, refused, v.mirrorNote(m, "These ignored files stay in the mirror, since they have its path built in or are over the budget; "+
		`build them yourself, or use view = "direct"`, ownSide)
}

// ignoredEntries describes changes to ignored entries for the ledger.
func ignoredEntries(m *mirror.Mirror, changes []mirror.Ignored) []ignored.Entry {
	entries := make([]ignored.Entry, len(changes))
	for i, c := range changes {
		var wasLink, isLink string
		if c.Was.IsLink() {
			wasLink = m.OriginalLink(c.Path)
		}
		if c.Now.IsLink() {
			isLink, _ = m.Readlink(c.Path)
		}
		entries[i] = ignored.Entry{
			Name: disk.Raw(c.Path), Top: disk.Raw(c.Top), Dependency: c.Dependency,
			Base: ignored.VersionOf(c.Was, wasLink), Result: ignored.VersionOf(c.Now, isLink),
		}
	}
	return entries
}

// keepIgnored stores changes to ignored entries, which take the place of the held ones, since the
// mirror showed those. If it cannot, it says why.
func (v *mirrorView) keepIgnored(m *mirror.Mirror, t *turn, changes []mirror.Ignored) (sets ledger.Ignored, failure string) {
	if len(changes) == 0 {
		return ledger.Ignored{}, ""
	}
	set, err := v.ledger.IgnoredStore().Keep(m.Source, ignoredEntries(m, changes), m.Open)
	if err != nil {
		return nil, "the ignored files could not be kept: " + ledger.Cause(err).Error()
	}
	set.Older = t.began.Add(-disk.Tick).UnixNano()
	for _, earlier := range t.heldIgnored {
		set.Older = min(set.Older, earlier.Older)
	}
	for path, b := range t.buffers {
		if info, err := os.Stat(path); err == nil && b.Dirty {
			set.DateBefore(disk.StampOf(info))
		}
	}
	return ledger.Ignored{set}, ""
}

// discardedIgnored describes the changes to ignored entries that were not held already.
func (v *mirrorView) discardedIgnored(m *mirror.Mirror, changes []mirror.Ignored, reason change.Reason) ledger.Ignored {
	entries := slices.DeleteFunc(ignoredEntries(m, changes), func(e ignored.Entry) bool {
		held, wasShown := v.shownIgnored[string(e.Name)]
		return wasShown && (held.Is(e.Result) || held != nil && e.Result != nil && held.Modified == e.Result.Modified)
	})
	return ledger.Ignored{{Root: disk.Raw(m.Source), Tops: ignored.Tops(entries), State: change.Discarded, Reason: reason}}
}

// planIgnored returns the files of the held changes to ignored entries, and a function that shows those
// changes in the mirror. It leaves out the entries that the user has changed since.
func (v *mirrorView) planIgnored(t *turn) (files []string, show func() error, err error) {
	v.shownIgnored = map[string]*ignored.Version{}
	if len(t.heldIgnored) == 0 {
		return nil, func() error { return nil }, nil
	}
	m, store, set := v.mirror, v.ledger.IgnoredStore(), t.heldIgnored[0]
	entries, err := store.Entries(set)
	if err != nil {
		return nil, nil, err
	}
	var removals, others []int
	for i, e := range entries {
		path := filepath.Join(string(set.Root), string(e.Name))
		now := ignored.Look(path)
		switch {
		case string(set.Root) != m.Source, t.buffers[path].Dirty, now != nil && !e.Base.Is(now) && !now.Mode.IsDir():
			continue
		case e.Result == nil:
			removals = append(removals, i)
		case e.Result.Mode.IsRegular():
			files = append(files, string(e.Name))
			fallthrough
		default:
			others = append(others, i)
		}
		v.shownIgnored[string(e.Name)] = e.Result
	}
	slices.Reverse(removals)
	return files, func() error {
		for _, i := range append(removals, others...) {
			var want disk.Stamp
			var link string
			if r := entries[i].Result; r != nil {
				want, link = disk.Stamp{Mode: r.Mode, Size: r.Size, Modified: r.Modified}, string(r.Link)
			}
			if err := m.PutIgnored(string(entries[i].Name), want, link, func() (*os.File, error) { return store.OpenResult(set, i) }); err != nil {
				return err
			}
		}
		return nil
	}, nil
}
