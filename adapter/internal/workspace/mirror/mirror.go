// Package mirror keeps a private copy of a workspace for an agent to work in,
// and finds what the agent changed there. The copy is untrusted: no link in it
// is followed, and no program is run in it. Paths are slash-separated and
// relative to the mirrored directory.
package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/repo"
	"acpbridge/adapter/internal/workspace/survey"
	"acpbridge/adapter/internal/workspace/watch"
)

// The entries of a slot.
const (
	treeDir      = "tree"     // holds the copy, under the workspace's own name
	gitDir       = "git"      // what keeps the copy's repositories
	basesFile    = "bases"    // every file's bytes as they were copied
	manifestFile = "manifest" // what was copied
	patchesFile  = "patches"  // what later turns have changed in that
	turnFile     = "turn"     // the overlays; there from Start to Done
	cleanFile    = "clean"    // the size of the copy; there if nothing of the last session is left
	usedFile     = "used"     // the session that has or last had the slot; its time is when its agent last worked
)

// Options describe a mirror.
type Options struct {
	Cache     string // the directory that holds all mirrors
	Session   string
	Source    string // the directory that is mirrored
	Contained bool   // the agent sees the mirror at the path of Source
	Previous  string // the Place of the session's last mirror, which it gets again if that is free
	Transient bool   // not worth keeping for another session
	GitStore  repo.Store
	Watchers  *watch.Group // may be nil
}

// A Mirror is one session's copy. It is not safe for concurrent use.
type Mirror struct {
	Options
	Git      *repo.Mirror // each .git of the copy, which Sync and Collect leave to it
	lock     *flock.Flock
	slot     *os.Root
	tree     string   // within slot
	top      *os.File // the tree, kept open so that no other directory can pass for it
	bases    *bases
	manifest manifest
	saved    savedManifest
	events   *watch.Subscription
	compared *comparison    // by the last Collect, unless a Sync has come since
	again    *watch.Changes // what the next Sync has to look at, whatever has changed
	overlays map[string]overlay
	used     time.Time       // when an agent last worked in the copy
	omitted  map[string]bool // ignored entries of the workspace that are not in the copy
	ownSide  []string        // ignored entries of the copy that cannot be applied, which Sync leaves
}

// Claim returns a mirror for the session, which may be empty or out of date. It
// holds nothing that another session wrote.
func Claim(ctx context.Context, o Options) (*Mirror, error) {
	slot, lock, err := claim(o)
	if err != nil {
		return nil, err
	}
	m := &Mirror{Options: o, lock: lock, tree: treeFor(o)}
	if previous, tree, _ := strings.Cut(o.Previous, "/"); previous == slot {
		m.tree = tree
	}
	if err := m.open(ctx, slot); err != nil {
		return nil, errors.Join(err, m.release())
	}
	return m, nil
}

// Format1Place returns the Place that a session had before places were recorded.
func Format1Place(source, session string) string {
	return path.Join(digest(source)+"-"+session, treeDir, filepath.Base(source))
}

func (m *Mirror) open(ctx context.Context, slot string) (err error) {
	if m.slot, err = os.OpenRoot(filepath.Join(m.Cache, slot)); err != nil {
		return err
	}
	used, err := m.slot.Stat(usedFile)
	switch {
	case err != nil && m.InTurn() && exists(m.Dir()) && slot == digest(m.Source)+"-"+m.Session:
		err = m.placeGuards() // a turn of format 1, which had none
	case err != nil || len(m.guards()) != guardCount || !exists(m.Dir()) || !exists(filepath.Join(m.slot.Name(), basesFile)):
		err = m.makeTree()
	default:
		m.used = used.ModTime()
	}
	if err = cmp.Or(err, m.slot.WriteFile(usedFile, []byte(m.Session), 0o600)); err != nil {
		return err
	}
	m.MarkUsed(m.used)
	if m.top, err = m.slot.Open(m.tree); err != nil {
		return err
	}
	if m.bases, err = openBases(m.slot); err != nil {
		return err
	}
	if m.loadManifest() != nil || m.manifest.Bases > m.bases.end.Load() {
		m.manifest, m.saved = manifest{}, savedManifest{}
		if err := m.Done(); err != nil { // with no manifest, a turn's work cannot be told apart
			return err
		}
	}
	m.Git = repo.OpenMirror(repo.MirrorOptions{
		Source: m.Source, Copy: m.Dir(), Dir: filepath.Join(m.slot.Name(), gitDir), Contained: m.Contained, Store: m.GitStore,
	})
	if m.loadOverlays() == nil || m.slot.Remove(cleanFile) == nil {
		return nil
	}
	return errors.Join(m.Done(), m.scrub(ctx))
}

