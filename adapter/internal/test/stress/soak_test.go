//go:build linux

package stress

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sourcegraph/conc"
	"go.uber.org/goleak"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/test/testkit"
	"acpbridge/adapter/internal/workspace"
)

const (
	soakSessions = 32
	soakIdle     = 40 * time.Millisecond
	spareMirrors = 2 // kept for reuse, in each workspace
)

// TestSoak runs many sessions in one workspace, with turns that are cancelled,
// crash and lose their process at random.
func TestSoak(t *testing.T) {
	w := newWorld(t, fmt.Sprintf("max_agents = %d\nidle_timeout = %q", soakSessions, soakIdle), nil)
	cfg, err := config.Parse("config.toml", []byte(w.config), config.DirsIn(w.home))
	check(t, err)
	goroutines, descriptors := goleak.IgnoreCurrent(), openFiles(t)

	pool := session.NewPool(session.Options{Config: cfg})
	defer pool.Close()
	var users conc.WaitGroup
	for i := range soakSessions {
		u := &user{t: t, w: w, pool: pool, rand: random(i), name: fmt.Sprintf("u%d", i)}
		users.Go(func() { u.work(size(8, 10_000/soakSessions+1)) })
	}
	users.Wait()
	sessions, warnings := pool.List()
	if len(sessions) != soakSessions || len(warnings) > 0 {
		t.Errorf("%d sessions are stored, with the warnings %q", len(sessions), warnings)
	}
	pool.Close()

	if left := w.processes(); len(left) > 0 {
		t.Errorf("the processes %v outlive the pool", left)
	}
	goleak.VerifyNone(t, goroutines)
	for _, file := range openFiles(t) {
		if !slices.Contains(descriptors, file) {
			t.Errorf("%s is still open", file)
		}
	}
	expectSpareMirrorsOnly(t, cfg.Dirs.Cache)
}

// expectSpareMirrorsOnly checks that all mirrors but the spare ones are gone.
func expectSpareMirrorsOnly(t *testing.T, cache string) {
	mirrors := 0
	check(t, filepath.WalkDir(cache, func(_ string, entry os.DirEntry, err error) error {
		if err == nil && entry.Name() == "README" {
			mirrors++
		}
		return err
	}))
	if mirrors > spareMirrors {
		t.Errorf("%d mirrors are left of %d sessions", mirrors, soakSessions)
	}
}

func openFiles(t *testing.T) []string {
	entries, err := os.ReadDir("/proc/self/fd")
	check(t, err)
	var files []string
	for _, entry := range entries {
		if file, err := os.Readlink("/proc/self/fd/" + entry.Name()); err == nil {
			files = append(files, file)
		}
	}
	return files
}

// A user takes the turns of one session. Each turn has a word of its own, and
// its agent says and writes no other.
type user struct {
	t    *testing.T
	w    *world
	pool *session.Pool
	rand *rand.Rand
	name string // and of the user's file

	session string
	file    string // what the reports say that it holds
	doomed  bool   // the agent may exit during this turn
}

// A play is a kind of turn.
type play struct {
	weight int
	script string // WORD and FILE are replaced
	cancel bool   // at a random moment
	ends   []turn.Status
}

func plays() []play {
	done, cancelled, failed := turn.Done, turn.Cancelled, turn.Failed
	return []play{
		{40, "say WORD", false, []turn.Status{done}},
		{10, "chunks 200 WORD", false, []turn.Status{done}},
		{10, "put FILE WORD\nsay WORD", false, []turn.Status{done}},
		{4, "write FILE WORD\nread FILE\nsay $result", false, []turn.Status{done}},
		{4, "ask execute Run\nif allow say WORD", false, []turn.Status{done}},
		{2, "terminal printf WORD\nsay $result", false, []turn.Status{done}},
		{2, "spawn sleep 600\nsay WORD", false, []turn.Status{done}},
		{3, "say WORD\nstop end_turn\nagain", false, []turn.Status{done}},
		{3, "say WORD\nstop end_turn\nexit 0", false, []turn.Status{done}},
		{3, "say WORD\nput FILE WORD\nexit 3", false, []turn.Status{failed}},
		{8, "say WORD\nput FILE WORD\nwait cancel\nchunks 50 WORD", true, []turn.Status{cancelled}},
		{8, "chunks 50 WORD\nput FILE WORD", true, []turn.Status{done, cancelled}},
		{3, "say WORD\nask execute Run\nterminal sleep 600", true, []turn.Status{cancelled}},
	}
}

