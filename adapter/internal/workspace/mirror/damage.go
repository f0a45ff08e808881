package mirror

import (
	"crypto/rand"
	"errors"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"acpbridge/adapter/internal/workspace/disk"
)

// A file that a cleaner takes from the cache looks like one that the agent deleted. So two
// guards stand beside the copy: empty files that are older than any in it, listed one before
// it and one after. Whatever sweeps the cache removes a guard before it reaches the copy.
const (
	guardName     = "acp-bridge-guard-"
	guardCount    = 2
	maxGuardTries = 512
)

// Damaged reports whether something has removed the mirror, or parts of it, from the cache.
// What then seems deleted in the copy says nothing about the agent.
func (m *Mirror) Damaged() bool {
	return !m.isAt(basesFile, m.bases.file) || !m.isAt(m.tree, m.top) || len(m.guards()) != guardCount
}

// isAt reports whether the path of the slot still leads to an open file.
func (m *Mirror) isAt(name string, f *os.File) bool {
	there, err := os.Lstat(path.Join(m.slot.Name(), name))
	open, openErr := f.Stat()
	return err == nil && openErr == nil && os.SameFile(there, open)
}

func (m *Mirror) guards() []string {
	names, _ := disk.Names(m.slot, path.Dir(m.tree))
	return slices.DeleteFunc(names, func(name string) bool { return !isGuard(name) })
}

func isGuard(name string) bool {
	return strings.HasPrefix(name, "."+guardName) || strings.HasPrefix(name, "~"+guardName)
}

// makeTree empties the slot, and makes the top of the copy between its guards.
func (m *Mirror) makeTree() error {
	for _, name := range []string{turnFile, manifestFile, patchesFile, basesFile, gitDir, treeDir} {
		if err := disk.RemoveAll(m.slot, name); err != nil {
			return err
		}
	}
	// Some file systems list entries by age, others by a hash of the name, and NTFS by the name itself.
	if err := errors.Join(makeDirs(m.slot, path.Dir(m.tree), 0o700), m.addGuard("."), m.MakeDir(".")); err != nil {
		return err
	}
	return m.placeGuards()
}

// placeGuards adds guards until one is listed first and one last, and keeps those two.
func (m *Mirror) placeGuards() error {
	var listed []string
	for try := range maxGuardTries {
		err := m.addGuard([]string{"~", "."}[try%2])
		if err == nil {
			listed, err = disk.Listing(m.slot, path.Dir(m.tree))
		}
		if err != nil {
			return err
		}
		if isGuard(listed[0]) && isGuard(listed[len(listed)-1]) {
			break
		}
	}
	listed = slices.DeleteFunc(listed, func(name string) bool { return !isGuard(name) })
	for _, spare := range listed[1 : len(listed)-1] {
		if err := m.slot.Remove(path.Join(path.Dir(m.tree), spare)); err != nil {
			return err
		}
	}
	return nil
}

func (m *Mirror) addGuard(initial string) error {
	name, longAgo := path.Join(path.Dir(m.tree), initial+guardName+rand.Text()), time.Unix(0, 1)
	if err := m.slot.WriteFile(name, nil, 0o600); err != nil {
		return err
	}
	return m.slot.Chtimes(name, longAgo, longAgo)
}
