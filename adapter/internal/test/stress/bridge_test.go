//go:build linux

package stress

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"acpbridge/adapter/internal/public"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/test/testkit"
)

type object = map[string]any

// A bridge is the real program. Its host reads only while it waits for an answer.
type bridge struct {
	t             *testing.T
	pid           int
	stdin, stdout *os.File
	lines         *bufio.Reader
	framed        bool // as LSP is
	lastID        int
	exited        chan struct{}
}

// start runs the program in a group of its own, after the words of a wrapper if any.
func (w *world) start(t *testing.T, face string, wrapper ...string) *bridge {
	args := slices.Concat(wrapper, []string{programs.Bridge(t), face})
	cmd := exec.Command(args[0], args[1:]...)
	in, stdin, err := os.Pipe()
	check(t, err)
	stdout, out, err := os.Pipe()
	check(t, err)
	log, err := os.CreateTemp(t.TempDir(), "log")
	check(t, err)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = w.dir, testkit.Env(w.home), &syscall.SysProcAttr{Setpgid: true}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = in, out, log
	check(t, cmd.Start())
	_, _, _ = in.Close(), out.Close(), log.Close()

	b := &bridge{t: t, pid: cmd.Process.Pid, stdin: stdin, stdout: stdout, lines: bufio.NewReader(stdout), framed: face == "lsp", exited: make(chan struct{})}
	go func() {
		defer close(b.exited)
		_ = cmd.Wait() // many tests kill it
	}()
	t.Cleanup(func() {
		_, _ = stdin.Close(), stdout.Close()
		if t.Failed() {
			_ = cmd.Process.Signal(syscall.SIGQUIT) // for its goroutines in the log
		}
		b.awaitExit()
		if code := cmd.ProcessState.ExitCode(); t.Failed() || code == 2 || code == 66 { // a panic or a race
			text, _ := os.ReadFile(log.Name())
			t.Errorf("the bridge ended with %v:\n%.20000s", cmd.ProcessState, text)
		}
		w.awaitNoProcess(t)
	})
	return b
}

// serveMCP starts a bridge and initializes it.
func (w *world) serveMCP(t *testing.T, wrapper ...string) *bridge {
	b := w.start(t, "mcp", wrapper...)
	b.await(b.request("initialize", object{"protocolVersion": "2025-06-18", "capabilities": object{}, "clientInfo": object{"name": "stress", "version": "1"}}))
	b.send(object{"method": "notifications/initialized"})
	return b
}

func (b *bridge) send(message object) {
	b.t.Helper()
	message["jsonrpc"] = "2.0"
	data, err := json.Marshal(message)
	check(b.t, err)
	text := string(data) + "\n"
	if b.framed {
		text = fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(text), text)
	}
	check(b.t, b.stdin.SetWriteDeadline(time.Now().Add(testkit.Patience)))
	_, err = b.stdin.WriteString(text)
	check(b.t, err)
}

func (b *bridge) request(method string, params object) (id int) {
	b.t.Helper()
	b.lastID++
	b.send(object{"id": b.lastID, "method": method, "params": params})
	return b.lastID
}

// await reads up to the answer to an MCP request.
func (b *bridge) await(id int) json.RawMessage {
	b.t.Helper()
	check(b.t, b.stdout.SetReadDeadline(time.Now().Add(testkit.Patience)))
	for {
		line, err := b.lines.ReadBytes('\n')
		check(b.t, err)
		var message struct {
			ID            int
			Result, Error json.RawMessage
		}
		check(b.t, json.Unmarshal(line, &message))
		if message.Error != nil {
			b.t.Fatalf("the bridge answered %s", line)
		}
		if message.ID == id && message.Result != nil {
			return message.Result
		}
	}
}

func (b *bridge) beginCall(tool string, args object) (id int) {
	b.t.Helper()
	return b.request("tools/call", object{"name": tool, "arguments": args, "_meta": object{"progressToken": b.lastID}})
}

// call returns a tool's result, with its text in Error if it failed.
func (b *bridge) call(tool string, args object) public.Turn {
	b.t.Helper()
	var result struct {
		IsError           bool
		Content           []struct{ Text string }
		StructuredContent public.Turn
	}
	check(b.t, json.Unmarshal(b.await(b.beginCall(tool, args)), &result))
	if result.IsError {
		result.StructuredContent.Error = result.Content[0].Text
	}
	return result.StructuredContent
}

// finish waits for the turn of a result to end.
func (b *bridge) finish(res public.Turn) public.Turn {
	b.t.Helper()
	testkit.Eventually(b.t, "the turn has ended", func() bool {
		if res.Status == turn.Running {
			res = b.call("agent_wait", object{"session": res.Session, "wait_seconds": 5})
		}
		return res.Status != turn.Running
	})
	return res
}

// expectTurn checks that a session, or a new one, can take a turn.
func (b *bridge) expectTurn(id string) public.Turn {
	b.t.Helper()
	args := object{"prompt": "say still here"}
	if id != "" {
		args["session"] = id
	}
	res := b.finish(b.call("agent_prompt", args))
	if res.Status != turn.Done || res.Answer != "still here" {
		b.t.Fatalf("a plain turn gave %+v", res)
	}
	return res
}

func (b *bridge) signal(sig syscall.Signal) { check(b.t, syscall.Kill(b.pid, sig)) }

func (b *bridge) awaitExit() {
	b.t.Helper()
	select {
	case <-b.exited:
	case <-time.After(testkit.Patience):
		b.t.Error("the bridge does not exit")
		b.signal(syscall.SIGQUIT)
		<-b.exited
	}
}

// expectMemory checks the most memory that the bridge has ever held.
func (b *bridge) expectMemory(limitMiB int) {
	b.t.Helper()
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		limitMiB *= 4
	}
	peak := procNumber(b.pid, "status", "VmHWM:") >> 10
	b.t.Logf("peak memory %d MiB", peak)
	if peak == 0 || peak > limitMiB {
		b.t.Errorf("the bridge has held %d MiB, want at most %d", peak, limitMiB)
	}
}

// awaitFullPipe waits until the bridge can write no more to its host.
func (b *bridge) awaitFullPipe() {
	b.t.Helper()
	end, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/1", b.pid), os.O_WRONLY, 0)
	check(b.t, err)
	defer end.Close()
	testkit.Eventually(b.t, "the pipe to the host is full", func() bool {
		writable, err := unix.Poll([]unix.PollFd{{Fd: int32(end.Fd()), Events: unix.POLLOUT}}, 0)
		return err == nil && writable == 0
	})
}
