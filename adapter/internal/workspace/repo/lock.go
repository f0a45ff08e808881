package repo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// lockPatience is how long a lock is waited for. An editor's git status holds one for a moment.
const lockPatience = 2 * time.Second

// locks are files that git takes for locks of its own. Each says which
// change it is for, so that the same change can take it over after a crash.
type locks struct {
	id   string
	held []string
}

func (l *locks) text() string { return "acp-bridge is applying the change " + l.id + "\n" }

func (l *locks) isOurs(name string) bool {
	text, err := site{}.readText(name)
	return err == nil && text == l.text()
}

// take locks one of git's files.
func (l *locks) take(file string) error {
	name := file + ".lock"
	// The lock gets its text before its name, so that it is never there without.
	ready := filepath.Join(stagingDir(filepath.Dir(file), l.id), "lock")
	if err := writeFile(ready, l.text()); err != nil {
		return err
	}
	defer os.Remove(ready)
	err := untilFree(name, func() error {
		err := os.Link(ready, name)
		if err != nil && !errors.Is(err, fs.ErrExist) { // a file system without hard links
			err = copyFile(ready, name, 0o644)
		}
		if err != nil && l.isOurs(name) {
			return nil
		}
		return err
	})
	if err == nil {
		l.held = append(l.held, name)
	}
	return err
}

// await waits until nobody else has locked a file.
func (l *locks) await(file string) error {
	name := file + ".lock"
	return untilFree(name, func() error {
		if exists(name) && !l.isOurs(name) {
			return fs.ErrExist
		}
		return nil
	})
}

func (l *locks) release() {
	for _, name := range l.held {
		_ = os.Remove(name) // if this fails, git tells the user of it
	}
	l.held = nil
}

func untilFree(lock string, try func() error) error {
	for deadline := time.Now().Add(lockPatience); ; time.Sleep(20 * time.Millisecond) {
		if err := try(); !errors.Is(err, fs.ErrExist) {
			return err
		} else if time.Now().After(deadline) {
			return fmt.Errorf("the repository is locked: %s exists. If no git is running, remove it", lock)
		}
	}
}

// stagingDir is where a change prepares the new files of a directory.
func stagingDir(dir, id string) string { return filepath.Join(dir, ".acp-bridge-"+id+".tmp") }

// isTransient reports whether an entry of a git directory belongs to a command that is running.
func isTransient(name string) bool {
	return strings.HasSuffix(name, ".lock") || strings.HasPrefix(name, "tmp_") || strings.HasPrefix(name, ".tmp-") ||
		strings.HasPrefix(name, ".acp-bridge-") || name == "gc.pid"
}

// lockedByUs returns the files of a git directory that the bridge locks while it applies d.
// With the index locked, the user can neither commit nor change branch in between.
func (d *dirChange) lockedByUs() (names []string) {
	if len(d.Index) > 0 || d.isRequired("HEAD") {
		names = append(names, "index")
	}
	for _, file := range []string{"config", "config.worktree"} {
		for _, e := range d.Config {
			if name, _ := splitSetting(e.name()); name == file {
				names = append(names, file)
				break
			}
		}
	}
	return names
}

// lockedByGit returns the files of a git directory that git locks to move the refs of d.
func (d *dirChange) lockedByGit() (names []string) {
	for _, e := range d.Refs {
		if names = append(names, e.name(), "HEAD", "reftable/tables.list"); e.To == "" {
			names = append(names, "packed-refs")
		}
	}
	if len(d.Stash) > 0 {
		names = append(names, stashRef, "reftable/tables.list")
	}
	return names
}
