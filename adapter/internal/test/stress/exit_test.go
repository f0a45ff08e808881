//go:build linux

package stress

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/test/testkit"
	"acpbridge/sandbox"
)

func endings() map[string]func(*bridge) {
	group := func(sig syscall.Signal) func(*bridge) {
		return func(b *bridge) { check(b.t, syscall.Kill(-b.pid, sig)) }
	}
	return map[string]func(*bridge){
		"EOF":           func(b *bridge) { b.stdin.Close() },
		"SIGTERM":       func(b *bridge) { b.signal(syscall.SIGTERM) },
		"SIGHUP":        func(b *bridge) { b.signal(syscall.SIGHUP) },
		"SIGKILL":       func(b *bridge) { b.signal(syscall.SIGKILL) },
		"group SIGINT":  group(syscall.SIGINT),
		"group SIGKILL": group(syscall.SIGKILL),
	}
}

// bothLevels runs a test without containment and with it.
func bothLevels(t *testing.T, test func(t *testing.T, settings string)) {
	t.Parallel()
	together(t, map[string]string{"mirror": "off", "contained": "require"}, func(t *testing.T, contain string) {
		if contain == "require" {
			needBubblewrap(t)
		}
		test(t, fmt.Sprintf("contain = %q\npermissions = \"approve-all\"", contain))
	})
}

func needBubblewrap(t *testing.T) {
	if err := sandbox.ProbeContainer(t.Context()); err != nil {
		t.Skip(err)
	}
}

// TestNoOrphans ends a bridge in each way, while it has an idle agent and a
// busy one, a daemon and a terminal, none of which yields to SIGTERM.
func TestNoOrphans(t *testing.T) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // so that children heed it, under nohup too
	bothLevels(t, func(t *testing.T, settings string) {
		together(t, endings(), func(t *testing.T, end func(*bridge)) {
			w := newWorld(t, settings, map[string]string{"bad": stubborn + "obey\non close\nhang"})
			b := w.serveMCP(t)
			b.finish(b.call("agent_prompt", object{"agent": "bad", "prompt": "say idle"}))
			here, await := reached(t)
			b.call("agent_prompt", object{"agent": "bad", "wait_seconds": 0, "prompt": `spawn trap '' TERM; sleep 600
				call terminal/create {"command": "trap '' TERM; sleep 600"}
				` + here + "hang"})
			await()
			testkit.Eventually(t, "the daemon and the terminal run", func() bool {
				sleepers := 0
				for _, pid := range w.processes() {
					if string(proc(pid, "comm")) == "sleep\n" {
						sleepers++
					}
				}
				return sleepers == 2
			})

			began := time.Now()
			end(b)
			w.awaitNoProcess(t)
			b.awaitExit()
			t.Logf("all gone after %v", time.Since(began).Round(time.Millisecond))
		})
	})
}

func TestNestedBridgeStartsNoAgent(t *testing.T) {
	bothLevels(t, func(t *testing.T, settings string) {
		w := newWorld(t, settings, nil)
		inner := newWorld(t, uncontained, nil) // has a home that containment does not cover
		line := fmt.Sprintf("env -i %s %s run --cwd %s 'say started' 2>&1", "HOME="+inner.home, programs.Bridge(t), inner.dir)
		b := w.serveMCP(t)
		res := b.finish(b.call("agent_prompt", object{"prompt": "sh " + line + "\nsay $result"}))
		if !strings.Contains(res.Answer, session.ErrNested.Error()) {
			t.Errorf("the inner bridge said %q in %+v", res.Answer, res)
		}
	})
}

// orderlyEndings are those in which a bridge could get stuck.
func orderlyEndings() map[string]func(*bridge) {
	all := endings()
	return map[string]func(*bridge){"EOF": all["EOF"], "SIGTERM": all["SIGTERM"]}
}

// TestHostStopsReading fills the pipe to the host. A turn must still run to its
// end, and the bridge must still exit.
func TestHostStopsReading(t *testing.T) {
	t.Parallel()
	together(t, orderlyEndings(), func(t *testing.T, end func(*bridge)) {
		w := newWorld(t, uncontained, nil)
		b := w.serveMCP(t)
		gate := filepath.Join(t.TempDir(), "gate")
		here, await := reached(t)
		b.beginCall("agent_prompt", object{"prompt": here + "wait file " + gate + "\nchunks 20000 word\nput result done"})
		await()
		for range 100 {
			b.request("tools/list", object{})
		}
		b.awaitFullPipe()
		write(t, gate, "open")
		testkit.Eventually(t, "the turn's change is applied", func() bool { return w.read("result") == "done" })
		b.expectMemory(usualMemory)
		end(b)
		b.awaitExit()
	})
}

// TestEditorStopsReading is the same for an editor, which must not hold up the
// turns of another bridge that is linked to it either.
func TestEditorStopsReading(t *testing.T) {
	t.Parallel()
	together(t, orderlyEndings(), func(t *testing.T, end func(*bridge)) {
		gate := filepath.Join(t.TempDir(), "gate")
		here, await := reached(t)
		w := newWorld(t, uncontained, map[string]string{"writer": here + "wait file " + gate + "\nchunks 20000 word\nput result done"})
		linked := w.serveMCP(t)
		b := w.start(t, "lsp")
		root := "file://" + w.dir
		b.request("initialize", object{"processId": nil, "rootUri": root, "capabilities": object{
			"workspace": object{"applyEdit": true}, "window": object{"workDoneProgress": true},
		}})
		b.send(object{"method": "initialized", "params": object{}})
		b.send(object{"method": "textDocument/didOpen", "params": object{
			"textDocument": object{"uri": root + "/README", "languageId": "text", "version": 1, "text": "Unsaved.\n"},
		}})
		b.request("workspace/executeCommand", object{"command": "acp.ask", "arguments": []object{{"prompt": "Write.", "agent": "writer"}}})
		await()
		for range 200 {
			b.request("textDocument/codeAction", object{
				"textDocument": object{"uri": root + "/README"}, "context": object{"diagnostics": []any{}, "triggerKind": 1},
				"range": object{"start": object{"line": 0, "character": 0}, "end": object{"line": 0, "character": 5}},
			})
		}
		b.awaitFullPipe()
		write(t, gate, "open")
		testkit.Eventually(t, "the turn's change is applied", func() bool { return w.read("result") == "done" })
		if res := linked.finish(linked.call("agent_prompt", object{"prompt": "cat README\nsay $result"})); !strings.HasPrefix(res.Answer, "Unsaved.") {
			t.Errorf("a linked turn gave %+v", res)
		}
		b.expectMemory(usualMemory)
		linked.stdin.Close()
		end(b)
		b.awaitExit()
	})
}
