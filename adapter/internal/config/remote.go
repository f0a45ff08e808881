package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"acpbridge/adapter/internal/lazy"
)

// A Remote is another machine, or a container, in which agents can run.
type Remote struct {
	Name    string
	Command []string // gives the far program its standard input and output; {id} is new for each connection
	Program string   // this program, as the far machine finds it
	Setup   string   // a line of shell to run in a new far mirror; may be empty
	Cleanup []string // runs on this machine after each connection, with the same {id}; may be empty
}

// ErrUnknownRemote is wrapped in a message that lists the remotes.
var ErrUnknownRemote = errors.New("unknown remote")

// plainWord matches what means the same with and without a shell: ssh has one, and kubectl has none.
var plainWord = lazy.Regexp(`^[\pL\pN_./~:@+\\][\pL\pN_./~:@+\\-]*$`)

func (c *Config) readRemotes(remotes *table) {
	c.Remotes = map[string]Remote{}
	for _, name := range remotes.keys() {
		t := remotes.table(name)
		r := Remote{Name: name, Program: "acp-mcp"}
		c.readCommand(t, "command", &r.Command)
		c.readCommand(t, "cleanup", &r.Cleanup)
		t.text("program", &r.Program)
		t.text("setup", &r.Setup)
		switch {
		case !validName(name):
			remotes.fail(name, "a name has only letters, digits, - and _")
		case t.values != nil && !t.has("command") && nearest("command", t.keys()) == "":
			remotes.fail(name, `a remote needs a command, such as command = ["ssh", "build-box"]`)
		case !plainWord().MatchString(r.Program):
			t.fail("program", "must be a name or a path without spaces or quotes, since a far shell may read it")
		}
		c.Remotes[name] = r
	}
}

func (c *Config) readRemoteName(t *table, target *string) {
	if t.text("remote", target) {
		if _, err := c.Remote(*target); err != nil {
			t.fail("remote", "%w", err)
		}
	}
}

// Remote returns the remote of that name.
func (c *Config) Remote(name string) (Remote, error) {
	r, ok := c.Remotes[name]
	switch {
	case ok:
		return r, nil
	case len(c.Remotes) == 0:
		return r, fmt.Errorf(`%w %q; the configuration needs a table [remotes.NAME] with a command, such as ["ssh", "build-box"]`, ErrUnknownRemote, name)
	}
	return r, fmt.Errorf("%w %q; %s", ErrUnknownRemote, name, advise(name, slices.Sorted(maps.Keys(c.Remotes))))
}

// A PortableAgent is what another machine needs to start an agent. Its paths are as the user wrote them.
type PortableAgent struct {
	Name               string
	Command            []string
	Env                map[string]string
	PassEnv            []string // to let through from that machine's own environment
	Writable, Readable []string
}

// asWritten returns an agent's table with no path resolved. Its faults have been reported.
func asWritten(t *table) PortableAgent {
	words := func(key string) (all []string) {
		items, _ := t.values[key].([]any)
		for _, item := range items {
			all = append(all, fmt.Sprint(item))
		}
		return all
	}
	p := PortableAgent{Command: words("command"), PassEnv: words("pass_env"), Writable: words("writable"), Readable: words("readable")}
	if line, ok := t.values["command"].(string); ok {
		p.Command, _ = splitCommand(line, "~")
	}
	env, _ := t.values["env"].(map[string]any)
	p.Env = make(map[string]string, len(env))
	for name, value := range env {
		p.Env[name] = fmt.Sprint(value)
	}
	return p
}

// Portable returns the agent for another machine, which adds what its own preset of that name has.
// Of this machine's variables it has only those that the user lists in pass_env.
func (a Agent) Portable() PortableAgent {
	p := a.written
	p.Name, p.Env = a.Name, map[string]string{}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if slices.ContainsFunc(p.PassEnv, func(glob string) bool { ok, _ := path.Match(glob, name); return ok }) {
			p.Env[name] = value
		}
	}
	maps.Copy(p.Env, a.written.Env)
	return p
}

// ServersAt returns the agent's MCP servers for another machine, on which ~ stands for home.
func (a Agent) ServersAt(home string) []MCPServer {
	dirs, servers := Dirs{Home: home}, slices.Clone(a.MCPServers)
	for i, written := range a.writtenServers {
		servers[i].Command, servers[i].Env = dirs.expandAll(written.Command), map[string]string{}
		for name, value := range written.Env {
			servers[i].Env[name] = dirs.Expand(value)
		}
	}
	return servers
}

func (d Dirs) expandAll(words []string) (expanded []string) {
	for _, word := range words {
		expanded = append(expanded, d.Expand(word))
	}
	return expanded
}

// On returns the agent as it is on the machine with these directories.
func (p PortableAgent) On(dirs Dirs) (Agent, error) {
	c := Default(dirs)
	a := c.Agents[p.Name]
	a.Name, a.PassEnv = p.Name, slices.Concat(a.PassEnv, p.PassEnv)
	a.Writable, a.Readable = dirs.expandAll(p.Writable), dirs.expandAll(p.Readable)
	for _, path := range slices.Concat(a.Writable, a.Readable) {
		if !filepath.IsAbs(path) {
			return a, fmt.Errorf("the path %q under [agents.%s] must be absolute, or start with ~, for a remote agent", path, p.Name)
		}
	}
	if len(p.Command) > 0 {
		a.Command = dirs.expandAll(p.Command)
	}
	if a.Env == nil {
		a.Env = map[string]string{}
	}
	for name, value := range p.Env {
		a.Env[name] = dirs.Expand(value)
	}
	c.Agents[p.Name] = a
	return c.Agent(p.Name)
}
