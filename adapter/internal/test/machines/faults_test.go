//go:build e2e && linux

package machines

import (
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
)

// A scripted is a user whose agent, on a machine behind sshd, takes its prompt for its script.
type scripted struct {
	*harness.World
	far *harness.World
	ssh *harness.SSH
}

func newScripted(t *testing.T, options func(far *harness.World) harness.SSHOptions) *scripted {
	s := &scripted{World: harness.New(t), far: harness.New(t)}
	s.far.Write("~/script", "auth key --login\nobey\non login\nsh echo done > $HOME/logged-in\n")
	var o harness.SSHOptions
	if options != nil {
		o = options(s.far)
	}
	s.ssh = s.SSHTo(s.far, o)
	s.configure("", `remote = "far"`, "")
	s.Write("a.txt", "old\n")
	return s
}

func (s *scripted) configure(top, agent, remote string) {
	s.Configure("default_agent = 'bot'\npermissions = 'approve-all'\n" + top + "\n[agents.bot]\ncommand = ['agent', '~/script']\n" + agent + "\n" +
		harness.RemoteTable("far", s.ssh.Command) + remote)
}

// cli returns all that a command prints, whatever its exit status.
func (s *scripted) cli(args ...string) string {
	out, _ := s.Command("acp-mcp", args...).CombinedOutput()
	return string(out)
}

// farIsIdle ignores sshd's own processes.
func (s *scripted) farIsIdle() bool {
	return !slices.ContainsFunc(s.far.Processes(), func(p harness.Process) bool { return !strings.Contains(p.String(), "sshd") })
}

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return string(data)
}

func TestCommands(t *testing.T) {
	t.Parallel()
	s := newScripted(t, func(far *harness.World) harness.SSHOptions {
		far.Write("~/.bashrc", "printf 'Welcome to far\\nYour password: expires soon. '; echo a warning >&2\n")
		far.Setenv("FAR_TOKEN", "far-login")
		return harness.SSHOptions{}
	})
	s.Setenv("NAMED_TOKEN", "named value")
	s.Setenv("UNNAMED", "unnamed value")
	s.far.Write("~/script", "protocol 2\n"+s.far.Read("~/script"))
	s.far.Run("install", "-D", harness.Built("acp-mcp"), s.far.Path("~/.local/bin/acp-mcp"))
	s.ssh.Command = slices.Insert(s.ssh.Command, 1, "-o", "ControlMaster=no")
	s.configure("", "protocol = 2\npass_env = ['NAMED_TOKEN', 'FAR_TOKEN']\nenv = { SET = \"it's $(set)\" }", "program = '~/.local/bin/acp-mcp'")
	out := s.Run("acp-mcp", "run", "--remote", "far", "--json", "put b.txt new\nsay ${env.NAMED_TOKEN}|${env.SET}|${env.FAR_TOKEN}|${env.UNNAMED}|$cwd")
	var r harness.Result
	check(t, json.Unmarshal([]byte(out), &r))
	wantEqual(t, "the answer", r.Answer, "named value|it's $(set)|far-login||"+s.Dir)
	wantEqual(t, "the result", remoteOf(t, []byte(out))+" "+r.View+" "+changes(r), "far contained b.txt:applied")
	wantText(t, s.Run("ssh", append(s.ssh.Command[1:], "test -e "+s.Dir+" || echo no disk is shared")...), "no disk is shared")
	wantText(t, s.cli("run", "--session", r.Session, "cat b.txt\nsay $result"), "new", "on far")
	wantText(t, s.cli("run", "--remote", "fra", "say no"), `unknown remote "fra"`, `"far"`)
	wantText(t, s.cli("run", "--remote", "far", "--view", "direct", "say no"), "direct view")

	s.configure("", "remote = 'far'\npass_env = ['NAMED_TOKEN']\nmcp_servers = [{ name = 'db', command = ['~/db'] }]", "")
	c := newChat(t, s.World)
	running := c.start("sh " + longCommand("4100"))
	awaitCommand(s.World, "4100")
	for _, p := range harness.AllProcesses() {
		if strings.Contains(strings.Join(p.Args, " "), "named value") {
			t.Errorf("a variable is on the command line of %v", p)
		}
	}
	wantText(t, s.Read(s.LastTrace()), s.far.Path("~/db"))
	c.call("agent_cancel", harness.Args{})
	c.want("cancelled", running)
	c.call("agent_cancel", harness.Args{"close": true})

	wantText(t, s.cli("agents"), "starts", "far:")
	wantText(t, s.cli("agents", "bot"), "far:"+harness.Built("agent"))
	wantText(t, s.cli("login", "bot"), "Logged in to bot")
	wantEqual(t, "where the login is", [2]bool{s.Exists("~/logged-in"), s.far.Exists("~/logged-in")}, [2]bool{false, true})
	wantText(t, s.Run("acp-mcp", "doctor"), "remote far", "git 2.", "opened a session")

	s.far.Run("sh", "-c", "rm -r ~/.cache; touch ~/.cache")
	wantText(t, s.cli("doctor"), "no place for mirrors", "set XDG_CACHE_HOME there")
	s.configure("", `remote = "far"`, `program = "acp-mcp-missing"`)
	wantText(t, s.cli("doctor"), "acp-mcp-missing is not installed there", "set program under [remotes.far]")
}

