package mirror

import (
	"slices"

	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/survey"
)

// Moved returns the files of the workspace, as s has just listed it, that have
// changed since Sync. Ignored ones do not count.
func (m *Mirror) Moved(s *survey.Survey) []string {
	var moved []string
	var compare func(e *entry, n *survey.Node, name string)
	compare = func(e *entry, n *survey.Node, name string) {
		for i := range n.Children {
			child := &n.Children[i]
			if !child.Present || child.Class != survey.Copied {
				continue
			}
			switch old := e.child(child.Name); {
			case old != nil && old.isDir() && child.Stamp.Mode.IsDir():
				compare(old, child, disk.Join(name, child.Name))
			case old == nil || old.Class != 0 && old.Source != child.Stamp:
				moved = append(moved, disk.Join(name, child.Name))
			}
		}
		for i := range e.Children {
			if old := &e.Children[i]; old.Class == survey.Copied && n.Child(old.Name) == nil {
				moved = append(moved, disk.Join(name, old.Name))
			}
		}
	}
	compare(&m.manifest.Root, &s.Root, ".")
	slices.Sort(moved)
	return moved
}
