//go:build linux || darwin

package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

// A supervisor is this program again, started as
//
//	acp-supervisor -acp-bridge-supervise CONTAINED GRACE PROGRAM ARG...
//
// in the command's directory and environment. The first argument has the form
// of a flag so that a program which does not call Init rejects it.
const (
	supervisorName = "acp-supervisor"
	supervisorFlag = "-acp-bridge-supervise"
)

// The descriptors that a supervisor inherits.
const (
	fdLifeline = 3 + iota // orders from the bridge; its end is orderTerminate
	fdReports
	fdStdin
	fdStdout
	fdStderr
)

const (
	orderTerminate = 't'
	orderKill      = 'k'
)

// A report is a message to the bridge. The first has PID or Errno, the next has
// Status if the command started, and an empty last one says that the tree is gone.
type report struct {
	PID    int
	Errno  syscall.Errno
	Status syscall.WaitStatus
}

func isSupervisor(args []string) bool { return len(args) > 4 && args[1] == supervisorFlag }

func superviseIfAsked() {
	if isSupervisor(os.Args) {
		grace, _ := time.ParseDuration(os.Args[3]) // which the bridge has written
		supervise(os.Args[2] == "true", grace, os.Args[4:])
		syscall.Exit(0) // skips the exit hooks of race and coverage builds
	}
}

// A supervisor's goroutines end with its process.
type supervisor struct {
	command   int
	contained bool
	subreaper bool
	childless chan struct{}
}

func supervise(contained bool, grace time.Duration, args []string) {
	runtime.LockOSThread() // the parent-death signal follows the thread that forks
	for fd := fdLifeline; fd <= fdStderr; fd++ {
		syscall.CloseOnExec(fd)
	}
	ending, end := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	defer end()
	reports := json.NewEncoder(os.NewFile(fdReports, "reports"))
	send := func(r report) { _ = reports.Encode(r) } // the bridge may be dead

	s := supervisor{contained: contained, subreaper: becomeSupervisor(), childless: make(chan struct{})}
	stdio := []int{fdStdin, fdStdout, fdStderr}
	var relays []chan struct{}
	if grace > 0 {
		relays = []chan struct{}{make(chan struct{}), make(chan struct{})}
		stdio[1], stdio[2] = relay(fdStdout, relays[0]), relay(fdStderr, relays[1])
	}
	var err error
	s.command, err = syscall.ForkExec(args[0], args, &syscall.ProcAttr{
		Env:   os.Environ(),
		Files: []uintptr{uintptr(stdio[0]), uintptr(stdio[1]), uintptr(stdio[2])},
		Sys:   commandAttr(),
	})
	for _, fd := range stdio {
		_ = syscall.Close(fd)
	}
	if err != nil {
		errno := syscall.EINVAL
		errors.As(err, &errno)
		send(report{Errno: errno})
		send(report{})
		return
	}
	send(report{PID: s.command})

	hurry := make(chan struct{})
	go readOrders(end, hurry, grace)
	go s.reap(func(status syscall.WaitStatus) {
		awaitRelays(relays)
		send(report{Status: status})
		end()
	})
	<-ending.Done()
	if s.endTree(hurry) {
		send(report{})
	}
}

func readOrders(end func(), hurry chan<- struct{}, grace time.Duration) {
	defer end()
	lifeline := os.NewFile(fdLifeline, "lifeline")
	for order := make([]byte, 1); ; end() {
		if _, err := lifeline.Read(order); err != nil {
			time.Sleep(grace)
			return
		}
		if order[0] == orderKill {
			close(hurry)
			return
		}
	}
}

// reap collects children, adopted ones too, until there is none.
func (s *supervisor) reap(exited func(syscall.WaitStatus)) {
	defer close(s.childless)
	for seen := false; ; {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if errors.Is(err, syscall.ECHILD) {
			return
		}
		if pid == s.command && !seen {
			seen = true
			exited(status)
		}
	}
}

// endTree ends every process of the tree, and reports whether all are gone.
func (s *supervisor) endTree(hurry <-chan struct{}) bool {
	select {
	case <-hurry:
	default:
		// A command that has just exited seldom leaves anything to look for.
		if s.await(time.Millisecond, hurry) {
			return true
		}
		for _, p := range s.members() {
			// Bubblewrap would die at once and take the rest with it.
			if !s.contained || p.pid != s.command {
				p.signal(syscall.SIGTERM)
			}
		}
		if s.await(termGrace, hurry) {
			return true
		}
	}
	for deadline := time.Now().Add(killGrace); time.Now().Before(deadline); {
		for _, p := range s.members() {
			p.signal(syscall.SIGKILL)
		}
		if s.await(pollInterval, nil) {
			return true
		}
	}
	return false
}

// await waits a while for the tree to be gone, and reports whether it is.
func (s *supervisor) await(limit time.Duration, hurry <-chan struct{}) bool {
	timeout := time.After(limit)
	var ready <-chan struct{} = s.childless
	var again <-chan time.Time
	for {
		select {
		case <-ready:
		case <-again:
		case <-timeout:
			return false
		case <-hurry:
			return false
		}
		if s.subreaper || len(living(s.members())) == 0 {
			return true
		}
		ready, again = nil, time.After(pollInterval/2)
	}
}

func (s *supervisor) members() []process {
	if _, ok := inspect(os.Getpid()); !ok {
		return []process{{pid: -s.command}} // with no process table, its group is all there is to go by
	}
	if s.subreaper {
		return findTree(os.Getpid(), "")
	}
	return findTree(os.Getpid(), os.Getenv(markerVariable))
}
