// Package checkpoint records a directory and its repositories as they are, and later tells what has
// changed there and what the changed files held before.
//
// It reads the status of every file that is not ignored. The bytes of a file are left to git
// where git has exactly those, and are copied otherwise. Nothing is written to the directory or
// its repositories. Paths are slash-separated and relative to the directory.
package checkpoint

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"acpbridge/adapter/internal/workspace/repo"
)

// ErrTooLarge means that a directory has more entries than a checkpoint takes.
var ErrTooLarge = errors.New("it has over 1,000,000 files that are not ignored")

// A Class says how an entry is treated.
type Class uint8

// The classes.
const (
	Watched Class = iota // a file's bytes are kept, and a directory is entered
	Ignored              // only its own status is read
	Private              // the same, and it is never reported
)

// Options describe a checkpoint. The paths are real.
type Options struct {
	Root  string // the directory to record
	Outer string // the top of a work tree that encloses Root, or ""
	Dir   string // where the checkpoint is stored
	Spare string // where it is left for the next one of Root, in a directory of spares; may be ""
	Home  string // the user's, whose settings git reads
	// Rules returns a function that classifies entries by the ignore rules as they are now.
	// That function must be safe for concurrent use.
	Rules func() func(name string, isDir bool) Class
}

// limits are fields so that tests can reach them with few files.
type limits struct {
	entries int64 // in the directory
	copied  int64 // bytes that are copied
	// Up to this many files and bytes, copying is cheaper than asking git.
	fewFiles int
	fewBytes int64
}

// A Checkpoint is the state of a directory at one moment. It is not safe for concurrent use.
type Checkpoint struct {
	Options
	limits limits
	tree   *entry // nil until one is taken or loaded
	repos  *repo.Snapshot
}

// New returns a checkpoint that has yet to be taken or loaded.
func New(o Options) *Checkpoint {
	return &Checkpoint{Options: o, limits: limits{entries: 1_000_000, copied: 1 << 30, fewFiles: 200, fewBytes: 4 << 20}}
}

// Take records the directory as it is now, in a way that outlasts the process.
// What has not changed since the last Take costs only a look at its status.
func (c *Checkpoint) Take(ctx context.Context) error {
	isFirst := c.tree == nil
	var err error
	if isFirst && !c.adopt() || c.isWasteful() {
		err = c.startAfresh()
	}
	if err == nil {
		err = c.take(ctx, isFirst)
	}
	if err != nil {
		return errors.Join(err, c.remove())
	}
	return nil
}

func (c *Checkpoint) startAfresh() error {
	return cmp.Or(c.remove(), os.MkdirAll(c.Dir, 0o700), os.WriteFile(birthFile(c.Dir), nil, 0o600))
}

// take classifies all entries again with newRules, since a spare may have been made under other settings.
func (c *Checkpoint) take(ctx context.Context, newRules bool) error {
	root, err := os.OpenRoot(c.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	tree, changed, err := c.scan(ctx, root, true, newRules)
	if err != nil {
		return err
	}
	if changed {
		c.tree = tree
		if err := c.keep(ctx, root); err != nil {
			return err
		}
		if err := c.save(); err != nil {
			return err
		}
	}
	return c.takeRepos()
}

func (c *Checkpoint) manifest() string { return filepath.Join(c.Dir, "manifest") }

func (c *Checkpoint) save() error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(c.tree); err != nil {
		return err
	}
	return replaceFile(c.manifest(), data.Bytes())
}

// Load reads the checkpoint that was last taken, by whichever process.
func (c *Checkpoint) Load() error {
	f, err := os.Open(c.manifest())
	if err != nil {
		return err
	}
	defer f.Close()
	tree := &entry{}
	if err := gob.NewDecoder(bufio.NewReader(f)).Decode(tree); err != nil {
		return fmt.Errorf("it is damaged: %w", err)
	}
	c.tree = tree
	return c.loadRepos()
}

// remove frees all that the checkpoint has stored.
func (c *Checkpoint) remove() error {
	c.tree, c.repos = nil, nil
	return os.RemoveAll(c.Dir)
}
