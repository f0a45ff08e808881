// Package link lets one bridge process reach the buffers of an editor that
// another one serves.
//
// Each serving process keeps a Unix socket and a lock file in a directory that
// only the user can open. The lock tells a dead process from a slow one. A
// connection carries gob values: the server's hello, one request and its reply.
//
// Before the server sends an edit to its editor it says so, in an interim reply,
// and waits for the caller's consent. So a caller that loses the server knows
// whether the edit may have been sent, and one that has given up cannot be
// overtaken by it. A caller gives up by closing its half of the connection,
// and still gets the reply.
package link

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"acpbridge/adapter/internal/editor"

	"github.com/gofrs/flock"
)

// format changes whenever the two sides could misread each other.
const format = 2

type hello struct{ Format int }

// A request asks for an edit, for saves, or else for the buffers under Root.
type request struct {
	Root       string
	Edit       *editor.Edit
	SavedSince *time.Time
}

type reply struct {
	Buffers []editor.Buffer
	Notes   []string
	Saves   []editor.Save
	Edited  editor.Edited
	Interim bool // Edited is the outcome if nothing more is heard; a consent must answer it
}

type consent struct{ Given bool }

// An endpoint is the path of a serving process's two files, less their
// extensions. Its base name is "PID-RANDOM".
type endpoint string

func (e endpoint) socket() string { return string(e) + ".sock" }
func (e endpoint) lock() string   { return string(e) + ".lock" }

func (e endpoint) pid() int {
	digits, _, _ := strings.Cut(filepath.Base(string(e)), "-")
	pid, _ := strconv.Atoi(digits) // only ever shown
	return pid
}

// describe names the process in a message about it.
func (e endpoint) describe(problem error) string {
	return fmt.Sprintf("the editor behind process %d %v", e.pid(), problem)
}

// endpoints lists the sockets in dir, by name.
func endpoints(dir string) ([]endpoint, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var found []endpoint
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".sock"); ok {
			found = append(found, endpoint(filepath.Join(dir, name)))
		}
	}
	return found, err
}

// sweep removes the files of a process that has ended, and reports whether it has.
func (e endpoint) sweep() bool {
	lock := flock.New(e.lock())
	if free, _ := lock.TryLock(); !free {
		return false
	}
	_ = e.remove(lock) // the next caller tries again
	return true
}

// remove gives up the lock and deletes both files, the socket first: a socket
// without a held lock means a dead process.
func (e endpoint) remove(lock *flock.Flock) error {
	return errors.Join(os.RemoveAll(e.socket()), lock.Unlock(), os.RemoveAll(e.lock()))
}

// maxSocketPath is the longest path that fits a socket address on every system.
const maxSocketPath = 103

// withAddress calls use with a path to the socket that fits a socket address.
// A longer one is reached through a link that lasts for the call.
func withAddress[T any](e endpoint, use func(path string) (T, error)) (T, error) {
	if len(e.socket()) <= maxSocketPath {
		return use(e.socket())
	}
	var none T
	dir, name := filepath.Split(e.socket())
	parent := os.TempDir()
	if len(parent)+len("/acp0123456789/l/")+len(name) > maxSocketPath {
		parent = "/tmp"
	}
	short, err := os.MkdirTemp(parent, "acp")
	if err != nil {
		return none, err
	}
	defer os.RemoveAll(short)
	if err := os.Symlink(dir, filepath.Join(short, "l")); err != nil {
		return none, err
	}
	return use(filepath.Join(short, "l", name))
}
