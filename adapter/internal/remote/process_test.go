//go:build unix

package remote

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/test/testkit"
	"acpbridge/sandbox"
)

func (p *pair) start(script string) (*Process, *bufio.Reader) {
	p.t.Helper()
	p.push()
	proc, err := p.link.Start(p.t.Context(), Launch{Dir: p.far})
	check(p.t, err)
	p.t.Cleanup(func() { proc.Kill() })
	_, err = io.WriteString(proc.Stdin, script+"\n")
	check(p.t, err)
	return proc, bufio.NewReader(proc.Stdout)
}

func TestAProcessRunsInTheFarMirror(t *testing.T) {
	p := newPair(t)
	p.opts.Agent.Env = map[string]string{"GIVEN": "a 'value'; $x", "PLACE": "~/x"}
	p.relink()
	proc, stdout := p.start(`echo "$PWD $GIVEN $PLACE"; echo trouble >&2; read line; exit 3`)
	line, _ := stdout.ReadString('\n')
	p.expect(line, p.far+" a 'value'; $x "+p.farHome+"/x\n")

	terminals := proc.Terminals()
	id, err := terminals.Create(sandbox.TerminalCommand{Command: "pwd; exit 2"})
	check(t, err)
	exit, err := terminals.Wait(t.Context(), id)
	check(t, err)
	out, err := terminals.Output(id)
	check(t, errors.Join(err, terminals.Release(id)))
	p.expect(out.Text+exit.String(), p.far+"\nexit status 2")
	if _, err := terminals.Output(id); !errors.Is(err, sandbox.ErrNoTerminal) {
		t.Errorf("a released terminal gave %v", err)
	}

	proc.Stdin.Close()
	p.expect(proc.Wait().String()+", "+proc.Stderr(), "exit status 3, trouble\n")
	check(t, proc.Lost())
}

func TestACutConnectionEndsTheFarTree(t *testing.T) {
	p := newPair(t)
	proc, stdout := p.start(`sleep 600 & echo $!; wait`)
	var pid int
	_, err := fmt.Fscan(stdout, &pid)
	check(t, err)
	proc.conn.command.Stdin.Close()
	if proc.Wait(); !errors.Is(proc.Lost(), ErrUnreachable) {
		t.Errorf("the process ended with %v", proc.Lost())
	}
	testkit.Eventually(t, "the far command has ended", func() bool { return syscall.Kill(pid, 0) != nil })
}

func TestALoginGetsATerminalIfTheUserHasOne(t *testing.T) {
	p := newPair(t)
	keyboard, terminal, err := pty.Open()
	check(t, err)
	defer terminal.Close()
	defer keyboard.Close()
	_, err = keyboard.WriteString("code\n")
	check(t, err)
	script := []string{"-c", `read key; test -t 0 && key="typed $key"; echo "$key $HOW" > ~/login; echo welcome; test "$key" = "typed code"`}
	var shown strings.Builder
	check(t, p.link.Login(t.Context(), script, []string{"HOW=so"}, Console{Stdin: terminal, Stdout: &shown}))
	p.expect(p.sh(p.farHome, "", "cat login"), "typed code so")
	if !strings.Contains(shown.String(), "welcome") {
		t.Errorf("the user saw %q", &shown)
	}
	p.expectError(p.link.Login(t.Context(), script, nil, Console{Stdin: strings.NewReader("piped\n")}), "exit status 1")
	p.expect(p.sh(p.farHome, "", "cat login"), "piped")
}

func TestALoginLeavesNothingRunning(t *testing.T) {
	p := newPair(t)
	var shown strings.Builder
	check(t, p.link.Login(t.Context(), []string{"-c", "sleep 600 & echo $!"}, nil, Console{Stdout: &shown}))
	var pid int
	_, err := fmt.Sscan(shown.String(), &pid)
	check(t, err)
	testkit.Eventually(t, "its child has ended", func() bool { return syscall.Kill(pid, 0) != nil })
}

func TestAMissingAgentIsTheFarMachinesFault(t *testing.T) {
	p := newPair(t)
	p.opts.Agent.Command = []string{"no-such-agent"}
	p.relink()
	_, err := p.link.Start(t.Context(), Launch{})
	if p.expectError(err, "on box: shell is not installed"); !errors.Is(err, config.ErrNotInstalled) {
		t.Errorf("%v has lost its kind", err)
	}
}

func TestACommandThatGivesNoFarEnd(t *testing.T) {
	for script, want := range map[string]string{
		`printf 'Welcome\n\033[1mlast login'; exec "$@"`:                    "",
		`printf "me@box's password: " >&2; sleep 600`:                       "asks for a password",
		`printf "Password:"; sleep 600`:                                     "asks for a password",
		`echo 'me@box: Permission denied (publickey,password).' >&2; false`: "asks for a password",
		`echo 'Host key verification failed.' >&2; exit 255`:                "does not know its host key",
		`no-such-program`: "is not installed there",
		`echo 'acp-mcp: unknown command "far-end"' >&2; exit 2`:      "an older version",
		`echo 'acp-bridge far end 99 plan9/arm 7.0'; cat >/dev/null`: "version 7.0, which speaks protocol 99",
		`echo 'acp-mcp: cannot find the home directory' >&2; false`:  "set HOME",
		`cat`:                                 "only echoes",
		`echo 'no route to host' >&2; exit 9`: "(exit status 9) before the far program answered",
	} {
		t.Run(want, func(t *testing.T) {
			p := newPair(t)
			file := filepath.Join(p.farHome, "command")
			check(t, os.WriteFile(file, []byte(script), 0o644))
			p.opts.Remote.Command = append(p.opts.Remote.Command, "sh", file)
			p.relink()
			found, err := p.link.Inspect(t.Context())
			if want == "" {
				check(t, err)
				p.expect(found.Version, "test")
			} else if p.expectError(err, want); !errors.Is(err, ErrUnreachable) {
				t.Errorf("%v has lost its kind", err)
			}
		})
	}
}

func TestCleanupFollowsEachConnection(t *testing.T) {
	p := newPair(t)
	p.opts.Remote.Command = append(p.opts.Remote.Command, "sh", "-c", `touch pod-{id}; exec "$@"`, "sh")
	p.opts.Remote.Cleanup = []string{"rm", "pod-{id}"}
	pods := func() string { return p.sh(p.opts.Home, "", "ls | grep -c pod- || true") }
	p.relink()
	p.push()
	p.expect(pods(), "1")

	p.opts.Remote.Program = "no-such-program"
	p.relink()
	p.expect(pods(), "0")
	_, err := p.link.Inspect(t.Context())
	p.expectError(err, "is not installed there")
	p.expect(pods(), "0")
}
