package mirror

import (
	"encoding/binary"
	"errors"
	"os"

	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/watch"
)

// A savedManifest describes the files that hold the manifest. A turn appends a patch, so that its
// cost is that of its change, until the patches are as large as the whole. It is zero if the next save must be whole.
type savedManifest struct {
	whole, patches int // in bytes
	sum            uint32
}

func (m *Mirror) loadManifest() error {
	whole, err := m.slot.ReadFile(manifestFile)
	patches, patchesErr := m.slot.ReadFile(patchesFile)
	if err := errors.Join(err, disk.IgnoreMissing(patchesErr)); err != nil {
		return err
	}
	m.saved = savedManifest{whole: len(whole), patches: len(patches)}
	m.saved.sum, err = m.manifest.decode(whole, patches)
	return err
}

// saveManifest stores the manifest, given where it has changed since it was last stored.
func (m *Mirror) saveManifest(changed *watch.Changes) error {
	saved := m.saved
	m.saved = savedManifest{}
	if changed.All() || saved.patches >= saved.whole || !m.hasFilesOf(saved) {
		data, sum := m.manifest.encode(saved.whole + saved.whole/8)
		err := m.removeManifest()
		if err == nil {
			err = m.save(manifestFile, data)
		}
		if err == nil {
			m.saved = savedManifest{whole: len(data), sum: sum}
		}
		return err
	}
	patch, sum := m.manifest.encodePatch(changed, saved.sum)
	file, err := m.slot.OpenFile(patchesFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	n, err := file.Write(append(binary.AppendUvarint(nil, uint64(len(patch))), patch...))
	if err = errors.Join(err, file.Close()); err == nil {
		m.saved = savedManifest{saved.whole, saved.patches + n, sum}
	}
	return err
}

// hasFilesOf reports whether no cleaner of caches has taken a part of the manifest.
func (m *Mirror) hasFilesOf(saved savedManifest) bool {
	whole, _ := disk.Lstat(m.slot, manifestFile)
	patches, _ := disk.Lstat(m.slot, patchesFile)
	return whole.Size == int64(saved.whole) && patches.Size == int64(saved.patches)
}

// removeManifest takes the patches last, since the rest would pass for a whole manifest without them.
func (m *Mirror) removeManifest() error {
	if err := disk.IgnoreMissing(m.slot.Remove(manifestFile)); err != nil {
		return err
	}
	return disk.IgnoreMissing(m.slot.Remove(patchesFile))
}

// save replaces a file of the slot as a whole, or leaves none.
func (m *Mirror) save(name string, data []byte) error {
	if err := m.slot.WriteFile(name+".new", data, 0o600); err != nil {
		return err
	}
	// A rename over a file would start a flush, which a cache has no need of.
	if err := disk.IgnoreMissing(m.slot.Remove(name)); err != nil {
		return err
	}
	return m.slot.Rename(name+".new", name)
}
