package tree

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"acpbridge/adapter/internal/workspace/disk"
)

// Rewrite lets this side have other text than was sent: in a link's target, and in each file that wanted accepts.
func (s *Stage) Rewrite(wanted func(name string, size int64) bool, rewrite func(name, text string) (string, error)) error {
	for _, name := range s.order {
		entry := s.Delta.Changed[name]
		var err error
		switch {
		case entry.Kind == Link:
			s.targets[name], err = rewrite(name, entry.Target)
		case entry.Kind == File && wanted(name, entry.size()):
			err = s.rewriteFile(name, rewrite)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Stage) rewriteFile(name string, rewrite func(name, text string) (string, error)) error {
	content, err := disk.Read(s.Base, staged(name))
	if errors.Is(err, fs.ErrPermission) {
		return nil
	} else if err != nil {
		return err
	}
	text, err := rewrite(name, content.Text())
	if err != nil || text == content.Text() {
		return err
	}
	if err := s.Base.Remove(staged(name)); err != nil {
		return err
	}
	return disk.Create(s.Base, staged(name), content.WithText(text), nil)
}

// Commit puts the changes in place. It follows no link, and writes into no existing file, which
// may be a hard link. If it fails, the same changes can be received and committed again.
func (s *Stage) Commit() error {
	for _, name := range s.Delta.Removed {
		if err := s.remove(name); err != nil {
			return err
		}
	}
	start := time.Now()
	var moved string // the last directory that went into place with all that is in it
	for _, name := range s.order {
		entry := s.Delta.Changed[name]
		if !entry.Stamp.Settled(start) {
			entry.Stamp = disk.Stamp{}
			s.Delta.Changed[name] = entry
		}
		if entry.Kind != Link && Within(moved, name) {
			continue
		}
		wasMoved, err := s.place(name, entry)
		if err != nil {
			return err
		}
		if wasMoved && entry.Kind == Dir {
			moved = name
		}
	}
	return nil
}

// remove leaves a directory that holds something which the other side never had.
func (s *Stage) remove(name string) error {
	if !isDirectory(s.Base, path.Dir(name)) {
		return nil
	}
	if err := s.Base.Remove(name); err != nil && !isDirectory(s.Base, name) {
		return disk.IgnoreMissing(err)
	}
	return nil
}

func (s *Stage) place(name string, entry Entry) (moved bool, err error) {
	if err := makeDirectory(s.Base, path.Dir(name)); err != nil {
		return false, err
	}
	old, err := disk.Lstat(s.Base, name)
	switch {
	case err != nil:
	case old.Mode.IsDir() && entry.Kind == Dir:
		return false, nil
	case old.Mode.IsDir() || entry.Kind != File:
		if err := disk.RemoveAll(s.Base, name); err != nil {
			return false, err
		}
	}
	if entry.Kind != Link {
		return true, s.Base.Rename(staged(name), name)
	}
	if target, ok := s.targets[name]; ok {
		entry.Target = target
	}
	return false, disk.MakeLink(s.Base, name, entry.Target, 0)
}

// parents returns dir and the directories above it, the outermost first.
func parents(dir string) (all []string) {
	for ; dir != "."; dir = path.Dir(dir) {
		all = append(all, dir)
	}
	slices.Reverse(all)
	return all
}

// isDirectory reports whether dir and all its parents are directories, and not links to any.
func isDirectory(base *os.Root, dir string) bool {
	return !slices.ContainsFunc(parents(dir), func(name string) bool {
		stamp, err := disk.Lstat(base, name)
		return err != nil || !stamp.Mode.IsDir()
	})
}

// makeDirectory makes dir and its parents directories that their owner can write to, whatever they were.
func makeDirectory(base *os.Root, dir string) error {
	for _, name := range parents(dir) {
		stamp, err := disk.Lstat(base, name)
		switch {
		case err != nil:
			err = base.Mkdir(name, 0o755)
		case !stamp.Mode.IsDir():
			err = errors.Join(base.Remove(name), base.Mkdir(name, 0o755))
		case stamp.Mode&0o700 != 0o700:
			err = base.Chmod(name, stamp.Mode.Perm()|0o700)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Overwritten lists the files that Commit would replace or remove, though they have changed here.
func (s *Stage) Overwritten() []string {
	var items []Item
	for _, name := range slices.Concat(s.Delta.Removed, s.order) {
		if stamp, err := disk.Lstat(s.Base, name); err == nil && stamp.Mode.IsRegular() && !s.Layout.IsGit(name) {
			items = append(items, Item{Name: name, Kind: File, Stamp: stamp, racy: true})
		}
	}
	var names []string
	for _, item := range s.Index.Compare(s.Base, items).Changed {
		names = append(names, strings.TrimPrefix(item.Name, s.Layout.Tree+"/"))
	}
	return names
}
