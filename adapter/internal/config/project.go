package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"acpbridge/adapter/internal/git"
)

// ProjectFile is the name of a workspace's own configuration. It comes with
// the repository, so it is not trusted.
const ProjectFile = ".acp-bridge.toml"

// ForWorkspace returns c with the additions of the nearest [ProjectFile]: the
// one in dir, else one above it in the same git work tree. It leaves c as it is.
func (c *Config) ForWorkspace(dir string) (*Config, error) {
	if c.err != nil {
		return nil, c.err
	}
	for _, d := range projectDirs(dir, c.Dirs.Home) {
		path := filepath.Join(d, ProjectFile)
		data, err := readFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, invalid(err)
		}
		return c.withProject(path, data)
	}
	return c, nil
}

// projectDirs returns dir and its parents up to the top of its work tree, or
// dir alone if it is in none.
func projectDirs(dir, home string) []string {
	var dirs []string
	for d := dir; d != home && d != filepath.Dir(d); d = filepath.Dir(d) {
		dirs = append(dirs, d)
		if git.At(d) != nil {
			return dirs
		}
	}
	return []string{dir}
}

func (c *Config) withProject(name string, data []byte) (*Config, error) {
	top, err := parseDocument(name, data)
	if err != nil {
		return nil, invalid(err)
	}
	merged := *c
	var agent string
	if c.DefaultAgent == "" {
		c.readAgentName(top, "default_agent", &agent)
	} else {
		top.text("default_agent", &agent) // It has no effect, so this user need not have that agent.
	}
	merged.DefaultAgent = cmp.Or(c.DefaultAgent, agent)

	lists := top.table("sandbox")
	merged.Sandbox.DenyCommands = slices.Concat(c.Sandbox.DenyCommands, lists.list("deny_commands", checkRule))
	merged.Sandbox.Hidden = slices.Concat(c.Sandbox.Hidden, lists.list("hidden", checkPattern))

	merged.Actions = slices.Clone(c.Actions)
	for _, a := range c.readActions(top.table("actions")) {
		a.Name = "project." + a.Name // No other action has a dot in its name, so it replaces none.
		a.Title += " (project)"
		a.Project = true
		merged.Actions = append(merged.Actions, a)
	}

	err = top.doc.err(func(t *table, key string) error {
		if len(t.path) > 1 || !userOnly(c.Dirs, t.path, key) {
			return OneOf("key", key, t.known)
		}
		return fmt.Errorf("a project may not set %s, only default_agent, sandbox.deny_commands, sandbox.hidden and actions; "+
			"your own settings go in %s", strings.Join(append(slices.Clone(t.path), plain(key)), "."), cmp.Or(c.Path, c.Dirs.ConfigFile()))
	})
	if err != nil {
		return nil, invalid(err)
	}
	return &merged, nil
}

// userOnly reports whether key means something in that table of the user's file.
func userOnly(dirs Dirs, path []string, key string) bool {
	empty := new(document)
	Default(dirs).read(empty.open(nil, nil))
	return slices.ContainsFunc(empty.tables, func(t *table) bool { return slices.Equal(t.path, path) && slices.Contains(t.known, key) })
}
