package workspace_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// goTree returns a repository with that many copies of Go's src tree.
func goTree(b *testing.B, copies int) *fixture {
	goroot := strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output())))
	f := newFixture(b, nil)
	for i := range copies {
		check(os.CopyFS(filepath.Join(f.dir, fmt.Sprint("src", i)), os.DirFS(filepath.Join(goroot, "src"))))
	}
	f.commit(f.dir)
	time.Sleep(time.Second) // git reads the files that are as new as its index
	f.git(f.dir, "status")
	return f
}

// against runs a floor and then the work in each round, and reports their ratio.
func against(b *testing.B, floor, work, tidy func()) {
	var floorTime time.Duration
	b.ReportAllocs()
	for b.Loop() {
		b.StopTimer()
		start := time.Now()
		floor()
		floorTime += time.Since(start)
		b.StartTimer()
		work()
		b.StopTimer()
		tidy()
		b.StartTimer()
	}
	b.ReportMetric(float64(floorTime)/float64(b.N), "floor-ns/op")
	b.ReportMetric(float64(b.Elapsed())/float64(floorTime), "x-floor")
}

func BenchmarkFirstMirror(b *testing.B) {
	f, round := goTree(b, 1), 0
	against(b,
		func() { f.git(f.dir, "worktree", "add", "-q", "--detach", fmt.Sprint(f.dir, round)) },
		func() { f.begin() },
		func() {
			// Nothing is removed, since ext4 is slow to reuse inodes that were just freed.
			f.finish()
			round++
			f = f.session(fmt.Sprint("s", round+1))
		})
}

func BenchmarkWarmTurn(b *testing.B) {
	for _, copies := range []int{1, 10} {
		b.Run(fmt.Sprint(copies, "x"), func(b *testing.B) {
			f, round := goTree(b, copies), 0
			f.turn(nil)
			f.turn(nil)
			const name = "src0/fmt/print.go"
			original := readFile(f.dir, name)
			against(b, func() { f.git(f.dir, "status") }, func() {
				round++
				if r := f.turn(tree{name: fmt.Sprintln(original, "//", round)}); len(r.Changes) != 1 {
					b.Fatal(r)
				}
			}, func() {})
		})
	}
}

func BenchmarkReusedMirror(b *testing.B) {
	f, round := goTree(b, 1), 1
	next := func() {
		f.finish()
		check(f.ws.Close())
		round++
		f = f.session(fmt.Sprint("s", round))
	}
	f.begin()
	next()
	against(b, func() { f.git(f.dir, "status") }, func() { f.begin() }, next)
}
