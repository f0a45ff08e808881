// Package config reads the configuration file and a workspace's untrusted
// additions to it, and knows the agents: their presets and where they are
// installed.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"acpbridge/sandbox"
)

// Config is the whole configuration. It is read-only once it is in use.
type Config struct {
	Path         string // the file that was read, if any
	DefaultAgent string // may be empty: see [Config.Agent]
	Permissions  Permissions
	View         View // empty unless the user names one; [Agent.View] is the effective one
	ForcedView   View // by [Config.SetView], if at all
	Contain      Contain
	IdleTimeout  time.Duration
	StartTimeout time.Duration
	MaxAgents    int
	Agents       map[string]Agent // the presets, merged with the file's
	Remotes      map[string]Remote
	Sandbox      Sandbox
	Editor       Editor
	Actions      []Action // the user's by name, then the project's
	Roots        []string // absolute, links resolved
	Dirs         Dirs

	err error
}

// Sandbox holds what the user and the project add to the built-in rules.
type Sandbox struct {
	DenyCommands  []string
	AllowCommands []string
	Hidden        []string
	Share         []string
	Reveal        []string
}

// Editor configures the LSP face.
type Editor struct {
	Edits Edits
}

// Action is a code action that the user or the project defines.
type Action struct {
	Name    string
	Title   string
	Prompt  string
	Result  Result
	Agent   string // may be empty
	Project bool   // it came with the repository, so it may only propose
}

// Default returns the configuration that an empty file gives.
func Default(dirs Dirs) *Config {
	return &Config{
		Permissions:  Ask,
		Contain:      ContainAuto,
		IdleTimeout:  10 * time.Minute,
		StartTimeout: time.Minute,
		MaxAgents:    8,
		Agents:       builtInAgents(),
		Editor:       Editor{Edits: EditsApply},
		Dirs:         dirs,
	}
}

// ErrInvalid marks a configuration file that cannot be read or has faults.
var ErrInvalid = errors.New("bad configuration")

// Load reads the file at path, else the default one. Only the default one may be missing.
//
// If the file is at fault, the result gives that fault from [Config.Err] and in
// place of every agent, so that a server can live on to show it.
func Load(path string, dirs Dirs) *Config {
	c, err := load(path, dirs)
	if err != nil {
		c = Default(dirs)
		c.err = err
	}
	return c
}

func load(named string, dirs Dirs) (*Config, error) {
	path, err := filepath.Abs(dirs.Expand(cmp.Or(named, dirs.ConfigFile())))
	if err != nil {
		return nil, invalid(err)
	}
	data, err := readFile(path)
	if named == "" && errors.Is(err, fs.ErrNotExist) {
		return Default(dirs), nil
	}
	if err != nil {
		return nil, invalid(err)
	}
	return Parse(path, data, dirs)
}

func invalid(err error) error { return fmt.Errorf("%w: %w", ErrInvalid, err) }

// Err returns the fault that [Load] found, if any.
func (c *Config) Err() error { return c.err }

// SetView makes v the view of every agent, whatever the file says.
func (c *Config) SetView(v View) {
	c.View, c.ForcedView = v, v
	for name, a := range c.Agents {
		a.View = v
		c.Agents[name] = a
	}
}

// AddRoot adds an existing directory to those that workspaces must lie in.
func (c *Config) AddRoot(dir string) error {
	abs, err := filepath.Abs(c.Dirs.Expand(dir))
	if err != nil {
		return err
	}
	if info, err := os.Stat(abs); err != nil || !info.IsDir() {
		return fmt.Errorf("%s is not a directory", abs)
	}
	resolved, err := sandbox.RealPath(abs)
	if err != nil {
		return err
	}
	c.Roots = append(c.Roots, resolved)
	return nil
}

// maxFileSize is small because the parser's time grows with the square of the number of keys.
const maxFileSize = 64 << 10

// readFile refuses what would block or fill the memory: a repository can make
// its configuration a link to anything.
func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	case err != nil:
		return nil, err
	case path == os.DevNull:
		return nil, nil
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > maxFileSize:
		return nil, fmt.Errorf("%s is larger than 64 KiB", path)
	}
	return os.ReadFile(path)
}
