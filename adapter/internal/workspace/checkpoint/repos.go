package checkpoint

import (
	"os"
	"path/filepath"
	"slices"

	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/repo"
)

// workTrees returns Outer, and the real paths of the directories of a tree that have a .git.
func (c *Checkpoint) workTrees(tree *entry) (tops []string) {
	if c.Outer != "" {
		tops = append(tops, c.Outer)
	}
	tree.eachDir(".", func(name string, dir *entry) {
		if dir.child(".git") != nil {
			tops = append(tops, filepath.Join(c.Root, name))
		}
	})
	return slices.Compact(tops)
}

func (c *Checkpoint) reposFile() string { return filepath.Join(c.Dir, "repositories") }

// takeRepos records the state of the repositories, and stores it if it has changed.
func (c *Checkpoint) takeRepos() error {
	earlier := c.repos
	if c.repos = repo.TakeSnapshot(c.workTrees(c.tree), earlier); earlier != nil && c.repos.Equal(earlier) {
		return nil
	}
	data, err := c.repos.MarshalBinary()
	if err != nil {
		return err
	}
	return replaceFile(c.reposFile(), data)
}

func (c *Checkpoint) loadRepos() error {
	data, err := os.ReadFile(c.reposFile())
	if err != nil {
		return err
	}
	c.repos = &repo.Snapshot{}
	return c.repos.UnmarshalBinary(data)
}

// replaceFile does not overwrite, since some file systems then flush, which is not worth the wait.
func replaceFile(name string, data []byte) error {
	if err := disk.IgnoreMissing(os.Remove(name)); err != nil {
		return err
	}
	return os.WriteFile(name, data, 0o600)
}
