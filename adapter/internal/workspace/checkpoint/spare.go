package checkpoint

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"time"

	"acpbridge/adapter/internal/workspace/disk"
)

// A checkpoint that is no longer needed is set aside, and the next one for the same directory starts
// from it. It changes hands by a rename, so there is no lock.
const (
	maxSpares = 4
	// maxAge bounds how long old copies and packs are kept by being handed on.
	maxAge = 24 * time.Hour
)

// birthFile has the time at which the checkpoint in dir was first taken.
func birthFile(dir string) string { return filepath.Join(dir, "born") }

func age(dir string) time.Duration {
	info, err := os.Stat(birthFile(dir))
	if err != nil {
		return maxAge
	}
	return time.Since(info.ModTime())
}

// adopt starts from the spare checkpoint, and reports whether there was one.
func (c *Checkpoint) adopt() bool {
	return c.Spare != "" && age(c.Spare) < maxAge && c.remove() == nil &&
		os.MkdirAll(filepath.Dir(c.Dir), 0o700) == nil && os.Rename(c.Spare, c.Dir) == nil && age(c.Dir) < maxAge && c.Load() == nil
}

// Release gives the checkpoint up, as the spare if there is none yet.
func (c *Checkpoint) Release() error {
	if spares := filepath.Dir(c.Spare); c.Spare != "" && c.tree != nil && os.MkdirAll(spares, 0o700) == nil {
		removeOldSpares(spares)
		_ = os.Rename(c.Dir, c.Spare) // or else it is removed
	}
	return c.remove()
}

// removeOldSpares makes room for one more.
func removeOldSpares(spares string) {
	entries, _ := os.ReadDir(spares)
	ages := map[string]time.Duration{}
	var dirs []string
	for _, e := range entries {
		dir := filepath.Join(spares, e.Name())
		dirs, ages[dir] = append(dirs, dir), age(dir)
	}
	slices.SortFunc(dirs, func(a, b string) int { return cmp.Compare(ages[a], ages[b]) })
	for i, dir := range dirs {
		// Without its birth file it is too old to be adopted, so nobody gets half of one.
		if (i >= maxSpares-1 || ages[dir] >= maxAge) && disk.IgnoreMissing(os.Remove(birthFile(dir))) == nil {
			_ = os.RemoveAll(dir) // the next release tries again
		}
	}
}
