package config

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
)

const everyKey = `
default_agent = "mine"
permissions   = "approve-reads"
view          = "direct"
contain       = "require"
idle_timeout  = "1h30m"
start_timeout = "5s"
max_agents    = 3

[agents.mine]
command     = ["my-agent", "--acp"]
env         = { MY_SETTING = "1", MY_DIR = "~/data" }
pass_env    = ["MY_API_KEY"]
writable    = ["~/.my-agent", "beside"]
readable    = ["~/.aws/config"]
model       = "fast"
mode        = "plan"
effort      = "low"
client_fs   = false
view        = "mirror"
remote      = "box"
mcp_servers = [
  { name = "db", command = ["db-mcp"], env = { DB = "test" } },
  { name = "web", url = "https://example.com/mcp", headers = { X-Key = "k" } },
]

[remotes.box]
command = ["ssh", "box"]
program = "~/bin/acp-mcp"
setup   = "npm ci"
cleanup = "forget {id}"

[sandbox]
deny_commands  = ["git push"]
allow_commands = ["go test"]
hidden         = ["secrets/**"]
share          = ["third_party/cache"]
reveal         = [".env"]

[editor]
edits = "propose"

[actions.simplify]
title  = "Simplify – gently"
prompt = """
Simplify this.
Keep its behaviour."""
result = "answer"
agent  = "codex"
`

var exported = cmpopts.IgnoreUnexported(Config{}, Agent{})