func (u *user) work(turns int) {
	var deck []play
	for _, p := range plays() {
		deck = append(deck, slices.Repeat([]play{p}, p.weight)...)
	}
	for i := 0; i < turns && !u.t.Failed(); i++ {
		p := deck[u.rand.IntN(len(deck))]
		word := fmt.Sprintf("%s-%d.", u.name, i)
		if err := u.take(p, word); err != nil {
			u.t.Errorf("turn %s (%q): %v", word, p.script, err)
		}
		u.doomed = u.doomed && p.cancel || strings.HasSuffix(p.script, "exit 0")
		switch u.rand.IntN(30) {
		case 0:
			time.Sleep(soakIdle + time.Duration(u.rand.NormFloat64()*float64(time.Millisecond))) // to race with the reaper
		case 1:
			if err := u.pool.End(u.t.Context(), u.session); err != nil {
				u.t.Errorf("ending after %s: %v", word, err)
			}
		}
	}
}

func (u *user) take(p play, word string) error {
	prompt := strings.NewReplacer("WORD", word, "FILE", u.name).Replace(p.script)
	live, err := u.pool.Start(session.Request{Session: u.session, Dir: u.w.dir, Prompt: prompt, Attended: true})
	if err != nil {
		return err
	}
	u.session = live.Session()
	if p.cancel {
		defer time.AfterFunc(time.Duration(u.rand.ExpFloat64()*float64(10*time.Millisecond)), live.Cancel).Stop()
	}
	res, err := attend(live)
	if err != nil {
		return err
	}

	said, err := live.Said(0)
	switch {
	case err != nil:
		return err
	case strings.TrimSpace(strings.ReplaceAll(said, word, "")) != "":
		return fmt.Errorf("another turn's text is in %q", said)
	case u.doomed && res.Status == turn.Failed:
	case !slices.Contains(p.ends, res.Status), res.Status != turn.Cancelled && !strings.HasPrefix(res.Answer, word):
		return fmt.Errorf("the result is %+v", res)
	case res.Status == turn.Done && strings.Contains(p.script, "FILE") && len(res.Changes) != 1:
		return fmt.Errorf("the change is not in %+v", res)
	}
	return u.settle(res.Changes, word)
}

// settle applies or discards what is held, and checks that the reports are true.
func (u *user) settle(changes change.Set, word string) error {
	if len(changes) > 0 && changes[0].State == change.Held {
		if got := u.w.read(u.name); got != u.file {
			return fmt.Errorf("a held change wrote %q", got)
		}
		settle := u.pool.Discard
		if u.rand.IntN(2) == 0 {
			settle = func(id string) (change.Report, error) {
				return u.pool.Apply(u.t.Context(), id, workspace.ApplyOptions{})
			}
		}
		report, err := settle(u.session)
		if changes = report.Changes; err != nil {
			return err
		}
	}
	for _, c := range changes {
		if c.Path != u.name || c.State != change.Applied && c.State != change.Discarded {
			return fmt.Errorf("an unexpected change: %+v", c)
		}
		if c.State == change.Applied {
			u.file = word
		}
	}
	// An agent that dies can leave its own file empty.
	if got := u.w.read(u.name); got != u.file && (got != "" || !u.doomed) {
		return fmt.Errorf("the file holds %q, but the reports say %q", got, u.file)
	}
	u.file = u.w.read(u.name)
	return nil
}

// attend allows all that a turn asks, until it ends.
func attend(live *turn.Turn) (res turn.Result, err error) {
	for res = range live.Follow(0, time.Second) {
		if res.Question != nil {
			_ = live.Respond(res.Question.ID, turn.Answer{Allow: true}) // a cancel may have withdrawn it
		}
		if res.Seconds > testkit.Patience.Seconds() {
			return res, fmt.Errorf("it does not end: %+v", res)
		}
	}
	return res, nil
}
