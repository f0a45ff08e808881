//go:build linux

package stress

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/test/testkit"
)

const (
	uncontained = "contain = \"off\"\npermissions = \"approve-all\""
	stubborn    = "ignore term eof\n"
	usualMemory = 64 // MiB
)

// reached returns a command by which an agent says that it has got somewhere,
// and a function that waits for that.
func reached(t *testing.T) (command string, await func()) {
	path := filepath.Join(t.TempDir(), "reached")
	return "put " + path + " yes\n", func() {
		t.Helper()
		testkit.Eventually(t, "the agent has got there", func() bool {
			_, err := os.Stat(path)
			return err == nil
		})
	}
}

// TestStuckAgent has an agent stop at each step, deaf to cancels and signals.
// Others must go on, and a cancel must end its turn and its process.
func TestStuckAgent(t *testing.T) {
	t.Parallel()
	together(t, map[string]string{
		"start":       "on start\nHERE hang",
		"initialize":  "on initialize\nHERE hang",
		"new":         "on new\nHERE hang",
		"option":      "option model a b\non set_config_option\nHERE hang",
		"prompt":      "say partial\nHERE hang",
		"not reading": "on set_config_option\ndeaf\nreply\nHERE hang\noption model a b",
	}, func(t *testing.T, script string) {
		here, await := reached(t)
		script = strings.Replace(script, "HERE ", here, 1)
		w := newWorld(t, uncontained, map[string]string{"bad": stubborn + script})
		b := w.serveMCP(t)
		args := object{"agent": "bad", "prompt": strings.Repeat("more than a pipe holds ", 20_000), "wait_seconds": 0}
		if strings.Contains(script, "option") {
			args["model"] = "b"
		}
		stuck := b.call("agent_prompt", args)
		await()
		other := b.expectTurn("")

		res := b.finish(b.call("agent_cancel", object{"session": stuck.Session, "close": true}))
		if res.Status != turn.Cancelled || strings.Contains(script, "partial") && res.Answer != "partial" {
			t.Errorf("after a cancel: %+v", res)
		}
		b.call("agent_cancel", object{"session": other.Session, "close": true})
		w.awaitNoProcess(t)
	})
}

// TestAgentStuckBetweenTurns has the first process hang as it is closed, and
// the second as it restores the conversation.
func TestAgentStuckBetweenTurns(t *testing.T) {
	t.Parallel()
	here, await := reached(t)
	w := newWorld(t, uncontained, map[string]string{
		"bad": stubborn + "obey\non close run 1\nhang\non resume run 2\n" + here + "hang",
	})
	b := w.serveMCP(t)
	first := b.finish(b.call("agent_prompt", object{"agent": "bad", "prompt": "say hello"}))
	b.call("agent_cancel", object{"session": first.Session, "close": true})
	w.awaitNoProcess(t)

	b.call("agent_prompt", object{"session": first.Session, "prompt": "say again", "wait_seconds": 0})
	await()
	if res := b.finish(b.call("agent_cancel", object{"session": first.Session})); res.Status != turn.Cancelled {
		t.Errorf("after a cancel: %+v", res)
	}
	w.awaitNoProcess(t)
	b.expectTurn(first.Session)
	b.signal(syscall.SIGKILL) // sooner than waiting for its agent to be stopped
}

// TestFlood lets an agent write without end. The bridge's memory must stay
// bounded, others must go on, and the session must survive.
func TestFlood(t *testing.T) {
	t.Parallel()
	type flood struct {
		what                  string
		writtenMiB, memoryMiB int
	}
	together(t, map[string]flood{
		"standard error":          {"stderr", size(128, 1024), usualMemory},
		"lines that are not JSON": {"stdout", size(8, 256), usualMemory},
		"an endless answer":       {"chunks", size(8, 256), usualMemory},
		"requests":                {"requests", size(2, 128), usualMemory},
		"an endless line":         {"line", size(128, 256), 4 * usualMemory},
	}, func(t *testing.T, f flood) {
		w := newWorld(t, uncontained, nil)
		b := w.serveMCP(t)
		res := b.call("agent_prompt", object{"prompt": "say flooding\nflood " + f.what, "wait_seconds": 0})
		for written, goal := 0, f.writtenMiB<<20; written < goal && res.Status == turn.Running; {
			testkit.Eventually(t, "the agent has written more, or been stopped", func() bool {
				before := written
				for _, pid := range w.processes() {
					written = max(written, procNumber(pid, "io", "wchar:"))
				}
				res = b.call("agent_wait", object{"session": res.Session, "wait_seconds": 0})
				return written > before || res.Status != turn.Running
			})
		}
		b.expectTurn("")
		if res.Status == turn.Running {
			res = b.finish(b.call("agent_cancel", object{"session": res.Session}))
		}
		t.Logf("%s: %.200s", res.Status, res.Error)
		if res.Status != turn.Cancelled && res.Status != turn.Failed || !strings.HasPrefix(res.Answer, "flooding") {
			t.Errorf("the turn is %s, with the answer %.100q", res.Status, res.Answer)
		}
		b.expectMemory(f.memoryMiB)
		b.expectTurn(res.Session)
	})
}
