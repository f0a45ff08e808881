//go:build linux || darwin

package sandbox

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestPipesAndExit(t *testing.T) {
	bothWays(t, func(t *testing.T, contain func(*Command)) {
		c := script(t, `read line; echo "$line $1 $A"; pwd; echo oops >&2; exit 3`)
		c.Args, c.Env = append(c.Args, "sh", "$(two words) \xff"), append(c.Env, "A=first", "A=last")
		var log strings.Builder
		c.Stderr = &log
		contain(&c)
		p := mustStart(t, c)
		_, err := io.WriteString(p.Stdin, "hello\n")
		check(t, err)
		out, err := io.ReadAll(p.Stdout)
		check(t, err)
		if want := "hello $(two words) \xff last\n" + c.Dir + "\n"; string(out) != want {
			t.Errorf("stdout is %q, want %q", out, want)
		}
		if exit := p.Wait(); exit.String() != "exit status 3" || p.Stderr() != "oops\n" || log.String() != "oops\n" {
			t.Errorf("%v with stderr %q and log %q", exit, p.Stderr(), log.String())
		}
	})
}

func TestCommandInheritsOnlyItsThreePipes(t *testing.T) {
	if out := outputOfCommand(t, script(t, `for fd in 3 4 5 6 7 8; do (: >&$fd) 2>/dev/null && echo $fd; done; true`)); out != "" {
		t.Errorf("it has the descriptors %q", out)
	}
}

func TestStartErrors(t *testing.T) {
	c := script(t, "")
	writeFiles(t, c.Dir, map[string]string{"text": "no program", "orphan": "#!/no/such/interpreter\n"})
	c.Env = []string{"PATH=.:/bin"}
	for program, want := range map[string]error{
		"no-such-program": exec.ErrNotFound, "text": exec.ErrNotFound, "./missing": fs.ErrNotExist,
		"./text": syscall.ENOEXEC, "./orphan": fs.ErrNotExist,
	} {
		c.Args = []string{program}
		if _, err := Start(c); !errors.Is(err, want) || !strings.Contains(err.Error(), program) {
			t.Errorf("starting %s: %v, want %v", program, err, want)
		}
	}
	if _, err := Start(Command{Args: []string{"/bin/sh"}, Dir: c.Dir + "/gone"}); err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing directory gives %v, which must not pass for a missing program", err)
	}
}

func TestStderrKeepsItsEnd(t *testing.T) {
	p := mustStart(t, script(t, `yes | head -c 3000000 >&2; echo last >&2`))
	p.Wait()
	if got := p.Stderr(); len(got) != stderrTail || !strings.HasSuffix(got, "y\nlast\n") {
		t.Errorf("kept %d bytes", len(got))
	}
}

func TestOutputEndsThoughThePipeIsHeldOpen(t *testing.T) {
	r, w, err := os.Pipe()
	check(t, err)
	defer closeAll(r, w)
	_, err = w.WriteString("the answer")
	check(t, err)
	check(t, r.SetReadDeadline(time.Unix(1, 0))) // the reader comes long after the drain
	if got, err := io.ReadAll(output{r}); string(got) != "the answer" || err != nil {
		t.Errorf("read %q, %v", got, err)
	}
}

func TestExitEndsTheTree(t *testing.T) {
	bothWays(t, func(t *testing.T, contain func(*Command)) {
		c, w := stubbornTree(t, `read go; echo answer`)
		contain(&c)
		p := mustStart(t, c)
		w.awaitReady(t)
		p.Stdin.Close()
		if out, err := io.ReadAll(p.Stdout); string(out) != "answer\n" || err != nil {
			t.Errorf("read %q, %v", out, err)
		}
		eventually(t, "the tree is gone", w.gone)
	})
}

