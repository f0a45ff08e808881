package config

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Locate returns the agent's command with an absolute program, and the
// directories to put at the front of its PATH so that it finds its Node.
//
// A host that was started from a desktop has a short PATH, so the usual places
// of package managers are searched after it.
func (a Agent) Locate() (argv, path []string, err error) {
	if len(a.Command) == 0 {
		return nil, nil, fmt.Errorf("%s %w: it has no command", a.Name, ErrNotInstalled)
	}
	onPath, usual := a.pathDirs(), usualDirs(a.dirs)
	program := find(a.Command[0], onPath, usual)
	if program == "" {
		return nil, nil, a.notFound(usual)
	}
	argv = append([]string{program}, a.Command[1:]...)

	uses, needs := nodeUse(program)
	if !uses {
		return argv, nil, nil
	}
	// The Node beside a program is the one that it was installed for.
	beside := []string{filepath.Dir(program)}
	if slices.Contains(onPath, beside[0]) {
		beside = nil
	}
	node := find("node", beside, onPath, usual)
	switch {
	case node == "" && needs:
		return nil, nil, fmt.Errorf("%s needs Node.js, which %w: there is no node on the PATH%s. Install Node.js 22 or later",
			program, ErrNotInstalled, a.places(usual))
	case node != "" && !slices.Contains(onPath, filepath.Dir(node)):
		path = []string{filepath.Dir(node)}
	}
	return argv, path, nil
}

// Program returns the path of the agent's program. For a remote agent it looks for nothing, and
// returns the remote's name, a colon and the program as it is configured.
func (a Agent) Program() (string, error) {
	if a.Remote != "" {
		return a.Remote + ":" + slices.Concat(a.written.Command, a.Command, []string{a.Name})[0], nil
	}
	argv, _, err := a.Locate()
	if err != nil {
		return "", err
	}
	return argv[0], nil
}

func (a Agent) notFound(usual []string) error {
	program := a.Command[0]
	cause := fmt.Sprintf("there is no %q on the PATH%s", program, a.places(usual))
	if filepath.IsAbs(program) {
		cause = fmt.Sprintf("%q is not an executable file", program)
	}
	cure := fmt.Sprintf("Set command under [agents.%s] in the configuration to its full path", a.Name)
	if a.Install != "" {
		cure = "Install it with: " + a.Install
	}
	return fmt.Errorf("%s %w: %s. %s", a.Name, ErrNotInstalled, cause, cure)
}

func (a Agent) places(usual []string) string {
	if len(usual) == 0 {
		return ""
	}
	return " or in " + strings.Join(usual, ", ")
}

// pathDirs leaves out relative entries, which would let a repository choose the program.
func (a Agent) pathDirs() []string {
	var dirs []string
	for _, dir := range filepath.SplitList(a.getenv("PATH")) {
		if filepath.IsAbs(dir) {
			dirs = append(dirs, filepath.Clean(dir))
		}
	}
	return dirs
}

// find returns the first executable of that name in the lists of directories,
// or "". On Windows it tries each extension of PATHEXT, so it finds .cmd shims.
func find(name string, lists ...[]string) string {
	dirs := slices.Concat(lists...)
	if filepath.IsAbs(name) {
		dirs = []string{""}
	}
	for _, dir := range dirs {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	return ""
}

// nodeUse reports whether program is a script that mentions Node, as the shims
// of package managers do, and whether it cannot start without one on the PATH.
func nodeUse(program string) (uses, needs bool) {
	f, err := os.Open(program)
	if err != nil {
		return false, false
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 4096))
	if !bytes.HasPrefix(head, []byte("#!")) && !strings.EqualFold(filepath.Ext(program), ".cmd") {
		return false, false
	}
	first, _, _ := bytes.Cut(head, []byte("\n"))
	return bytes.Contains(head, []byte("node")), slices.Contains(strings.Fields(string(first)), "node")
}
