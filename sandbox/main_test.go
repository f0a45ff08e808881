//go:build linux || darwin

package sandbox

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"
)

const patience = time.Minute

// TestMain lets this program play the parts that the tests need.
func TestMain(m *testing.M) {
	Init()
	switch os.Getenv("PART") {
	case "":
		goleak.VerifyTestMain(m)
	case "bridge": // starts the Command on its input, and waits to be killed
		var c Command
		err := json.NewDecoder(os.Stdin).Decode(&c)
		if err == nil {
			_, err = Start(c)
		}
		if err != nil {
			panic(err)
		}
		time.Sleep(patience)
	case "daemon": // leaves its session and withstands all but SIGKILL
		_, _ = syscall.Setsid()
		signal.Ignore(syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT)
		fmt.Fprintln(os.NewFile(9, "witness"), "ready")
		time.Sleep(2 * patience)
	case "nested":
		fmt.Print(Nested())
	}
	syscall.Exit(0)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tempDir(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	return dir
}

func writeFiles(t *testing.T, dir string, files map[string]string) {
	for name, text := range files {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755))
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

// script returns a command for sh, in which $SELF is this program.
func script(t *testing.T, text string) Command {
	self, err := os.Executable()
	check(t, err)
	return Command{Args: []string{"sh", "-c", text}, Dir: tempDir(t), Env: []string{"PATH=/usr/bin:/bin", "SELF=" + self}}
}

func mustStart(t *testing.T, c Command) *Process {
	t.Helper()
	p, err := Start(c)
	check(t, err)
	t.Cleanup(func() { p.Kill() })
	return p
}

// outputOfCommand runs c to a good end.
func outputOfCommand(t *testing.T, c Command) string {
	t.Helper()
	p := mustStart(t, c)
	out, err := io.ReadAll(p.Stdout)
	if exit := p.Wait(); err != nil || exit != (Exit{}) {
		t.Fatalf("%v, %v: %s%s", exit, err, out, p.Stderr())
	}
	return string(out)
}

// A witness is a FIFO that every process of a tree holds open, and so tells
// when the last is gone, whatever their ids and namespaces.
type witness struct {
	fifo, keeper *os.File
}

// stubbornTree returns a command that orphans a daemon and then runs last.
func stubbornTree(t *testing.T, last string) (Command, witness) {
	c := script(t, `exec 9>witness; (PART=daemon "$SELF" &); `+last)
	path := filepath.Join(c.Dir, "witness")
	check(t, syscall.Mkfifo(path, 0o600))
	fifo, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	check(t, err)
	keeper, err := os.OpenFile(path, os.O_WRONLY, 0)
	check(t, err)
	t.Cleanup(func() { closeAll(fifo, keeper) })
	return c, witness{fifo, keeper}
}

func (w witness) awaitReady(t *testing.T) {
	t.Helper()
	eventually(t, "the daemon is ready", func() bool {
		_ = w.fifo.SetReadDeadline(time.Now().Add(patience)) // macOS has none on a FIFO
		line, _ := bufio.NewReader(w.fifo).ReadString('\n')
		return line == "ready\n"
	})
	w.keeper.Close()
}

func (w witness) gone() bool {
	gone := false
	if conn, err := w.fifo.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) {
			n, err := syscall.Read(int(fd), make([]byte, 64))
			gone = n == 0 && err == nil
		})
	}
	return gone
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience / 2); !holds(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// startBridge starts another process, in its own group, that starts c.
func startBridge(t *testing.T, c Command) *exec.Cmd {
	bridge := exec.Command(getenv(c.Env, "SELF"))
	bridge.Env = []string{"PART=bridge", "PATH=" + os.Getenv("PATH")}
	bridge.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	bridge.Stderr = os.Stderr
	stdin, err := bridge.StdinPipe()
	check(t, err)
	check(t, bridge.Start())
	t.Cleanup(func() { _, _ = bridge.Process.Kill(), bridge.Wait() })
	check(t, json.NewEncoder(stdin).Encode(c))
	return bridge
}

func needContainer(t *testing.T) {
	if err := ProbeContainer(t.Context()); err != nil {
		t.Skip(err)
	}
}

// bothWays runs a test without a container and with one.
func bothWays(t *testing.T, test func(t *testing.T, contain func(*Command))) {
	t.Parallel()
	t.Run("plain", func(t *testing.T) {
		t.Parallel()
		test(t, func(*Command) {})
	})
	t.Run("contained", func(t *testing.T) {
		t.Parallel()
		needContainer(t)
		test(t, func(c *Command) {
			c.Container = &Container{Home: tempDir(t), Mounts: []Mount{{Source: c.Dir, Target: c.Dir}}}
		})
	})
}
