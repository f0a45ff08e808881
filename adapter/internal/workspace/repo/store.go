// Package repo makes git travel with a turn. It gives a mirror its own copy of
// each git directory, finds what a turn did there, and does the same to the
// user's repositories, or takes it back.
//
// A [Snapshot] holds the files that make up the state of some repositories. The
// difference between two is a [Change]: each ref, index entry, stash, file of an
// operation in progress and setting, with its old and its new value. A [Store]
// keeps the new objects, and applies a change from those old values.
//
// What an agent has touched is read only as data. Git sees it in scratch
// repositories, which have none of its settings or hooks.
package repo

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"acpbridge/adapter/internal/workspace/disk"
)

// A Store keeps the objects of one session's changes. Only one process at a time may use it.
type Store struct {
	Dir  string // made when it is needed
	Home string // the user's, whose settings git reads
}

// IsEmpty reports whether the store has nothing to prune.
func (s Store) IsEmpty() bool {
	entries, _ := os.ReadDir(s.Dir)
	return !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() != undoneDir })
}

// Prune removes the objects of all changes but the given ones, which may be nil.
func (s Store) Prune(keep ...*Change) error {
	wanted := []string{undoneDir}
	for _, c := range keep {
		for _, d := range slices.Concat(c.dirs(), c.sound().dirs()) {
			wanted = append(wanted, d.Objects)
		}
	}
	entries, err := os.ReadDir(s.Dir)
	err = disk.IgnoreMissing(err)
	for _, entry := range entries {
		if !slices.Contains(wanted, entry.Name()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(s.Dir, entry.Name())))
		}
	}
	return err
}

// A job is one operation on a store, with the scratch directories that it makes.
type job struct {
	Store
	scratch []string
}

func (j *job) close() {
	for _, dir := range j.scratch {
		_ = os.RemoveAll(dir) // or else Prune does
	}
}

func (j *job) tempDir() (string, error) {
	if err := os.MkdirAll(j.Dir, 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(j.Dir, "scratch-")
	if err == nil {
		j.scratch = append(j.scratch, dir)
	}
	return dir, err
}

// scratchRepo makes a repository that has the given files, no refs and no settings.
func (j *job) scratchRepo(f format, files map[string]string) (command, error) {
	dir, err := j.tempDir()
	if err != nil {
		return command{}, err
	}
	config := "[core]\nrepositoryformatversion = 0\n"
	if f.SHA256 {
		config = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
	}
	err = errors.Join(
		os.Mkdir(filepath.Join(dir, "refs"), 0o700),
		os.MkdirAll(filepath.Join(dir, "objects", "pack"), 0o700),
		writeFile(filepath.Join(dir, "HEAD"), symbolic+unborn+"\n"),
		writeFile(filepath.Join(dir, "config"), config),
	)
	for name, data := range files {
		if data != "" {
			err = errors.Join(err, writeFile(filepath.Join(dir, name), data))
		}
	}
	return command{gitDir: dir}, err
}

// borrowing returns c with the objects of more directories, as far as they exist.
func (c command) borrowing(objectDirs ...string) command {
	var list []string
	for _, dir := range objectDirs {
		if exists(dir) {
			list = append(list, quotePath(dir, filepath.ListSeparator))
		}
	}
	return c.with("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + strings.Join(list, string(filepath.ListSeparator)))
}

func writeFile(name, data string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	return os.WriteFile(name, []byte(data), 0o666)
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}
