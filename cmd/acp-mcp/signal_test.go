//go:build !windows

package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// user returns a function that makes commands for a new user, whose default
// agent follows script.
func user(t *testing.T, script string) func(args ...string) *exec.Cmd {
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, "agent"), []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	env := must(newUser(home))
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, "acp-mcp", args...)
		cmd.Env, cmd.Dir = env, filepath.Join(home, "project")
		return cmd
	}
}

func start(t *testing.T, cmd *exec.Cmd) (io.WriteCloser, *bufio.Reader) {
	stdin, stdout := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return stdin, bufio.NewReader(stdout)
}

func TestSignalCancelsRunAndHoldsItsWork(t *testing.T) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // so that children heed it, under nohup too
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(sig.String(), func(t *testing.T) {
			t.Parallel()
			command := user(t, "put new.txt half\nsay $pid.\nwait cancel")
			run := command("run", "work")
			_, stdout := start(t, run)
			agent := must(strconv.Atoi(strings.TrimSuffix(must(stdout.ReadString('.')), ".")))
			_ = run.Process.Signal(sig)
			if err := run.Wait(); run.ProcessState.ExitCode() != 130 {
				t.Errorf("run ended with %v", err)
			}
			if syscall.Kill(agent, 0) == nil {
				t.Error("the agent outlived the bridge")
			}
			if list := must(command("sessions").Output()); !strings.Contains(string(list), "cancelled, 1 held") {
				t.Errorf("sessions:\n%s", list)
			}
		})
	}
}

func TestASecondInterruptStoresTheTurnAsCancelled(t *testing.T) {
	t.Parallel()
	command := user(t, "ignore term eof\nput new.txt half\nsay begun.\nwait cancel\nsay heard.\nhang")
	run := command("run", "work")
	_, stdout := start(t, run)
	for range 2 {
		must(stdout.ReadString('.'))
		_ = run.Process.Signal(syscall.SIGINT)
	}
	if err := run.Wait(); run.ProcessState.ExitCode() != 130 {
		t.Errorf("run ended with %v", err)
	}
	if list := must(command("sessions").Output()); !strings.Contains(string(list), "cancelled, 1 held") {
		t.Errorf("sessions:\n%s", list)
	}
}

func TestSignalEndsRunWhoseReaderHasStopped(t *testing.T) {
	t.Parallel()
	command := user(t, "put new.txt half\nbig 2000000\nwait cancel")
	run := command("run", "work")
	stdout := must(run.StdoutPipe())
	run.Stderr = run.Stdout
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	must(stdout.Read(make([]byte, 1)))
	_ = run.Process.Signal(syscall.SIGTERM)
	if err := run.Wait(); run.ProcessState.ExitCode() != 130 {
		t.Errorf("run ended with %v", err)
	}
	if list := must(command("sessions").Output()); !strings.Contains(string(list), "cancelled, 1 held") {
		t.Errorf("sessions:\n%s", list)
	}
}

func TestRunFinishesWhenItsReaderHasGone(t *testing.T) {
	t.Parallel()
	run := user(t, "chunks 1000 text\nput new.txt whole")("run", "work")
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	r.Close()
	run.Stdout = w
	err = run.Run()
	if text, _ := os.ReadFile(filepath.Join(run.Dir, "new.txt")); err != nil || !strings.HasPrefix(string(text), "whole") {
		t.Errorf("run ended with %v, and the file has %q", err, text)
	}
}

const lspInitialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{}}}`

func TestServersEndCleanlyOnASignal(t *testing.T) {
	for face, hello := range map[string]string{
		"mcp": `{"jsonrpc":"2.0","id":1,"method":"ping"}` + "\n",
		"lsp": fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(lspInitialize), lspInitialize),
	} {
		for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP} {
			server := user(t, "")(face)
			stdin, stdout := start(t, server)
			fmt.Fprint(stdin, hello)
			must(stdout.ReadString('\n'))
			_ = server.Process.Signal(sig)
			if err := server.Wait(); err != nil {
				t.Errorf("%s after %v: %v", face, sig, err)
			}
		}
	}
}

func TestLSPEndsWithItsEditor(t *testing.T) {
	t.Parallel()
	editor := exec.Command("sh")
	quit, _ := start(t, editor)
	server := user(t, "")("lsp", "--stdio", "--clientProcessId="+strconv.Itoa(editor.Process.Pid))
	stdin, stdout := start(t, server)
	fmt.Fprintf(stdin, "Content-Length: %d\r\n\r\n%s", len(lspInitialize), lspInitialize)
	must(stdout.ReadString('\n'))
	quit.Close()
	_ = editor.Wait()
	if err := server.Wait(); err != nil {
		t.Errorf("the server ended with %v", err)
	}
}
