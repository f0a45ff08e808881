//go:build linux || darwin

package sandbox

import (
	"context"
	"errors"
	"os"
	"testing"
)

func newTerminals(t *testing.T, c Command) *Terminals {
	terminals := NewTerminals(TerminalOptions{Dir: c.Dir, Env: c.Env, Container: c.Container})
	t.Cleanup(terminals.Close)
	return terminals
}

func runInTerminal(t *testing.T, terminals *Terminals, c TerminalCommand) TerminalOutput {
	t.Helper()
	id, err := terminals.Create(c)
	check(t, err)
	exit, err := terminals.Wait(t.Context(), id)
	check(t, err)
	out, err := terminals.Output(id)
	check(t, err)
	if out.Exit == nil || *out.Exit != exit {
		t.Fatalf("Wait says %v and Output %v", exit, out.Exit)
	}
	check(t, terminals.Release(id))
	return out
}

func TestTerminalOutput(t *testing.T) {
	bothWays(t, func(t *testing.T, contain func(*Command)) {
		c := script(t, "")
		contain(&c)
		writeFiles(t, c.Dir, map[string]string{"sub/tool": "#!/bin/sh\necho \"$PWD\""})
		terminals := newTerminals(t, c)
		for _, test := range []struct {
			command   TerminalCommand
			text      string
			truncated bool
			code      int
		}{
			{command: TerminalCommand{Command: "echo 1; echo 2 >&2; echo $A | cat; exit 7", Env: []string{"A=3"}}, text: "1\n2\n3\n", code: 7},
			{command: TerminalCommand{Command: "echo", Args: []string{"$A; b"}}, text: "$A; b\n"},
			{command: TerminalCommand{Command: "./tool", Args: []string{""}, Dir: "sub"}, text: c.Dir + "/sub\n"},
			{command: TerminalCommand{Command: "cat"}},
			{command: TerminalCommand{Command: "yes | head -c 3000000; printf 世界", OutputLimit: 5}, text: "界", truncated: true},
		} {
			if out := runInTerminal(t, terminals, test.command); out.Text != test.text || out.Truncated != test.truncated || out.Exit.Code != test.code {
				t.Errorf("%s: %q, truncated %v, %v", test.command.Command, out.Text, out.Truncated, out.Exit)
			}
		}
	})
}

func TestTerminalRefusals(t *testing.T) {
	c := script(t, "")
	check(t, os.Symlink("..", c.Dir+"/up"))
	terminals := newTerminals(t, c)
	for _, dir := range []string{"..", "/", "up"} {
		if _, err := terminals.Create(TerminalCommand{Command: "true", Dir: dir}); !errors.Is(err, ErrOutside) {
			t.Errorf("in %s: %v", dir, err)
		}
	}

	id, err := terminals.Create(TerminalCommand{Command: "sleep 60"})
	check(t, err)
	if err := newTerminals(t, c).Kill(id); !errors.Is(err, ErrNoTerminal) {
		t.Errorf("another session's terminal: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := terminals.Wait(ctx, id); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled wait: %v", err)
	}
	terminals.Close()
	if _, err := terminals.Create(TerminalCommand{Command: "true"}); !errors.Is(err, errTerminalsClosed) {
		t.Errorf("after Close: %v", err)
	}
}

func TestEndingATerminalEndsItsTree(t *testing.T) {
	for name, test := range map[string]struct {
		end   func(*Terminals, string) error
		after error
	}{
		"Kill":    {(*Terminals).Kill, nil},
		"KillAll": {func(set *Terminals, _ string) error { set.KillAll(); return nil }, nil},
		"Release": {(*Terminals).Release, ErrNoTerminal},
		"Close":   {func(set *Terminals, _ string) error { set.Close(); return nil }, ErrNoTerminal},
	} {
		c, w := stubbornTree(t, "sleep 60")
		terminals := newTerminals(t, c)
		id, err := terminals.Create(TerminalCommand{Command: "echo begun; " + c.Args[2]})
		check(t, err)
		w.awaitReady(t)
		eventually(t, "there is output while it runs", func() bool {
			out, _ := terminals.Output(id)
			return out == TerminalOutput{Text: "begun\n"}
		})
		check(t, test.end(terminals, id))
		if !w.gone() {
			t.Errorf("a process survived %s", name)
		}
		if out, err := terminals.Output(id); !errors.Is(err, test.after) || err == nil && out.Exit.Signal != "SIGKILL" {
			t.Errorf("after %s: %+v, %v", name, out, err)
		}
	}
}