func mustParse(t *testing.T, home, source string) *Config {
	t.Helper()
	dirs := DirsIn(home)
	c, err := Parse(dirs.ConfigFile(), []byte(source), dirs)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func mustAgent(t *testing.T, c *Config, name string) Agent {
	t.Helper()
	a, err := c.Agent(name)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEveryKey(t *testing.T) {
	home := t.TempDir()
	dirs := DirsIn(home)
	want := Default(dirs)
	want.Path, want.DefaultAgent, want.MaxAgents = dirs.ConfigFile(), "mine", 3
	want.Permissions, want.View, want.Contain, want.Editor.Edits = ApproveReads, Direct, ContainRequire, EditsPropose
	want.IdleTimeout, want.StartTimeout = 90*time.Minute, 5*time.Second
	want.Sandbox = Sandbox{[]string{"git push"}, []string{"go test"}, []string{"secrets/**"}, []string{"third_party/cache"}, []string{".env"}}
	want.Actions = []Action{{
		Name: "simplify", Title: "Simplify – gently", Prompt: "Simplify this.\nKeep its behaviour.", Result: ResultAnswer, Agent: "codex",
	}}
	want.Remotes = map[string]Remote{"box": {Name: "box", Command: []string{"ssh", "box"}, Program: "~/bin/acp-mcp", Setup: "npm ci", Cleanup: []string{"forget", "{id}"}}}
	want.Agents["mine"] = Agent{
		Name: "mine", Title: "mine", Command: []string{"my-agent", "--acp"},
		Env:      map[string]string{"MY_SETTING": "1", "MY_DIR": home + "/data"},
		PassEnv:  []string{"MY_API_KEY"},
		Writable: []string{filepath.Join(home, ".my-agent"), filepath.Join(dirs.Config, "beside")},
		Readable: []string{filepath.Join(home, ".aws", "config")},
		Model:    "fast", Mode: "plan", Effort: "low", View: Mirror, Remote: "box",
		MCPServers: []MCPServer{
			{Name: "db", Command: []string{"db-mcp"}, Env: map[string]string{"DB": "test"}},
			{Name: "web", URL: "https://example.com/mcp", Headers: map[string]string{"X-Key": "k"}},
		},
	}

	crlf := strings.ReplaceAll(everyKey, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	for name, source := range map[string]string{
		"clean": everyKey, "CRLF": crlf, "BOM": "\ufeff" + everyKey, "UTF-16": utf16, "no final newline": strings.TrimSpace(everyKey),
	} {
		if diff := cmp.Diff(want, mustParse(t, home, source), exported); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestFaults(t *testing.T) {
	for source, want := range map[string]string{
		"\npermissionz = 'ask'":                      `:2: unknown key "permissionz"; did you mean "permissions"?`,
		"\ufeff# c\r\n\r\nMax-Agents = 2\r\n":        `:3: unknown key "Max-Agents"; did you mean "max_agents"?`,
		"[editor]\nzzz = 1":                          `:2: unknown key "zzz"; use one of: edits`,
		"\n[agent.x]\ncommand = 'x'":                 `:2: unknown key "agent"; did you mean "agents"?`,
		"[sandbox]\nhidden = []\nmax_agents = 2":     `:3: max_agents is not a key of [sandbox]; move it above the first table`,
		"view = 'miror'":                             `:1: view: unknown value "miror"; did you mean "mirror"?`,
		"permissions = 'yolo'":                       `use one of: ask, approve-all, approve-reads, deny-all`,
		"\n\nview = mirror":                          `:3: not valid TOML`,
		"view = direct":                              `; put text in quotes`,
		"agents.x.command = \"C:\\Users\"":           `; put a Windows path in single quotes`,
		"[agents.x]\ncomand = 'x'":                   `:2: unknown key "comand"; did you mean "command"?`,
		"[agents.qwen]\nargs = ['x']":                `:2: there is no key args; put the arguments in command`,
		"agents.qwen.env.PATH = 'b:$PATH'":           `PATH refers to itself`,
		"view = 'direct'\nview = 'mirror'":           `:2: not valid TOML`,
		"view =\u00a0'direct'":                       `:1: not valid TOML: unexpected character U+00A0`,
		"# é\nview = “direct”":                       `:2: not valid TOML: unexpected character U+201C '“'; use plain spaces and straight quotes`,
		"agents.qwen.remote = 'box'":                 `:1: remote: unknown remote "box"`,
		"[remotes.box]\nsetup = 'make'":              `a remote needs a command`,
		"remotes.b = {command='s', program='a;b'}":   `program: must be a name or a path without spaces`,
		"contain = false":                            `:1: contain: must be a string in quotes`,
		"idle_timeout = 600":                         `:1: idle_timeout: must be a positive duration`,
		"start_timeout = '0s'":                       `:1: start_timeout: must be a positive duration`,
		"max_agents = 0":                             `:1: max_agents: must be a whole number`,
		"default_agent = 'claud'":                    `:1: default_agent: unknown agent "claud"; did you mean "claude"?`,
		"agents = 3":                                 `:1: agents: must be a table`,
		"\n[agents.codx]\nmodel = 'x'":               `:2: codx: a new agent needs a command; did you mean the preset "codex"?`,
		"\n[agents.something]":                       `:2: something: a new agent needs a command`,
		"[agents.'a b']\ncommand = 'x'":              `:1: "a b": a name has only`,
		"[agents.x]\ncommand = []":                   `:2: command: is empty`,
		"[agents.x]\ncommand = ' '":                  `:2: command: is empty`,
		"[agents.x]\ncommand = ['a', 1]":             `:2: command: must be a list of strings`,
		"[agents.qwen]\nclient_fs = 'no'":            `:2: client_fs: must be true or false`,
		"[agents.qwen.env]\nA = 'a'\nB = 1":          `:3: B: must be a string`,
		"[agents.qwen]\npass_env = ['$KEY']":         `:2: pass_env: a variable's name has no $`,
		"sandbox.hidden = 'a'":                       `:1: hidden: must be a list of strings`,
		"[sandbox]\nhidden = ['a[']":                 `:2: hidden: pattern "a[" is not a glob`,
		"[sandbox]\nhidden = ['~/.ssh']":             `:2: hidden: pattern "~/.ssh" is not a glob within the workspace`,
		"[sandbox]\nshare = ['../x']":                `:2: share: pattern "../x"`,
		"[sandbox]\ndeny_commands = ['a | b']":       `:2: deny_commands: `,
		"\n[actions.a]\ntitle = 'A'":                 `:2: a: an action needs a prompt`,
		"[actions.a]\nprompt = 'p'\ntitle = \"\\n\"": `:3: title: must be one line`,

		"[agents.qwen]\nmcp_servers = [\n{ name = 'a', command = 'a' },\n{ name = 'b', ulr = 'x' },\n]":      `:4: unknown key "ulr"; did you mean "url"?`,
		"[[agents.qwen.mcp_servers]]\nname = 'a'\ncommand = 'a'\n[[agents.qwen.mcp_servers]]\nname = 'b'":    `:4: command: an MCP server needs either this or url`,
		"[[agents.qwen.mcp_servers]]\nname = 'a'\ncommand = 'a'\n[[agents.qwen.mcp_servers]]\n\nurl = 'a:b'": `:6: url: must begin with http`,
	} {
		_, err := Parse("config.toml", []byte(source), DirsIn("/home/u"))
		if !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s", source, err, want)
		}
	}
}

func TestFaultsComeTogetherInTheOrderOfTheFile(t *testing.T) {
	_, err := Parse("c.toml", []byte("zzz = 1\nview = 1\npermissions = 2"), DirsIn("/home/u"))
	lines := strings.Split(err.Error(), "\n")
	if len(lines) != 3 || !strings.Contains(lines[0], "c.toml:1:") || !strings.HasPrefix(lines[2], "c.toml:3: permissions") {
		t.Errorf("got:\n%v", err)
	}
}

func TestCommandAsOneString(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has other quoting")
	}
	t.Setenv("TOOLS", "/opt/tools")
	for line, want := range map[string][]string{
		`agent --acp`:                   {"agent", "--acp"},
		`"/My Apps/agent" -p 'a  b' *`:  {"/My Apps/agent", "-p", "a  b", "*"},
		`~/bin/agent --home $HOME`:      {"/home/u/bin/agent", "--home", "/home/u"},
		`$TOOLS/agent`:                  {"/opt/tools/agent"},
		`./agent ./as-it-is`:            {"/home/u/.config/acp-bridge/agent", "./as-it-is"},
		`agent | tee log`:               nil,
		`agent "unclosed`:               nil,
		`agent $(date)`:                 nil,
		`agent <(date)`:                 nil,
		`agent $ACP_BRIDGE_NEVER_SET/x`: nil,
		`DEBUG=1 agent`:                 nil,
	} {
		dirs := DirsIn("/home/u")
		c, err := Parse(dirs.ConfigFile(), []byte("[agents.x]\ncommand = '''"+line+" '''"), dirs)
		if want == nil {
			if err == nil || !strings.Contains(err.Error(), ":2: command: ") {
				t.Errorf("%s: got %v, want a fault in line 2", line, err)
			}
		} else if err != nil || !cmp.Equal(c.Agents["x"].Command, want) {
			t.Errorf("%s: got %v, %v; want %q", line, c, err, want)
		}
	}
}

func TestLoad(t *testing.T) {
	dirs := DirsIn(t.TempDir())
	if c := Load("", dirs); c.Err() != nil || c.MaxAgents != 8 || c.Permissions != Ask || c.Path != "" {
		t.Errorf("with no file: %+v", c)
	}
	write(t, dirs.ConfigFile(), "max_agents = 1")
	write(t, filepath.Join(dirs.Home, "flag.toml"), "max_agents = 3")
	got := []int{Load("", dirs).MaxAgents, Load("~/flag.toml", dirs).MaxAgents}
	if !cmp.Equal(got, []int{1, 3}) {
		t.Errorf("the default file and the named one gave %v", got)
	}
}

func TestBadFileRefusesEveryAgent(t *testing.T) {
	dirs := DirsIn(t.TempDir())
	for path, want := range map[string]string{
		filepath.Join(dirs.Home, "missing.toml"): "does not exist",
		dirs.Home:                                "not a regular file",
		write(t, filepath.Join(dirs.Home, "huge.toml"), strings.Repeat("#\n", 40_000)): "larger than 64 KiB",
		write(t, filepath.Join(dirs.Home, "slip.toml"), "permission = 'deny-all'"):     "did you mean",
	} {
		c := Load(path, dirs)
		_, agentErr := c.Agent(Demo)
		_, workspaceErr := c.ForWorkspace(dirs.Home)
		for _, err := range []error{c.Err(), agentErr, workspaceErr} {
			if !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q", path, err, want)
			}
		}
	}
}

func TestUserDirs(t *testing.T) {
	home, state := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("XDG_STATE_HOME", state)
	t.Setenv("XDG_CACHE_HOME", "relative")
	t.Setenv("XDG_CONFIG_HOME", "")
	want := DirsIn(home)
	want.State = filepath.Join(state, "acp-bridge")
	if got, err := UserDirs(os.Getenv); err != nil || got != want {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

// FuzzParse holds that any file gives a configuration or a fault with a line.
func FuzzParse(f *testing.F) {
	f.Add(everyKey)
	f.Add("[[agents.a.mcp_servers]]\n[agents.a.mcp_servers.env]\nx.y = [{ z = 1 }]\n[agents.b]\ncommand = 'a ${b:-c} {1..3}'")
	f.Fuzz(func(t *testing.T, source string) {
		c, err := Parse("f.toml", []byte(source), DirsIn("/home/u"))
		if err != nil {
			if !strings.Contains(err.Error(), "f.toml:") {
				t.Errorf("no place in %v", err)
			}
			return
		}
		for name, a := range c.Agents {
			if len(a.Command) == 0 || a.Command[0] == "" {
				t.Errorf("agent %s has no command", name)
			}
		}
	})
}
