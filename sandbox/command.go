package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A Command says what [Start] runs.
type Command struct {
	// Args holds the program and its arguments. A bare name is looked up in
	// the absolute directories of Env's PATH.
	Args []string
	// Dir is the working directory, as the command sees it. If it is empty,
	// the command runs in this process's.
	Dir string
	// Env is the whole environment, in which later entries win.
	Env []string
	// Container, if not nil, contains the command.
	Container *Container
	// Stderr, if not nil, gets a copy of all standard error. It must not block.
	Stderr io.Writer
	// Grace is how long the command may go on once this process has died, so
	// that it can clean up. Its input has ended by then, and its output is
	// thrown away. On Windows it has no effect.
	Grace time.Duration
}

// A launch is a command in the form that the system takes.
type launch struct {
	args      []string // the first is an absolute path
	dir       string
	env       []string
	contained bool
	grace     time.Duration
	stdio     []*os.File
}

func (c Command) launch() (l launch, err error) {
	if len(c.Args) == 0 || c.Args[0] == "" {
		return l, errors.New("the command is empty")
	}
	if c.Dir, err = filepath.Abs(c.Dir); err != nil {
		return l, err
	}
	// A missing directory must not pass for a missing program, so the cause is
	// not wrapped.
	if info, err := os.Stat(c.Container.source(c.Dir)); err != nil || !info.IsDir() {
		return l, fmt.Errorf("cannot run %s in %s: no such directory", c.Args[0], c.Dir)
	}
	program, err := c.lookPath(c.Args[0])
	if err != nil {
		return l, err
	}
	l = launch{
		args: slices.Concat([]string{program}, c.Args[1:]),
		dir:  c.Dir,
		env:  slices.Concat(c.Env, []string{"PWD=" + c.Dir}),
	}
	if c.Container != nil {
		l, err = c.Container.wrap(l)
	}
	l.grace = c.Grace
	return l, err
}

// lookPath finds a program as the command would see it.
func (c Command) lookPath(name string) (string, error) {
	if strings.ContainsAny(name, "/"+separator) {
		return c.executable(from(c.Dir, name))
	}
	for _, dir := range filepath.SplitList(getenv(c.Env, "PATH")) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if program, err := c.executable(filepath.Join(dir, name)); err == nil {
			return program, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}

func (c Command) executable(path string) (string, error) {
	found, err := exec.LookPath(c.Container.source(path))
	if c.Container != nil {
		return path, err
	}
	return found, err
}
