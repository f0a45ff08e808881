package watch

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"acpbridge/adapter/internal/workspace/disk"
)

// A follower is a subscriber that watches every directory.
type follower struct {
	*testing.T
	*Subscription
	root string
}

func newRoot(t *testing.T, dirs ...string) string {
	base, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	root := filepath.Join(base, "parent", "root")
	for _, dir := range dirs {
		check(t, os.MkdirAll(filepath.Join(root, dir), 0o755))
	}
	m := openMounts(root)
	if m == nil {
		t.Skip("the temporary directory is on a file system that is not watched")
	}
	m.close()
	return root
}

func follow(t *testing.T, g *Group, root string) follower {
	f := follower{t, g.Subscribe(root), root}
	t.Cleanup(f.Close)
	f.want(".")
	return f
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f follower) write(name string) {
	check(f.T, os.WriteFile(filepath.Join(f.root, name), []byte("x"), 0o644))
}

func (f follower) rename(from, to string) {
	check(f.T, os.Rename(filepath.Join(f.root, from), filepath.Join(f.root, to)))
}

// want takes the changes, and watches the directories in them.
func (f follower) want(want ...string) {
	f.Helper()
	if quiet := f.Quiet(); quiet != (len(want) == 0) {
		f.Errorf("Quiet() = %v before %q", quiet, want)
	}
	changes := f.Take()
	got := namesIn(changes, ".")
	if slices.Sort(got); !slices.Equal(got, want) {
		f.Errorf("changes = %q, want %q", got, want)
	}
	top, err := os.OpenRoot(f.root)
	check(f.T, err)
	defer top.Close()
	check(f.T, disk.Walk(f.Context(), top, func(_ *disk.Crew, dir disk.Folder, _ disk.Stamp) error {
		f.watchAll(dir, changes)
		return nil
	}))
}

func (f follower) watchAll(dir disk.Folder, changes *Changes) {
	if changes.All() {
		f.Watch(dir)
	}
	names, _ := dir.Names()
	for _, name := range names {
		if sub, err := dir.Enter(name); err == nil {
			f.watchAll(sub, changes.In(name))
			sub.Close()
		}
	}
}

func namesIn(c *Changes, dir string) (names []string) {
	if c.All() {
		return []string{dir}
	}
	for name := range c.Names {
		names = append(names, namesIn(c.In(name), disk.Join(dir, name))...)
	}
	return names
}

func TestSubscriptionsShareAWatcher(t *testing.T) {
	g, root := new(Group), newRoot(t, "a/b", "c")
	first, second := follow(t, g, root), follow(t, g, root)
	first.write("a/b/x")
	first.want("a/b/x")
	first.want()
	first.write("c/y")
	first.Close()
	second.want("a/b/x", "c/y")
	left := g.budget.left.Load()
	if second.Close(); len(g.watchers) != 0 || g.budget.left.Load() != left+4 {
		t.Errorf("%d watchers are left, and %d of 4 watches were given back", len(g.watchers), g.budget.left.Load()-left)
	}
}

func TestMovedDirectoryIsKnownByItsNewName(t *testing.T) {
	f := follow(t, new(Group), newRoot(t, "a/b", "c/d"))
	f.rename("a", "moved")
	f.rename("c", "../outside")
	f.want("a", "c", "moved")
	f.write("moved/b/x")
	f.write("../outside/d/x")
	f.want("moved/b/x")
}

func TestReplacedRootOrParentChangesEverything(t *testing.T) {
	for _, name := range []string{".", ".."} {
		f := follow(t, new(Group), newRoot(t, "a"))
		f.rename(name, "../../old")
		check(t, os.MkdirAll(filepath.Join(f.root, "a"), 0o755))
		f.want(".")
		f.write("a/x")
		f.want("a/x")
	}
}

func TestOverflowChangesEverything(t *testing.T) {
	text, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	check(t, err)
	limit, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	if limit > 1<<17 {
		t.Skip("the queue is too long to fill")
	}
	f := follow(t, new(Group), newRoot(t, "a", "b", "c"))
	f.write("a/x")
	f.write("b/x")
	for i := range limit { // they alternate, since equal events in a row are merged
		check(t, os.Chmod(filepath.Join(f.root, []string{"a/x", "b/x"}[i%2]), 0o644))
	}
	f.want(".")
	f.write("c/x")
	f.want("c/x")
}

func TestTreeOverTheBudgetGivesItsWatchesBack(t *testing.T) {
	g := new(Group)
	g.budget.once.Do(func() { g.budget.left.Store(3) })
	large := follow(t, g, newRoot(t, "a", "b"))
	large.want()
	check(t, os.Mkdir(filepath.Join(large.root, "c"), 0o755))
	large.want("c")
	large.want(".")
	large.want(".")
	follow(t, g, newRoot(t, "a", "b")).want()
}

func TestOnlyLocalFileSystemsAreWatched(t *testing.T) {
	var table strings.Builder
	for i, m := range [][2]string{
		{"/", "ext4"}, {"/home", "nfs4"}, {"/home/local", "xfs"}, {`/mnt/my\040disk`, "9p"},
		{"/srv/project/far", "fuse.sshfs"}, {"/opt", "btrfs"}, {"/opt", "virtiofs"},
	} {
		fmt.Fprintf(&table, "%d 1 8:1 / %s rw shared:1 - %s source rw\n", i, m[0], m[1])
	}
	for root, want := range map[string]bool{
		"/tmp/p": true, "/home/p": false, "/home/local/p": true, "/homework": true, "/mnt/my disk/p": false,
		"/srv/project": false, "/srv/project/near": true, "/opt/p": false,
	} {
		if got := allLocal(mountsOf(root, table.String())); got != want {
			t.Errorf("%s is local: %v, want %v", root, got, want)
		}
	}
	if allLocal(mountsOf("/p", "")) {
		t.Error("a root on no known mount is local")
	}
}