func TestStopGoesInStages(t *testing.T) {
	bothWays(t, func(t *testing.T, contain func(*Command)) {
		for name, test := range map[string]struct {
			script string
			want   Exit
		}{
			"end of input": {`echo; read line; exit 4`, Exit{Code: 4}},
			"SIGTERM":      {`trap 'exit 5' TERM; echo; while :; do sleep 60 & wait; done`, Exit{Code: 5}},
			"SIGKILL":      {`trap '' TERM; echo; sleep 60`, Exit{Code: -1, Signal: "SIGKILL"}},
		} {
			c := script(t, test.script)
			contain(&c)
			p := mustStart(t, c)
			_, err := bufio.NewReader(p.Stdout).ReadByte()
			check(t, err)
			stopped := make(chan Exit)
			go func() { stopped <- p.Stop() }()
			defer func() {
				if got := <-stopped; got != test.want {
					t.Errorf("%s: %v, want %v", name, got, test.want)
				}
			}()
		}
	})
}

func TestKillEndsTheTreeAndFreesAWriter(t *testing.T) {
	bothWays(t, func(t *testing.T, contain func(*Command)) {
		c, w := stubbornTree(t, `sleep 60`)
		contain(&c)
		p := mustStart(t, c)
		w.awaitReady(t)
		written := make(chan error)
		go func() {
			_, err := p.Stdin.Write(make([]byte, 1<<20))
			written <- err
		}()
		if w.gone() {
			t.Fatal("the tree ended by itself")
		}
		if exit := p.Kill(); exit.Signal != "SIGKILL" || !w.gone() {
			t.Errorf("%v; the tree is gone: %v", exit, w.gone())
		}
		if <-written == nil {
			t.Error("the write succeeded")
		}
	})
}

func TestKillOutrunsForks(t *testing.T) {
	c, w := stubbornTree(t, `for i in 1 2 3; do (while :; do (sleep 60 &); sleep 0.01; done) & done; wait`)
	p := mustStart(t, c)
	w.awaitReady(t)
	if p.Kill(); !w.gone() {
		t.Error("a process survived")
	}
}

func TestTreeEndsWithTheBridge(t *testing.T) {
	bothWays(t, func(t *testing.T, contain func(*Command)) {
		var witnesses []witness
		for _, sig := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
			c, w := stubbornTree(t, `trap '' TERM; sleep 60`)
			if runtime.GOOS == "linux" { // where a subreaper needs no marker
				c.Args[2] = "unset " + markerVariable + "; " + c.Args[2]
			}
			contain(&c)
			bridge := startBridge(t, c)
			w.awaitReady(t)
			check(t, syscall.Kill(-bridge.Process.Pid, sig)) // the whole group, as a terminal or a host does
			witnesses = append(witnesses, w)
		}
		for _, w := range witnesses {
			eventually(t, "the tree is gone", w.gone)
		}
	})
}

func TestBridgeTakesOverFromItsSupervisor(t *testing.T) {
	bothWays(t, func(t *testing.T, contain func(*Command)) {
		c, w := stubbornTree(t, `sleep 60`)
		contain(&c)
		p := mustStart(t, c)
		w.awaitReady(t)
		check(t, p.tree.supervisor.Process.Kill())
		if exit := p.Wait(); exit.Signal != "SIGKILL" {
			t.Errorf("got %v", exit)
		}
		eventually(t, "the tree is gone", w.gone)
	})
}

func TestNestedSurvivesAnEmptyEnvironment(t *testing.T) {
	bothWays(t, func(t *testing.T, contain func(*Command)) {
		c := script(t, `env -i PART=nested "$SELF"; true`)
		contain(&c)
		if out := outputOfCommand(t, c); out != "true" {
			t.Errorf("Nested() = %s under a supervisor", out)
		}
	})
}

func TestAParentOfTreesIsNotNested(t *testing.T) {
	before := Nested() // true if an agent runs these tests
	c := script(t, "read line")
	mustStart(t, c)
	sibling := exec.Command(getenv(c.Env, "SELF"))
	sibling.Env = []string{"PART=nested"}
	if out, err := sibling.Output(); err != nil || (string(out) == "true") != before {
		t.Errorf("Nested() = %s, %v beside a tree", out, err)
	}
}
