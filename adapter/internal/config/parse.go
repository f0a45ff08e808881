package config

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"acpbridge/sandbox"
)

// Parse reads the user's configuration file, whose path is name. Its error has
// a line for each fault.
func Parse(name string, data []byte, dirs Dirs) (*Config, error) {
	top, err := parseDocument(name, data)
	if err != nil {
		return nil, invalid(err)
	}
	c := Default(dirs)
	c.Path = name
	c.read(top)
	if err := top.doc.err(unknownKey); err != nil {
		return nil, invalid(err)
	}
	return c, nil
}

func (c *Config) read(top *table) {
	choice(top, "permissions", &c.Permissions)
	choice(top, "view", &c.View)
	choice(top, "contain", &c.Contain)
	top.duration("idle_timeout", &c.IdleTimeout)
	top.duration("start_timeout", &c.StartTimeout)
	top.count("max_agents", &c.MaxAgents)

	c.readRemotes(top.table("remotes"))
	agents := top.table("agents")
	for _, name := range agents.keys() {
		c.readAgent(agents, name)
	}
	c.readAgentName(top, "default_agent", &c.DefaultAgent)

	lists := top.table("sandbox")
	c.Sandbox = Sandbox{
		DenyCommands:  lists.list("deny_commands", checkRule),
		AllowCommands: lists.list("allow_commands", checkRule),
		Hidden:        lists.list("hidden", checkPattern),
		Reveal:        lists.list("reveal", checkPattern),
		Share:         lists.list("share", checkPattern),
	}
	choice(top.table("editor"), "edits", &c.Editor.Edits)
	c.Actions = c.readActions(top.table("actions"))
}

// unknownKey also knows the commonest slip in TOML: a top-level key that was
// added at the end of the file, where it belongs to the last table.
func unknownKey(t *table, key string) error {
	if len(t.path) > 0 && slices.Contains(t.doc.tables[0].known, key) {
		return fmt.Errorf("%s is not a key of [%s]; move it above the first table", key, strings.Join(t.path, "."))
	}
	if key == "args" && slices.Contains(t.known, "command") {
		return errors.New(`there is no key args; put the arguments in command, as in ["my-agent", "--acp"]`)
	}
	return OneOf("key", key, t.known)
}

func (c *Config) readAgent(agents *table, name string) {
	t := agents.table(name)
	a, builtIn := c.Agents[name]
	switch {
	case !validName(name):
		agents.fail(name, "a name has only letters, digits, - and _")
	case !builtIn && t.values != nil && !t.has("command") && nearest("command", t.keys()) == "": // else that key is the fault
		if near := nearest(name, c.Names()); near != "" {
			agents.fail(name, "a new agent needs a command; did you mean the preset %q?", near)
		} else {
			agents.fail(name, `a new agent needs a command, such as command = ["my-agent", "--acp"]`)
		}
	}
	if !builtIn {
		a = Agent{Name: name, Title: name, ClientFS: true}
	}
	c.readCommand(t, "command", &a.Command)
	if env := c.readEnv(t); a.Env == nil {
		a.Env = env
	} else {
		maps.Copy(a.Env, env)
	}
	a.PassEnv = append(a.PassEnv, t.list("pass_env", checkVariable)...)
	a.Writable = c.readPaths(t, "writable")
	a.Readable = c.readPaths(t, "readable")
	t.text("model", &a.Model)
	t.text("mode", &a.Mode)
	t.text("effort", &a.Effort)
	t.flag("client_fs", &a.ClientFS)
	t.flag("cumulative_usage", &a.CumulativeUsage)
	if version := int64(0); get(t, "protocol", &version, "1 or 2, without quotes") {
		if a.Protocol = int(version); version != 1 && version != 2 {
			t.fail("protocol", "must be 1 or 2")
		}
	}
	choice(t, "view", &a.View)
	c.readRemoteName(t, &a.Remote)
	a.written = asWritten(t)
	for _, server := range t.tables("mcp_servers") {
		a.MCPServers = append(a.MCPServers, c.readServer(server))
		a.writtenServers = append(a.writtenServers, asWritten(server))
	}
	c.Agents[name] = a
}

