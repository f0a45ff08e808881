package mirror

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"path"
	"strings"

	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/survey"
)

// An overlay is a path at which the copy does not show the workspace's disk.
type overlay struct {
	Base  disk.Content // what the user has
	Shown disk.Content // what the agent was given
	// Spelling is the path as the copy spelt it then.
	Spelling string
}

// Covers reports whether name is in the copy and Collect would find a change to it.
func (m *Mirror) Covers(name string) bool {
	e := m.manifest.Root.find(name)
	_, overlaid := m.overlays[name]
	return overlaid || e != nil && e.Class == survey.Copied
}

// Shown returns the change from the user's content to what Put made at name.
func (m *Mirror) Shown(name string) (Change, bool) {
	o, ok := m.overlays[name]
	return Change{Path: name, Base: o.Base, Result: o.Shown}, ok
}

// Put makes the copy show other content at name until the next Sync. Collect
// reports a change to it, even if it is ignored, as a change from base.
// Put replaces nothing but a file or a link at name itself.
func (m *Mirror) Put(name string, shown, base disk.Content) error {
	tree, err := m.openTree()
	if err != nil {
		return err
	}
	defer tree.Close()
	if shown.Type == disk.Link {
		shown.Data = disk.Raw(m.translateLink(shown.Text(), path.Dir(name)))
	}
	if err := disk.Respell(tree, path.Dir(name), m.hasDeletionIn); err != nil {
		return err
	}
	old, err := disk.Read(tree, name)
	switch {
	case err != nil || old == shown:
	case old.Type == disk.Blocked:
		err = fmt.Errorf("a parent of %s is not a directory", name)
	case old.Type == disk.Dir:
		err = disk.RemoveHollow(tree, name)
	case old.Type != disk.None:
		err = tree.Remove(name)
	case shown.Type != disk.None:
		err = tree.MkdirAll(path.Dir(name), 0o777)
	}
	if err == nil && old != shown && shown.Type != disk.None {
		err = disk.Create(tree, name, shown, nil)
	}
	if err != nil {
		return err
	}
	if shown.Type == disk.None && old.Type != disk.None {
		for dir := path.Dir(name); dir != "." && tree.Remove(dir) == nil; { // an apply would remove those that are empty too
			dir = path.Dir(dir)
		}
	}
	if stamp, err := disk.Lstat(tree, name); err == nil && shown.Type == disk.File {
		shown.Perm = stamp.Mode.Perm() // not every file system has modes
	}
	m.overlays[name] = overlay{Base: base, Shown: shown, Spelling: disk.Spelling(m.Dir(), name)}
	return nil
}

func (m *Mirror) hasDeletionIn(dir string) bool {
	for name, o := range m.overlays {
		if o.Shown.Type == disk.None && strings.HasPrefix(name, dir+"/") {
			return true
		}
	}
	return false
}

// Start records the overlays, so that Collect works even after a crash.
func (m *Mirror) Start() error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(m.overlays); err != nil {
		return err
	}
	return m.save(turnFile, data.Bytes())
}

func (m *Mirror) loadOverlays() error {
	data, err := m.slot.ReadFile(turnFile)
	if err != nil {
		return err
	}
	return gob.NewDecoder(bytes.NewReader(data)).Decode(&m.overlays)
}

// Purge makes the next Sync remove the ignored entries that could not be applied.
func (m *Mirror) Purge() { m.ownSide = nil }
