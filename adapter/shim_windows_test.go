package adapter_test

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// shimArguments are what cmd.exe would take apart if they were not quoted for it.
var shimArguments = []string{"--acp", "two words", `{"a":"b&c"}`, "a|b>c", `C:\my dir\`}

// newShimWorld has an agent as npm installs it: a .cmd file on the PATH, which starts Node.
func newShimWorld(t *testing.T) *world {
	t.Parallel()
	node, err := exec.LookPath(cmp.Or(os.Getenv("ACP_BRIDGE_NODE"), "node"))
	if err != nil && os.Getenv("ACP_BRIDGE_NODE") == "" {
		t.Skip("needs Node")
	}
	w := newWorld(t)
	w.check(err)
	agent, err := os.ReadFile("../testdata/windows/agent.mts")
	w.check(err)
	bin := filepath.Join(w.root, "Program Files (x86)")
	w.write(filepath.Join(bin, "agent.mts"), string(agent))
	w.write(filepath.Join(bin, "shimmed"), "#!/bin/sh\n")
	w.write(filepath.Join(bin, "shimmed.cmd"), "@ECHO off\r\n\""+node+`" "%~dp0agent.mts" %*`+"\r\n")
	w.env = append(w.env, "PATH="+bin+";"+os.Getenv("PATH"))
	w.agents = []scriptedAgent{{"bot", append([]string{"shimmed"}, shimArguments...)}}
	w.configure("")
	w.write("a.txt", "user\r\n")
	return w
}

// expect runs a command of a golden story, whose result must have each of the parts.
func (w *world) expect(line string, parts ...string) {
	w.t.Helper()
	shown := w.command(line)
	w.transcript.WriteString("> " + line + "\n" + shown)
	for _, part := range parts {
		if !strings.Contains(shown, part) {
			w.t.Fatalf("the last result lacks %q:\n%s", part, &w.transcript)
		}
	}
}

func (w *world) expectFile(name, want string) {
	w.t.Helper()
	if got := w.contentOf(w.path(name)); got != want {
		w.t.Fatalf("%s has %q, want %q, after\n%s", name, got, want, &w.transcript)
	}
}

func TestShimGetsItsArgumentsAndItsChangesAreAppliedAndUndone(t *testing.T) {
	w := newShimWorld(t)
	w.expect("prompt arguments", strings.Join(shimArguments, "\n    "))

	long := strings.Repeat("a-directory-with-a-long-name/", 10) + "new.txt"
	w.expect("more append a.txt "+long, "status: done", `"state":"applied"`)
	w.expectFile("a.txt", "user\r\nagent\r\n")
	w.expectFile(long, "agent\r\n")
	w.expect(`agent_changes {"action": "undo"}`, `"state":"undone"`)
	w.expectFile("a.txt", "user\r\n")
	w.expectFile(long, absent)

	w.expect("more locate where.json", `"state":"applied"`)
	located, err := json.Marshal([]string{w.path("where.json"), filepath.ToSlash(w.work)})
	w.check(err)
	w.expectFile("where.json", string(located))

	w.expect("more rename a.txt A.txt", `"state":"applied"`)
	if entries, _ := os.ReadDir(w.work); len(entries) != 2 || entries[0].Name() != "A.txt" {
		t.Errorf("after a rename by case the project has %v", entries)
	}
	w.expectFile("A.txt", "user\r\n")
}

func TestShimsChangeIsHeldWhileAnotherProgramHasTheFileOpen(t *testing.T) {
	w := newShimWorld(t)
	reader, err := os.Open(w.path("a.txt")) // which lets nobody replace it
	w.check(err)
	defer reader.Close()
	w.expect("prompt append 0.txt a.txt", `"state":"held"`, "cannot write it")
	w.expectFile("0.txt", absent)
	w.expectFile("a.txt", "user\r\n")
	w.check(reader.Close())
	w.expect(`agent_changes {"action": "apply"}`, `"state":"applied"`)
	w.expectFile("0.txt", "agent\r\n")
	w.expectFile("a.txt", "user\r\nagent\r\n")
}

func TestShimLeavesNothingRunningAndNoWorkLost(t *testing.T) {
	for name, end := range map[string]func(*world){
		"cancelled": func(w *world) {
			w.expect("agent_cancel", "status: cancelled", `"state":"held"`)
			w.expect("restart")
		},
		"bridge killed": (*world).kill,
	} {
		t.Run(name, func(t *testing.T) {
			w := newShimWorld(t)
			w.expect(`prompt {"prompt": "serve a.txt $ROOT", "wait_seconds": 0}`)
			w.expect("await file $ROOT/server")
			end(w)
			w.expect("await exit $ROOT/agent")
			w.expect("await exit $ROOT/server")
			w.expectFile("a.txt", "user\r\n")
			w.expect(`agent_changes {"action": "apply"}`, `"state":"applied"`)
			w.expectFile("a.txt", "user\r\nagent\r\n")
		})
	}
}
