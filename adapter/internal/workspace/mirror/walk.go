package mirror

import (
	"context"
	"path/filepath"
	"time"

	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/survey"
)

// walk calls visit with the top of the copy.
func (m *Mirror) walk(ctx context.Context, visit func(*disk.Crew, disk.Folder, disk.Stamp) error) error {
	tree, err := m.openTree()
	if err != nil {
		return err
	}
	defer tree.Close()
	return disk.Walk(ctx, tree, visit)
}

// enter has the crew visit a directory of the copy, even one that the agent locked.
func enter(crew *disk.Crew, dir disk.Folder, name string, stamp disk.Stamp, visit func(disk.Folder) error) error {
	if stamp.Mode&0o700 != 0o700 {
		_ = dir.Top.Chmod(dir.Join(name), stamp.Mode.Perm()|0o700)
	}
	sub, err := dir.Enter(name)
	if err != nil {
		return disk.IgnoreMissing(err)
	}
	crew.Visit(sub, visit)
	return nil
}

// scrub removes every entry that is not as it was copied from the workspace.
func (m *Mirror) scrub(ctx context.Context) error {
	if err := m.Git.Scrub(ctx); err != nil {
		return err
	}
	if err := m.madeBeside(func(name, _ string) error { return disk.RemoveAll(m.slot, name) }); err != nil {
		return err
	}
	start := time.Now()
	return m.walk(ctx, func(crew *disk.Crew, top disk.Folder, stamp disk.Stamp) error {
		return m.scrubDir(crew, &m.manifest.Root, top, stamp, start)
	})
}

func (m *Mirror) scrubDir(crew *disk.Crew, e *entry, dir disk.Folder, stamp disk.Stamp, start time.Time) error {
	_, strays, err := e.compareNames(dir, stamp, start)
	if err != nil {
		return err
	}
	for i := range e.Children {
		child := &e.Children[i]
		stamp, err := dir.Lstat(child.Name)
		switch {
		case err != nil:
			err = disk.IgnoreMissing(err)
		case child.isDir() && stamp.Mode.IsDir():
			err = enter(crew, dir, child.Name, stamp, func(sub disk.Folder) error { return m.scrubDir(crew, child, sub, stamp, start) })
		case child.Class == survey.Shared || !m.intact(child, dir, stamp):
			strays = append(strays, child.Name)
		}
		if err != nil {
			return err
		}
	}
	for _, name := range strays {
		if name == ".git" && m.Git.Has(filepath.Join(m.Source, dir.Path)) {
			continue
		}
		if err := disk.RemoveAll(dir.Top, dir.Join(name)); err != nil {
			return err
		}
	}
	return nil
}