// Synced returns when the copy was last made equal to the workspace.
func (m *Mirror) Synced() time.Time { return m.manifest.Synced }

// MarkUsed records when an agent last worked in the copy.
func (m *Mirror) MarkUsed(at time.Time) {
	m.used = at
	_ = m.slot.Chtimes(usedFile, at, at) // if not, the next session only builds more
}

// InTurn reports whether Start has been called, by any process, and Done has not.
func (m *Mirror) InTurn() bool { return exists(filepath.Join(m.slot.Name(), turnFile)) }

// Done says that what Collect found is safe elsewhere.
func (m *Mirror) Done() error { return disk.IgnoreMissing(m.slot.Remove(turnFile)) }

// A Mount makes Source appear at Target in containment.
type Mount = repo.Mount

// Mounts returns what a contained agent needs, and makes the mount points.
func (m *Mirror) Mounts(s *survey.Survey, readOnlyShares bool) ([]Mount, error) {
	mounts := []Mount{{Source: m.Dir(), Target: m.Source}}
	for _, name := range s.Shared {
		if err := m.MakeDir(name); err != nil {
			return nil, err
		}
		dir := filepath.Join(m.Source, name)
		mounts = append(mounts, Mount{Source: dir, Target: dir, ReadOnly: readOnlyShares})
	}
	var tops []string
	for _, found := range s.Repos {
		tops = append(tops, found.Top)
	}
	more, err := m.Git.Mounts(tops)
	return append(mounts, more...), err
}

// MakeDir makes name a directory of the copy, ahead of Sync.
func (m *Mirror) MakeDir(name string) error { return makeDirs(m.slot, path.Join(m.tree, name), 0o700) }

func (m *Mirror) openTree() (*os.Root, error) {
	if stamp, err := disk.Lstat(m.slot, m.tree); err == nil && stamp.Mode&0o700 != 0o700 {
		_ = m.top.Chmod(0o700) // the agent locked it; opening it tells if that did not help
	}
	return m.slot.OpenRoot(m.tree)
}

// makeDirs makes name and its parents directories, whatever they were.
func makeDirs(root *os.Root, name string, perm fs.FileMode) error {
	dir := "."
	for part := range strings.SplitSeq(name, "/") {
		dir = disk.Join(dir, part)
		if _, err := makeDir(root, dir, perm); err != nil {
			return err
		}
	}
	return nil
}

// makeDir makes name a directory that its owner can use, and returns its stamp.
func makeDir(root *os.Root, name string, perm fs.FileMode) (disk.Stamp, error) {
	stamp, err := disk.Lstat(root, name)
	switch {
	case err == nil && stamp.Mode.IsDir() && stamp.Mode&0o700 == 0o700:
		return stamp, nil
	case err == nil && stamp.Mode.IsDir():
		err = root.Chmod(name, perm|0o700)
	case err == nil:
		err = errors.Join(root.Remove(name), root.Mkdir(name, perm|0o700))
	default:
		err = root.Mkdir(name, perm|0o700)
	}
	if err != nil {
		return stamp, err
	}
	return disk.Lstat(root, name)
}

// Close removes all that the session left in the mirror, and offers it to other
// sessions. In a turn it leaves the mirror as it is, for Collect.
func (m *Mirror) Close() error {
	if m.Damaged() || m.InTurn() {
		return m.release()
	}
	if m.Transient {
		return errors.Join(m.release(), trim(m.Cache, filepath.Base(m.slot.Name())))
	}
	err := cmp.Or(m.scrub(context.Background()), m.unlinkNeighbours())
	if err == nil {
		err = m.saveManifest(watch.Everything()) // with the stamps of the directories, which the next session then need not list
	}
	if err == nil {
		err = m.slot.WriteFile(cleanFile, fmt.Append(nil, m.manifest.Root.bytes()+m.manifest.Bases), 0o600)
	}
	return errors.Join(err, m.release(), trim(m.Cache, ""))
}

func (m *Mirror) release() error {
	m.events.Close()
	if m.bases != nil {
		m.bases.file.Close()
	}
	if m.top != nil {
		m.top.Close()
	}
	if m.slot != nil {
		m.slot.Close()
	}
	return m.lock.Close()
}
