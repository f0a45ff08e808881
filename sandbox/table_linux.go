package sandbox

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// executable names this program, even after an upgrade has replaced its file.
func executable() (string, error) { return "/proc/self/exe", nil }

// becomeSupervisor reports whether orphans below this process now become its
// children.
func becomeSupervisor() (subreaper bool) {
	_ = os.WriteFile("/proc/self/comm", []byte(supervisorName), 0) // for ps, which would show "exe"
	return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == nil
}

func commandAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// idSpace names the namespaces that give process ids and start times their
// meaning.
func idSpace() string {
	pids, _ := os.Readlink("/proc/self/ns/pid")
	times, _ := os.Readlink("/proc/self/ns/time") // absent before Linux 5.6
	return pids + times
}

// ownProc reports whether /proc belongs to this process's pid namespace. If it
// does not, its numbers name other processes than they do in a system call.
func ownProc() bool {
	self, _ := os.Readlink("/proc/self")
	return self == strconv.Itoa(os.Getpid())
}

func processes() []process {
	if !ownProc() {
		return nil
	}
	entries, _ := os.ReadDir("/proc")
	var all []process
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, ok := readStat(pid); ok {
				all = append(all, p)
			}
		}
	}
	return all
}

func inspect(pid int) (process, bool) {
	p, ok := readStat(pid)
	return p, ok && ownProc()
}

func readStat(pid int) (process, bool) {
	stat := readProc(pid, "stat")
	// The name before these fields may hold any character. See proc_pid_stat(5).
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) < 20 {
		return process{}, false
	}
	p := process{pid: pid, zombie: fields[0] == "Z" || fields[0] == "X"}
	p.parent, _ = strconv.Atoi(fields[1])
	p.session, _ = strconv.Atoi(fields[3])
	p.started, _ = strconv.ParseUint(fields[19], 10, 64)
	return p, true
}

func arguments(pid int) []string { return strings.Split(string(readProc(pid, "cmdline")), "\x00") }

func environment(pid int) []string { return strings.Split(string(readProc(pid, "environ")), "\x00") }

// readProc returns nothing for a process that is gone or is another user's.
func readProc(pid int, name string) []byte {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name)
	return data
}
