package acptest

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sourcegraph/conc"
)

// An Agent follows a script in the test's own process.
type Agent struct {
	Stdout io.ReadCloser
	Stdin  io.WriteCloser

	mu      sync.Mutex
	traffic []byte
}

// Start starts an agent, which ends with the test at the latest. A fault in the
// script fails the test. The pipes are in memory and have no buffer.
func Start(tb testing.TB, script string) *Agent {
	tb.Helper()
	s, err := Parse(script)
	if err != nil {
		tb.Fatal(err)
	}
	return s.Start(tb)
}

// Start is like the function [Start]. Each call is the script's next run.
func (s *Script) Start(tb testing.TB) *Agent {
	stdout, out := io.Pipe()
	in, stdin := io.Pipe()
	agent := &Agent{Stdout: stdout, Stdin: stdin}
	p := newProcess(tb.Context(), s, int(s.starts.Add(1)))
	p.out, p.stderr, p.log = out, io.Discard, agent.record

	var wg conc.WaitGroup
	wg.Go(func() { p.serve(in) })
	wg.Go(func() {
		<-p.life.Done()
		in.Close()
		out.Close()
	})
	tb.Cleanup(func() {
		wg.Wait()
		p.steps.Wait()
		if err, ok := errors.AsType[scriptError](context.Cause(p.life)); ok {
			tb.Error(err)
		}
	})
	return agent
}

// Traffic returns the messages so far, one on each line, after "-> " for the
// client's and "<- " for the agent's. Lines after "<! " were printed raw or
// stand for bulk output.
func (a *Agent) Traffic() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return string(a.traffic)
}

func (a *Agent) record(line []byte) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.traffic = append(a.traffic, line...)
}

// Main runs the agent as a program, and exits. Its arguments are
//
//	[-traffic FILE] SCRIPT [ARG...]
//
// It appends to FILE what [Agent.Traffic] would return; $run in its name gives
// each process its own. Further arguments choose the login step, where they are
// the $prompt. Runs are counted, if that matters, in files beside the script.
func Main() {
	err := runMain(os.Args[1:])
	code, isExit := errors.AsType[exitCode](err)
	if !isExit {
		fmt.Fprintln(os.Stderr, "acptest:", err)
		code = 2
	}
	os.Exit(int(code))
}

func runMain(args []string) error {
	flags := flag.NewFlagSet("acptest", flag.ExitOnError)
	traffic := flags.String("traffic", "", "append the messages to this `file`")
	_ = flags.Parse(args) // It exits on an error.
	text, err := os.ReadFile(flags.Arg(0))
	if err != nil {
		return err
	}
	s, err := Parse(string(text))
	if err != nil {
		return err
	}
	run := 1
	if strings.Contains(string(text)+*traffic, "$run") || slices.ContainsFunc(s.sections, func(sec *section) bool { return sec.run > 0 }) {
		if run, err = claimRun(flags.Arg(0)); err != nil {
			return err
		}
	}
	if s.ignores("term") {
		signal.Ignore(syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT, syscall.SIGPIPE)
	}

	p := newProcess(context.Background(), s, run)
	p.out, p.stderr = os.Stdout, os.Stderr
	if *traffic != "" {
		file, err := os.OpenFile(strings.ReplaceAll(*traffic, "$run", strconv.Itoa(run)), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return err
		}
		defer file.Close()
		p.log = func(line []byte) { _, _ = file.Write(line) } // A lost line shows in the test.
	}
	if flags.NArg() > 1 {
		p.login(flags.Args()[1:])
	} else {
		go p.serve(os.Stdin) // The process exits without waiting, as a real agent would.
	}
	p.outlive()
	return context.Cause(p.life)
}

func claimRun(script string) (int, error) {
	for run := 1; ; run++ {
		if err := os.Mkdir(fmt.Sprintf("%s.run%d", script, run), 0o700); !errors.Is(err, fs.ErrExist) {
			return run, err
		}
	}
}
