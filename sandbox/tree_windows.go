package sandbox

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/windows"
)

// A tree is a command in a job object. The system ends a job's processes when
// its last handle closes, which is at the latest when the bridge dies.
type tree struct {
	pid int
	cmd *exec.Cmd

	mu  sync.Mutex
	job windows.Handle // 0 once it is closed
}

func startTree(l launch) (*tree, error) {
	cmd := &exec.Cmd{
		Path: l.args[0], Args: l.args, Dir: l.dir, Env: l.env,
		Stdin: l.stdio[0], Stdout: l.stdio[1], Stderr: l.stdio[2],
		// Suspended, so that it starts nothing before it is in the job.
		SysProcAttr: &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW},
	}
	if strings.EqualFold(filepath.Base(cmd.Path), "cmd.exe") && len(l.args) == 5 && slices.Equal(l.args[1:4], cmdFlags()) {
		runWithCmd(cmd, l.args[4])
	} else if err := QuoteForBatch(cmd); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	t := &tree{pid: cmd.Process.Pid, cmd: cmd}
	var err error
	if t.job, err = newJob(t.pid); err == nil {
		err = resume(t.pid)
	}
	if err != nil {
		_ = cmd.Process.Kill()
		t.wait()
		t.release()
		return nil, fmt.Errorf("job object: %w", err)
	}
	return t, nil
}

// wait waits for the command itself, and ends the rest of its tree.
func (t *tree) wait() Exit {
	_ = t.cmd.Wait() // the state says it all
	t.kill()
	return Exit{Code: t.cmd.ProcessState.ExitCode()}
}

// release waits for the rest of the tree.
func (t *tree) release() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.job != 0 {
		awaitEmpty(t.job)
		_ = windows.CloseHandle(t.job)
		t.job = 0
	}
}

func (t *tree) terminate() { t.kill() }

func (t *tree) kill() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.job != 0 {
		_ = windows.TerminateJobObject(t.job, 1)
	}
}

func superviseIfAsked() {}

func sweep() []int { return nil }

func readBuffered(*os.File, []byte) (int, error) { return 0, io.EOF }

// shell returns the command that runs a line of shell. Agents write for a POSIX
// shell, so the one that comes with Git is preferred.
func (c Command) shell(line string) []string {
	if sh, err := c.lookPath("sh"); err == nil {
		return []string{sh, "-c", "--", line}
	}
	return slices.Concat([]string{cmdProgram()}, cmdFlags(), []string{line})
}
