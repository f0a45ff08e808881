//go:build !windows

package main

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"
)

func TestOnlyKeysTypedAfterAQuestionAnswerIt(t *testing.T) {
	for _, test := range []struct{ name, before, after, want string }{
		{"yes", "", "y\n", "allow"},
		{"a line typed ahead", "y\n", "n\n", "reject"},
		{"a key typed ahead", "y", "\n", "reject"},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			keyboard, terminal, err := pty.Open()
			if err != nil {
				t.Fatal(err)
			}
			defer keyboard.Close()
			screen := bufio.NewReader(keyboard)
			await := func(text string) {
				for shown := ""; !strings.Contains(shown, text); {
					shown += string(must(screen.ReadByte()))
				}
			}
			fmt.Fprint(keyboard, test.before)
			await(strings.TrimSpace(test.before)) // Its echo shows that the terminal has it.

			var answer strings.Builder
			run := user(t, "ask execute \"Build\" command=make\nsay $result")("run", "work")
			run.Stdin, run.Stdout, run.Stderr = terminal, &answer, terminal
			if err := run.Start(); err != nil {
				t.Fatal(err)
			}
			terminal.Close()
			await("fake asks: Run: make")
			await("Allow? [y/N, or s for the rest of the session]")
			fmt.Fprint(keyboard, test.after)
			_, _ = io.Copy(io.Discard, screen) // It ends in an error when the program does.
			if err := run.Wait(); err != nil || strings.TrimSpace(answer.String()) != test.want {
				t.Errorf("the agent was told %q, %v; want %q", answer.String(), err, test.want)
			}
		})
	}
}