func (c *Config) readServer(t *table) MCPServer {
	var s MCPServer
	t.text("name", &s.Name)
	c.readCommand(t, "command", &s.Command)
	s.Env = c.readEnv(t)
	if t.text("url", &s.URL) {
		if u, err := url.Parse(s.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			t.fail("url", "must begin with http:// or https://")
		}
	}
	s.Headers = t.pairs("headers")
	switch {
	case s.Name == "":
		t.fail("name", "an MCP server needs one")
	case t.has("command") == t.has("url"):
		t.fail("command", "an MCP server needs either this or url")
	case t.has("url") && t.has("env"):
		t.fail("env", "goes with command; a url takes headers")
	case t.has("command") && t.has("headers"):
		t.fail("headers", "goes with url; a command takes env")
	}
	return s
}

// readCommand reads a list of words, or one string that is split as a shell would.
func (c *Config) readCommand(t *table, key string, target *[]string) {
	var argv []string
	if line, ok := t.values[key].(string); ok {
		t.text(key, &line)
		var err error
		if argv, err = splitCommand(line, c.Dirs.Home); err != nil {
			t.fail(key, `%w; give a list of words, such as ["my-agent", "--acp"]`, err)
			return
		}
	} else if argv = t.list(key, nil); argv == nil && !isEmptyList(t.values[key]) {
		return
	}
	if len(argv) == 0 || argv[0] == "" {
		t.fail(key, "is empty")
		return
	}
	if filepath.Base(argv[0]) == argv[0] && strings.Contains(argv[0], "=") {
		t.fail(key, "begins with a variable; set it in env instead")
		return
	}
	for i, word := range argv {
		argv[i] = c.Dirs.Expand(word)
	}
	if filepath.Base(argv[0]) != argv[0] {
		argv[0] = c.absolute(argv[0])
	}
	*target = argv
}

func isEmptyList(value any) bool {
	items, ok := value.([]any)
	return ok && len(items) == 0
}

func (c *Config) readEnv(t *table) map[string]string {
	env := t.pairs("env")
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if err := checkVariable(name); err != nil {
			t.fail("env", "%w", err)
		}
		if strings.Contains(env[name], "$"+name) || strings.Contains(env[name], "${"+name+"}") {
			t.fail("env", "%s refers to itself, but variables are not expanded here; write its whole value", plain(name))
		}
		env[name] = c.Dirs.Expand(env[name])
	}
	return env
}

func (c *Config) readPaths(t *table, key string) []string {
	paths := t.list(key, checkPath)
	for i, path := range paths {
		paths[i] = c.absolute(c.Dirs.Expand(path))
	}
	return paths
}

// absolute resolves path beside the configuration file. Resolved in the
// working directory, it would let a repository choose the program.
func (c *Config) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(filepath.Dir(c.Path), path)
}

func (c *Config) readAgentName(t *table, key string, target *string) {
	if t.text(key, target) {
		if err := OneOf("agent", *target, c.Names()); err != nil {
			t.fail(key, "%w", err)
		}
	}
}

func (c *Config) readActions(actions *table) []Action {
	var out []Action
	for _, name := range actions.keys() {
		t := actions.table(name)
		a := Action{Name: name, Title: name, Result: ResultEdit}
		t.text("title", &a.Title)
		t.text("prompt", &a.Prompt)
		choice(t, "result", &a.Result)
		c.readAgentName(t, "agent", &a.Agent)
		switch {
		case !validName(name):
			actions.fail(name, "a name has only letters, digits, - and _")
		case t.values != nil && strings.TrimSpace(a.Prompt) == "":
			actions.fail(name, "an action needs a prompt")
		case !validTitle(a.Title):
			t.fail("title", "must be one line of 1 to %d characters", maxTitle)
		}
		out = append(out, a)
	}
	return out
}

func checkPath(s string) error {
	if strings.TrimSpace(s) == "" {
		return errors.New("an entry is empty")
	}
	return nil
}

func checkRule(s string) error {
	_, err := sandbox.NewRules("", []string{s}, nil)
	return err
}

func checkPattern(s string) error {
	_, err := sandbox.NewPatterns(s)
	return err
}

// checkVariable does not show s, which may hold a secret's value.
func checkVariable(s string) error {
	if s == "" || strings.ContainsAny(s, "=$ \x00") {
		return errors.New("a variable's name has no $, = or space")
	}
	return nil
}
