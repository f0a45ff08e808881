package testkit

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
)

// A Need is something that every Unix system has, and that Windows or Wine may lack.
type Need string

// The needs. Windows never has the last four.
const (
	Git     Need = "git"
	Links   Need = "symbolic links"
	Sockets Need = "Unix sockets"
	Shell   Need = "a Unix shell and its tools"
	Modes   Need = "Unix file modes"
	Names   Need = "Unix paths and file names"
	Unlink  Need = "removing files that are in use"
)

// Needs skips a test on a system that lacks what it needs, and names that.
func Needs(tb testing.TB, needs ...Need) {
	tb.Helper()
	for _, need := range needs {
		if !Has(need) {
			tb.Skip("needs " + need)
		}
	}
}

// Has reports whether this system meets a need.
func Has(need Need) bool { return runtime.GOOS != "windows" || metOnWindows()[need] }

var metOnWindows = sync.OnceValue(func() map[Need]bool {
	dir, err := os.MkdirTemp("", "needs")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	_, gitErr := exec.LookPath("git")
	_ = os.Symlink("target", filepath.Join(dir, "link")) // Wine reports success, and makes none.
	_, linkErr := os.Readlink(filepath.Join(dir, "link"))
	socket, socketErr := net.Listen("unix", filepath.Join(dir, "socket"))
	if socketErr == nil {
		socket.Close()
	}
	return map[Need]bool{Git: gitErr == nil, Links: linkErr == nil, Sockets: socketErr == nil}
})
