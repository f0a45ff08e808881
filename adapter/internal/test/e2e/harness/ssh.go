//go:build e2e

package harness

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// SSHOptions describe a machine that is reached through ssh.
type SSHOptions struct {
	Env       []string      // of its commands
	Hide      []string      // directories that it does not have
	Mounts    []string      // more of bubblewrap's options
	Config    []string      // more of sshd's, each as Name=value
	RoundTrip time.Duration // that the network adds
}

// An SSH is a real sshd on loopback, with keys of its own.
type SSH struct {
	*Relay
	Command []string // runs what is appended to it there
}

// StartSSH runs a server until the test ends.
func StartSSH(tb testing.TB, o SSHOptions) *SSH {
	tb.Helper()
	must := func(err error) {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
	}
	must(checkIsolation())
	dir := tb.TempDir()
	for _, key := range []string{"host", "user"} {
		must(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(dir, key)).Run())
	}
	relay := startRelay(tb, o.RoundTrip)

	args := []string{"--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "--die-with-parent", "--tmpfs", "/run", "--dir", "/run/sshd"}
	for _, hidden := range o.Hide {
		args = append(args, "--tmpfs", hidden)
	}
	args = slices.Concat(args, o.Mounts, []string{"/usr/sbin/sshd", "-D", "-e", "-f", "/dev/null", "-h", dir + "/host"})
	var env []string
	for _, variable := range o.Env {
		env = append(env, strconv.Quote(variable))
	}
	for _, option := range append(slices.Clone(o.Config), // The first value counts.
		"ListenAddress="+relay.target, "AuthorizedKeysFile="+dir+"/user.pub", "StrictModes=no", "UsePAM=no", "PidFile=none",
		"PasswordAuthentication=no", "KbdInteractiveAuthentication=no", "MaxStartups=100", "SetEnv="+strings.Join(env, " "),
	) {
		args = append(args, "-o", option)
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	must(err)
	defer log.Close()
	server := exec.Command(filepath.Join(Peers(), "bin", "bwrap"), args...)
	server.Dir, server.Stderr = "/", log
	must(server.Start())
	tb.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	var said []byte
	if !poll(Patience, func() bool { said, _ = os.ReadFile(log.Name()); return len(said) > 0 }) || !strings.Contains(string(said), "listening") {
		tb.Fatalf("sshd did not start; .ci/peers machines installs it:\n%s", said)
	}

	hostKey, err := os.ReadFile(dir + "/host.pub")
	must(err)
	me, err := user.Current()
	must(err)
	must(os.WriteFile(dir+"/known", append([]byte("far "), hostKey...), 0o600))
	must(os.WriteFile(dir+"/config", fmt.Appendf(nil,
		"Host far\nHostName 127.0.0.1\nPort %d\nUser %s\nHostKeyAlias far\nIdentityFile %[3]s/user\nIdentitiesOnly yes\nUserKnownHostsFile %[3]s/known\n",
		relay.listener.Addr().(*net.TCPAddr).Port, me.Username, dir), 0o600))
	return &SSH{relay, []string{"ssh", "-F", dir + "/config", "far"}}
}

// SSHTo makes far the machine behind an sshd. It has nothing of w's disk.
func (w *World) SSHTo(far *World, o SSHOptions) *SSH {
	w.t.Helper()
	o.Env, o.Hide = append(far.Env(), o.Env...), append(o.Hide, w.root)
	return StartSSH(w.t, o)
}

// Table returns the agent's table for the configuration, if it is no preset.
func (a Agent) Table() string { return a.config }

// RemoteTable returns the configuration of a remote. More keys can follow it.
func RemoteTable(name string, command []string) string {
	words := make([]string, len(command))
	for i, word := range command {
		words[i] = strconv.Quote(word)
	}
	return fmt.Sprintf("[remotes.%s]\ncommand = [%s]\n", name, strings.Join(words, ", "))
}
