package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// Errors in choosing and finding an agent. They are wrapped in messages that give the cure.
var (
	ErrUnknownAgent = errors.New("unknown agent")
	ErrNoAgent      = errors.New("no agent is installed")
	ErrNotInstalled = errors.New("is not installed")
)

// Agent is a preset, the user's own agent, or one merged over the other.
type Agent struct {
	Name       string
	Title      string
	Command    []string          // as configured: see [Agent.Locate]
	Env        map[string]string // variables to set
	PassEnv    []string          // variables to let through the secret filter
	Writable   []string          // absolute paths, which may not exist, for containment
	Readable   []string
	Model      string
	Mode       string
	Effort     string
	ClientFS   bool // advertise fs/* and terminal/*
	QuoteFiles bool // it ignores the text of embedded files
	Protocol   int  // the version of ACP to ask for; zero is 1
	View       View
	MCPServers []MCPServer
	Remote     string // names one of [Config.Remotes]; empty for this machine

	Files    map[string]string // to write before it starts, by absolute path
	KeyLogin KeyLogin          // to use when it needs a login; zero if it has none
	Keyring  KeyringEntry      // to pass to it when it is contained; zero if it has none

	SessionMeta map[string]any // its own settings for a conversation
	Missed      []string       // what it has for the project, and does not find in a copy

	OwnSandbox      bool // it runs its commands under bubblewrap
	BoundToDir      bool // a conversation cannot go on in another directory
	CumulativeUsage bool // it sums tokens over the session, not the turn

	AskingMode    string            // the mode in which it asks: see [Agent.ModeToAsk]
	AskingOptions map[string]string // other settings of its own, and the values with which it asks
	SilentModes   []string          // modes in which it acts without asking: see [Agent.NeverAsks]
	CannotAsk     string            // a sentence for the user, if no mode makes it ask
	Install       string            // the command that installs it
	Login         string            // its own login command
	Preset        bool
	Tested        bool

	rank          int      // its place among the presets
	state         []string // where it keeps its state, with ~ and variables
	dirs          Dirs
	askingModes   []string // besides AskingMode
	readOnlyModes []string // besides the common ones
	profilePrefix string   // starts the modes that stand for the user's own settings

	written        PortableAgent   // the user's table
	writtenServers []PortableAgent // the command and env of each of MCPServers
}

// MCPServer is a server for an agent to use. It has either a Command or a URL.
type MCPServer struct {
	Name    string
	Command []string
	Env     map[string]string
	URL     string
	Headers map[string]string
}

// A KeyLogin is a login method that takes a key from the environment.
type KeyLogin struct {
	Method    string
	Variables []string
}

// A KeyringEntry is where an agent keeps, in the desktop's keyring, a key that it also takes
// from a variable.
type KeyringEntry struct {
	Variable   string
	Attributes map[string]string
	Path       []string // to the key, in the entry's JSON
}

// getenv returns a variable as the agent will see it.
func (a Agent) getenv(name string) string {
	if value, ok := a.Env[name]; ok {
		return value
	}
	return os.Getenv(name)
}

// Agent returns the agent of that name, installed or not. The empty name means
// default_agent, else the first of [Config.Installed].
func (c *Config) Agent(name string) (Agent, error) {
	if c.err != nil {
		return Agent{}, c.err
	}
	if name = cmp.Or(name, c.DefaultAgent); name == "" {
		for first := range c.installed {
			return c.Agent(first)
		}
		return Agent{}, c.noAgent()
	}
	a, ok := c.Agents[name]
	if !ok {
		return Agent{}, fmt.Errorf("%w %q; %s", ErrUnknownAgent, name, advise(name, c.Names()))
	}
	a.dirs = c.Dirs
	a.View = cmp.Or(a.View, c.View)
	a.Writable = slices.Clone(a.Writable)
	for _, pattern := range a.state {
		if path, ok := c.Dirs.expandKnown(pattern, a.getenv); ok && !slices.Contains(a.Writable, path) {
			a.Writable = append(a.Writable, path)
		}
	}
	switch name { // These depend on the user's own settings for the agent.
	case "codex":
		adaptCodex(&a)
	case "opencode":
		adaptOpencode(&a)
	}
	return a, nil
}

func (c *Config) noAgent() error {
	var cure, own strings.Builder
	for _, name := range c.Names() {
		switch a, _ := c.Agent(name); {
		case a.Tested:
			fmt.Fprintf(&cure, "  %-9s %s\n", name, a.Install)
		case !a.Preset:
			_, _, err := a.Locate()
			fmt.Fprintf(&own, ".\nYour own agent %v", err)
		}
	}
	return fmt.Errorf("%w. Install one:\n%sOr name the built-in agent %q, which checks a set-up without an account%s",
		ErrNoAgent, cure.String(), Demo, own.String())
}

// Names lists every agent: the leading presets, the user's own, the other
// presets, then the demo.
func (c *Config) Names() []string {
	group := func(a Agent) int {
		return slices.Index([]bool{a.Tested && a.rank < leadingPresets, a.Name != Demo && !a.Preset, a.Name != Demo, true}, true)
	}
	names := make([]string, 0, len(c.Agents))
	for name := range c.Agents {
		names = append(names, name)
	}
	slices.SortFunc(names, func(x, y string) int {
		a, b := c.Agents[x], c.Agents[y]
		return cmp.Or(cmp.Compare(group(a), group(b)), cmp.Compare(a.rank, b.rank), cmp.Compare(x, y))
	})
	return names
}

// Installed lists the agents that are remote or whose program is found, in the order of
// [Config.Names] and without the demo. It looks at the disk each time.
func (c *Config) Installed() []string { return slices.Collect(c.installed) }

func (c *Config) installed(yield func(string) bool) {
	usual := usualDirs(c.Dirs)
	for _, name := range c.Names() {
		a := c.Agents[name]
		if name == Demo || len(a.Command) == 0 {
			continue
		}
		if (a.Remote != "" || find(a.Command[0], a.pathDirs(), usual) != "") && !yield(name) {
			return
		}
	}
}