func TestAPasswordIsNeverWaitedFor(t *testing.T) {
	t.Parallel()
	s := newScripted(t, func(*harness.World) harness.SSHOptions {
		return harness.SSHOptions{Config: []string{"PubkeyAuthentication=no", "PasswordAuthentication=yes"}}
	})
	s.Write("~/askpass", "#!/bin/sh\ntouch ~/asked\n")
	s.Run("chmod", "+x", s.Path("~/askpass"))
	s.Setenv("SSH_ASKPASS", s.Path("~/askpass"))
	s.Setenv("DISPLAY", ":99")
	wantText(t, s.cli("run", "say hello"), "asks for a password", "set up a key")
	wantEqual(t, "whether a dialog opened", s.Exists("~/asked"), false)
}

func TestAFullFarDisk(t *testing.T) {
	t.Parallel()
	s := newScripted(t, func(far *harness.World) harness.SSHOptions {
		return harness.SSHOptions{Mounts: []string{"--size", "2000000", "--tmpfs", far.Path("~/.cache")}}
	})
	c := newChat(t, s.World)
	c.prompt("done", "say first")
	s.Write("a.txt", "changed\n")
	s.Write("large", noise(12<<20))
	wantText(t, c.prompt("failed", "put a.txt never").Error, "the disk on far is full")
	s.Run("rm", "large")
	wantEqual(t, "the next turn's answer", c.prompt("done", "cat a.txt\nsay $result").Answer, "changed\n")

	// The agent fills the disk itself, and its work still comes back.
	r := c.prompt("done", "put a.txt kept\nsh head -c 3000000 /dev/zero > zeros")
	wantEqual(t, "the changes", changes(r), "a.txt:applied zeros:applied")
}

func TestCuts(t *testing.T) {
	t.Parallel()
	s := newScripted(t, nil)
	s.Write("large", noise(4<<20))
	c := newChat(t, s.World)

	s.ssh.DownAfter(1<<20, 0)
	wantText(t, c.prompt("failed", "put a.txt never").Error, "cannot send the project to far", "the connection to far was lost")
	s.ssh.SetDown(false)
	wantEqual(t, "the answer after a cut sync", c.prompt("done", "sh wc -c < large\nsay $result").Answer, "4194304\n")

	running := c.start("put a.txt turn\nsh " + longCommand("4200"))
	awaitCommand(s.World, "4200")
	s.ssh.SetDown(true)
	r := c.want("failed", running)
	wantText(t, r.Error, "the connection to far was lost", "next contact")
	harness.Within30s(t, "the far end has ended", s.farIsIdle)
	wantText(t, c.call("agent_changes", harness.Args{}).Text, "still on far")
	s.ssh.SetDown(false)
	wantEqual(t, "the changes after a cut turn", changes(c.call("agent_changes", harness.Args{})), "a.txt:held")
	wantEqual(t, "the file", s.Read("a.txt"), "old\n")
	c.call("agent_changes", harness.Args{"action": "apply"})

	c.prompt("done", "say warm")
	s.ssh.DownAfter(0, 1<<20)
	r = c.prompt("failed", "put a.txt collect\nsh head -c 4000000 /dev/urandom > large")
	wantText(t, r.Error, "the connection to far was lost", "next contact")
	wantEqual(t, "the file after a cut collect", s.Read("a.txt"), "turn")
	s.ssh.SetDown(false)
	wantEqual(t, "the changes after a cut collect", changes(c.prompt("done", "say again")), "a.txt:held large:held")
}

// A pod may take longer to come than a turn's result waits for it.
func TestASlowRemoteStillGivesBackItsWork(t *testing.T) {
	t.Parallel()
	s := newScripted(t, nil)
	s.ssh.Command = append(s.ssh.Command, "test ! -e ~/slow || sleep 21;")
	s.configure("", `remote = "far"`, "")
	c := newChat(t, s.World)
	running := c.start("put a.txt work\nsh " + longCommand("4250"))
	awaitCommand(s.World, "4250")
	s.ssh.SetDown(true)
	c.want("failed", running)
	s.far.Write("~/slow", "")
	s.ssh.SetDown(false)
	wantEqual(t, "the changes", changes(c.prompt("done", "say again")), "a.txt:held")
}

func TestASilentConnection(t *testing.T) {
	t.Parallel()
	s := newScripted(t, nil)
	idle := newScripted(t, nil)
	other := newChat(t, idle.World)
	pid := other.prompt("done", "say $run").Answer

	c := newChat(t, s.World)
	running := c.start("put a.txt work\nspawn " + longCommand("4300") + "\nhang")
	awaitCommand(s.World, "4300")
	s.ssh.Silence()
	harness.Within30s(t, "the far end has ended", func() bool { return !isRunning("4300") && s.farIsIdle() })
	r := c.want("failed", running)
	wantText(t, r.Error, "the connection to far was lost: it went silent")
	wantEqual(t, "the changes", changes(r), "a.txt:held")
	wantEqual(t, "the process behind an idle connection", other.prompt("done", "say $run").Answer, pid)
}

func TestTooMuchIsRefused(t *testing.T) {
	t.Parallel()
	s := newScripted(t, nil)
	c := newChat(t, s.World)
	r := c.prompt("done", "put a.txt new\nsh truncate -s 65M huge")
	wantText(t, r.Text, "over 64 MiB", "huge")
	wantEqual(t, "whether the large file came", s.Exists("huge"), false)
}
