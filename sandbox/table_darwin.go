package sandbox

import (
	"encoding/binary"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const stateZombie = 5 // SZOMB in sys/proc.h

func processes() []process {
	rows, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	all := make([]process, len(rows))
	for i := range rows {
		all[i] = fromRow(&rows[i])
	}
	return all
}

func inspect(pid int) (process, bool) {
	row, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return process{}, false
	}
	return fromRow(row), true
}

func fromRow(row *unix.KinfoProc) process {
	p := process{
		pid:     int(row.Proc.P_pid),
		parent:  int(row.Eproc.Ppid),
		started: uint64(row.Proc.P_starttime.Nano()),
		zombie:  row.Proc.P_stat == stateZombie,
	}
	p.session, _ = unix.Getsid(p.pid)
	return p
}

func arguments(pid int) []string {
	args, _ := startStrings(pid)
	return args
}

func environment(pid int) []string {
	_, env := startStrings(pid)
	return env
}

// startStrings reads kern.procargs2, which holds the number of arguments, the
// program's path, padding, the arguments and the environment.
func startStrings(pid int) (args, env []string) {
	raw, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(raw) < 4 {
		return nil, nil
	}
	_, rest, _ := strings.Cut(string(raw[4:]), "\x00")
	all := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	count := min(int(binary.NativeEndian.Uint32(raw)), len(all))
	return all[:count], all[count:]
}

func executable() (string, error) { return os.Executable() }

func becomeSupervisor() (subreaper bool) { return false }

func commandAttr() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// idSpace is constant, since there are no pid namespaces.
func idSpace() string { return "host" }
