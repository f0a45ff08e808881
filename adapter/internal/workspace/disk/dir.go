package disk

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"acpbridge/sandbox"
)

// Names returns the sorted names in a directory.
func Names(root *os.Root, dir string) ([]string, error) {
	names, err := Listing(root, dir)
	slices.Sort(names)
	return names, err
}

// Listing returns the names in a directory, in the file system's own order.
func Listing(root *os.Root, dir string) ([]string, error) {
	f, err := Open(root, dir)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Readdirnames(-1)
}

// Join is [path.Join] for paths that are clean.
func Join(dir, name string) string {
	switch {
	case dir == ".":
		return name
	case name == ".":
		return dir
	}
	return dir + "/" + name
}

// RemoveAll removes name and all below it, read-only directories too.
func RemoveAll(root *os.Root, name string) error {
	err := removeAll(root, name)
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	unlock(root, name)
	return removeAll(root, name)
}

func unlock(root *os.Root, name string) {
	if info, err := root.Lstat(name); err != nil || !info.IsDir() || root.Chmod(name, 0o700) != nil {
		return
	}
	names, _ := Names(root, name)
	for _, child := range names {
		unlock(root, path.Join(name, child))
	}
}

// RemoveHollow removes name if it is a directory with only directories in it.
// It fails if the directory has anything else, and leaves other entries alone.
func RemoveHollow(root *os.Root, name string) error {
	if stamp, err := Lstat(root, name); err != nil || !stamp.Mode.IsDir() {
		return IgnoreMissing(err)
	}
	names, err := Names(root, name)
	for _, child := range names {
		err = errors.Join(err, RemoveHollow(root, path.Join(name, child)))
	}
	if err != nil {
		return err
	}
	return root.Remove(name)
}

// Spelling returns name as the disk spells it below the directory top, as far as it exists.
// That is name itself unless the disk ignores case or Unicode form.
func Spelling(top, name string) string {
	spelt := "."
	for part := range strings.SplitSeq(name, "/") {
		spelt = Join(spelt, sandbox.Spelling(filepath.Join(top, spelt), part))
	}
	return spelt
}

// Respell completes a rename by case. Where the disk has dir or a parent under another
// spelling, which files were moved out of, it gives that directory the new one.
func Respell(root *os.Root, dir string, movedOutOf func(old string) bool) error {
	for old := Spelling(root.Name(), dir); old != dir; old, dir = path.Dir(old), path.Dir(dir) {
		if path.Base(old) == path.Base(dir) || !movedOutOf(old) {
			continue
		}
		wanted := Join(path.Dir(old), path.Base(dir))
		// Package os refuses this where each spelling has an inode of its own, as on exFAT.
		if err := syscall.Rename(filepath.Join(root.Name(), old), filepath.Join(root.Name(), wanted)); err != nil {
			return err
		}
		if Spelling(root.Name(), wanted) != wanted {
			return errors.New("the file system does not rename a directory by case")
		}
	}
	return nil
}
