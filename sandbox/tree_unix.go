//go:build linux || darwin

package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// supervisorStart bounds the wait for a supervisor's first report.
const supervisorStart = time.Minute

// A tree is the bridge's end of a supervisor.
type tree struct {
	pid        int
	marker     string
	supervisor *exec.Cmd
	lifeline   *os.File
	reportPipe *os.File
	reports    *json.Decoder
}

func startTree(l launch) (*tree, error) {
	if isSupervisor(os.Args) {
		return nil, errNoInit // and no endless chain of supervisors either
	}
	self, err := executable()
	if err != nil {
		return nil, err
	}
	r, w, err := pipes(2)
	if err != nil {
		return nil, err
	}
	t := &tree{marker: newMarker(), lifeline: w[0], reportPipe: r[1], reports: json.NewDecoder(r[1])}
	t.supervisor = &exec.Cmd{
		Path:       self,
		Args:       slices.Concat([]string{supervisorName, supervisorFlag, strconv.FormatBool(l.contained), l.grace.String()}, l.args),
		Dir:        l.dir,
		Env:        append(l.env, markerVariable+"="+t.marker),
		ExtraFiles: slices.Concat([]*os.File{r[0], w[1]}, l.stdio),
		// Out of reach of signals to the bridge's group, and of its terminal.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	err = t.supervisor.Start()
	closeAll(r[0], w[1])
	if err != nil {
		closeAll(t.lifeline, t.reportPipe)
		if errors.Is(err, os.ErrNotExist) {
			return nil, fmt.Errorf("%s has been moved or removed: restart it", self)
		}
		return nil, cmp.Or(errors.Unwrap(err), err) // without the supervisor's path
	}

	var first report
	_ = t.reportPipe.SetReadDeadline(time.Now().Add(supervisorStart))
	switch err := t.reports.Decode(&first); {
	case err != nil:
		t.release()
		return nil, errNoInit
	case first.Errno != 0:
		t.release()
		return nil, first.Errno
	}
	_ = t.reportPipe.SetReadDeadline(time.Time{})
	t.pid = first.PID
	return t, nil
}

var errNoInit = errors.New("the supervisor did not start: it was killed, or this program does not call sandbox.Init")

// wait waits for the command itself.
func (t *tree) wait() Exit {
	var r report
	if err := t.reports.Decode(&r); err != nil {
		t.takeOver()
		return Exit{Code: -1, Signal: "SIGKILL"}
	}
	t.expectEnd()
	if r.Status.Signaled() {
		return Exit{Code: -1, Signal: signalName(r.Status.Signal())}
	}
	return Exit{Code: r.Status.ExitStatus()}
}

// release waits for the rest of the tree.
func (t *tree) release() {
	var last report
	if err := t.reports.Decode(&last); err != nil {
		t.takeOver()
	}
	_ = t.supervisor.Wait() // it has said all that there is to say
	closeAll(t.lifeline, t.reportPipe)
}

// takeOver does the work of a supervisor that was killed or is stuck. Until it
// is waited for, its id cannot come to name another process or session.
func (t *tree) takeOver() {
	members := func() []process { return findTree(t.supervisor.Process.Pid, t.marker) }
	killAll(members)
	_ = t.supervisor.Process.Kill()
}

func (t *tree) terminate() { t.order(orderTerminate) }

func (t *tree) kill() { t.order(orderKill) }

func (t *tree) order(o byte) {
	_, _ = t.lifeline.Write([]byte{o}) // fails only when the supervisor has ended
	t.expectEnd()
}

// expectEnd bounds the wait for a supervisor that should be ending its tree.
func (t *tree) expectEnd() {
	_ = t.reportPipe.SetReadDeadline(time.Now().Add(termGrace + killGrace + time.Second))
}

func signalName(sig syscall.Signal) string {
	if name := unix.SignalName(sig); name != "" {
		return name
	}
	return "SIG" + strconv.Itoa(int(sig))
}

// readBuffered reads what a pipe already holds, whatever its deadline.
func readBuffered(f *os.File, p []byte) (n int, err error) {
	if conn, err := f.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), p) })
	}
	if n <= 0 {
		return 0, io.EOF
	}
	return n, nil
}

// shell returns the command that runs a line of shell.
func (c Command) shell(line string) []string {
	if bash, err := c.lookPath("bash"); err == nil {
		return []string{bash, "-c", "--", line}
	}
	return []string{"/bin/sh", "-c", "--", line}
}
