package sandbox

import "testing"

// The commands in this file are parsed, and never run.

func TestArgumentsAreNotParsedAgain(t *testing.T) {
	rules, err := NewRules("/home/u", []string{"git push"}, []string{"go test", "git", "echo"})
	if err != nil {
		t.Fatal(err)
	}
	for want, args := range map[Decision][]string{
		Allowed: {"echo", "$(sudo ls); git push"}, Denied: {"zsh", "-lc", "git push"},
	} {
		if got := rules.Terminal(TerminalCommand{Command: args[0], Args: args[1:]}); got.Decision != want {
			t.Errorf("%q: %+v, want %v", args, got, want)
		}
	}
	if got := rules.Terminal(TerminalCommand{Command: "go", Args: []string{"test"}, Env: []string{"PATH=."}}); got.Decision != Undecided {
		t.Errorf("with its own PATH: %+v", got)
	}
}
