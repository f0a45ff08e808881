//go:build e2e && linux

package bench

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"acpbridge/adapter/internal/test/e2e/harness"
)

const roundTrip = 50 * time.Millisecond

// newRemoteWorld returns a user whose agent is behind sshd and a slow network.
func newRemoteWorld(b *testing.B) (w, far *harness.World, ssh *harness.SSH) {
	w, far = harness.New(b), harness.New(b)
	ssh = w.SSHTo(far, harness.SSHOptions{RoundTrip: roundTrip})
	configureRemote(w, ssh.Command)
	return w, far, ssh
}

func configureRemote(w *harness.World, command []string) {
	w.Configure("default_agent = \"floor\"\nmax_agents = 64\n[agents.floor]\ncommand = [\"floor\", \"agent\"]\nremote = \"far\"\n" + harness.RemoteTable("far", command))
}

func firstSync(b *testing.B) []row {
	w, far, ssh := newRemoteWorld(b)
	files := copyGoSource(b, w)
	copies := 0
	elsewhere := func(of *harness.World) string {
		copies++
		return of.Path(fmt.Sprintf("~/copy%d", copies))
	}
	var bridgeBytes, rsyncBytes int64
	counting := func(bytes *int64, f func()) time.Duration {
		defer syscall.Sync()
		before := ssh.Sent.Load()
		took := whole(f)()
		*bytes = ssh.Sent.Load() - before
		return took
	}
	shell, host := ssh.Command[:len(ssh.Command)-1], ssh.Command[len(ssh.Command)-1]
	got, floor := pairs(5, func() time.Duration {
		w.Setenv("XDG_CACHE_HOME", elsewhere(w))
		configureRemote(w, append(ssh.Command[:len(ssh.Command):len(ssh.Command)], "env", "XDG_CACHE_HOME="+elsewhere(far)))
		h := startHost(b, w, "acp-mcp")
		defer h.stop()
		return counting(&bridgeBytes, func() { h.turn("", "say 1") })
	}, func() time.Duration {
		return counting(&rsyncBytes, func() { w.Run("rsync", "-az", "-e", strings.Join(shell, " "), "./", host+":"+elsewhere(far)) })
	})
	const floorIs = "`rsync -az`"
	return []row{
		timed(fmt.Sprintf("First turn over ssh in Go's `src` tree (%d files and `.git`)", files), floorIs, 1.5, got, floor),
		{measure: "Bytes sent for that", floorIs: floorIs, bridge: float64(bridgeBytes) / (1 << 20), floor: float64(rsyncBytes) / (1 << 20), unit: "MiB", ratio: 1.5},
	}
}

// remoteTurn counts round trips by how much longer a turn takes when each of them does.
func remoteTurn(b *testing.B) []row {
	w, _, ssh := newRemoteWorld(b)
	copyGoSource(b, w)
	turn := editing(startHost(b, w, "acp-mcp"), "net/http/server.go")
	turn()
	with := func(delay time.Duration) sample {
		return func() time.Duration {
			ssh.SetRoundTrip(delay)
			w.Write("fmt/doc.go", w.Read("fmt/doc.go")+"// the user's line\n")
			return turn()
		}
	}
	const samples = 21
	before := ssh.Sent.Load() + ssh.Received.Load()
	got, floor := pairs(samples, with(roundTrip), with(0))
	bytes := ssh.Sent.Load() + ssh.Received.Load() - before
	const longTrip = time.Second // beside which the machine's noise is small
	long, _ := pairs(3, with(longTrip), with(0))
	return []row{
		{measure: "Warm turn in that tree, a line added on each side", floorIs: "the same with no delay", bridge: ms(got), floor: ms(floor), unit: "ms", limit: ms(floor + 7*roundTrip/2)},
		{measure: "Round trips in that turn, to the nearest", bridge: float64((long - floor + longTrip/2) / longTrip), unit: "trips", limit: 3},
		{measure: "Bytes in that turn, both ways", bridge: float64(bytes) / (2 * samples) / 1024, unit: "KiB", limit: 64},
	}
}

// remoteCost is what 32 idle sessions add on the bridge's machine, in a project of 1,000 files.
func remoteCost(b *testing.B) []row {
	const sessions = 32
	w, _, _ := newRemoteWorld(b)
	for i := range 1000 {
		w.Write(fmt.Sprintf("package%d/file%d.go", i/10, i), strings.Repeat(fmt.Sprintln("// line", i), 300))
	}
	commit(w)
	h := startHost(b, w, "acp-mcp")
	h.turn("", "say 1")
	before := usageOf(w)
	var ids []string
	for range sessions {
		ids = append(ids, h.turn("", "say 1").Session)
	}
	started := usageOf(w)
	for _, id := range ids {
		h.turn(id, "edit package0/file0.go")
	}
	worked := usageOf(w)
	const rest = 30 * time.Second
	time.Sleep(rest)
	rested := usageOf(w)
	return []row{
		{measure: "Memory for each remote session: bridge, supervisor and ssh", bridge: (worked.mebibytes - before.mebibytes) / sessions, unit: "MiB", limit: 20},
		{measure: "The bridge's open files for each", bridge: float64(worked.files-before.files) / sessions, unit: "files", limit: 20},
		{measure: "CPU for a warm turn of one", bridge: ms(worked.cpu-started.cpu) / sessions, unit: "ms", limit: 100},
		{measure: "CPU for an idle minute of one", bridge: ms(rested.cpu-worked.cpu) / sessions / rest.Minutes(), unit: "ms", limit: 100},
	}
}

type usage struct {
	mebibytes float64 // the proportional set, which counts shared pages once
	cpu       time.Duration
	files     int
}

func usageOf(w *harness.World) (u usage) {
	for _, p := range w.Processes() {
		dir := fmt.Sprint("/proc/", p.PID)
		kib, _ := strconv.ParseFloat(regexp.MustCompile(`\nPss:\s*(\d+)`).FindStringSubmatch(w.Read(dir + "/smaps_rollup"))[1], 64)
		u.mebibytes += kib / 1024
		threads, _ := os.ReadDir(dir + "/task")
		for _, thread := range threads {
			nanoseconds, _ := strconv.ParseInt(strings.Fields(w.Read(dir + "/task/" + thread.Name() + "/schedstat"))[0], 10, 64)
			u.cpu += time.Duration(nanoseconds)
		}
		if files, _ := os.ReadDir(dir + "/fd"); strings.HasSuffix(p.Args[0], "acp-mcp") {
			u.files = len(files)
		}
	}
	return u
}
