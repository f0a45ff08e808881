// Package mirror keeps a private copy of a workspace for an agent to work in,
// and finds what the agent changed there. The copy is untrusted: no link in it
// is followed, and no program is run in it. Paths are slash-separated and
// relative to the mirrored directory.
package mirror

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/repo"
	"acpbridge/adapter/internal/workspace/survey"
)

// The entries of a slot.
const (
	treeDir      = "tree"     // holds the copy, under the workspace's own name
	gitDir       = "git"      // what keeps the copy's repositories
	basesFile    = "bases"    // every file's bytes as they were copied
	manifestFile = "manifest" // what was copied
	turnFile     = "turn"     // the overlays; there from Start to Done
	cleanFile    = "clean"    // there if nothing of the last session is left
)

// Options describe a mirror.
type Options struct {
	Cache     string // the directory that holds all mirrors
	Session   string
	Source    string // the directory that is mirrored
	Contained bool   // the agent sees the mirror at the path of Source
	Transient bool   // not worth keeping for another session
	GitStore  repo.Store
}

// A Mirror is one session's copy. It is not safe for concurrent use.
type Mirror struct {
	Options
	Git           *repo.Mirror // each .git of the copy, which Sync and Collect leave to it
	lock          *flock.Flock
	slot          *os.Root
	tree          string   // within slot
	top           *os.File // the tree, kept open so that no other directory can pass for it
	bases         *bases
	manifest      manifest
	encoded       []byte // the manifest as it was last saved, for its room
	overlays      map[string]overlay
	ignoredOutput map[string]bool // ignored entries that the agent made, which Sync leaves
}

// Claim returns the session's mirror, which may be empty or out of date. It
// holds nothing that another session wrote.
func Claim(ctx context.Context, o Options) (*Mirror, error) {
	lock, err := claim(o.Cache, o.Source, o.Session)
	if err != nil {
		return nil, err
	}
	name := filepath.Base(o.Source)
	if !filepath.IsLocal(name) {
		name = "root"
	}
	m := &Mirror{Options: o, lock: lock, tree: path.Join(treeDir, name)}
	if err := m.open(ctx); err != nil {
		return nil, errors.Join(err, m.release())
	}
	return m, nil
}

func (m *Mirror) open(ctx context.Context) (err error) {
	if m.slot, err = os.OpenRoot(filepath.Join(m.Cache, slotName(m.Source, m.Session))); err != nil {
		return err
	}
	if names, _ := disk.Names(m.slot, treeDir); m.InTurn() && !exists(m.Dir()) { // the project has another name now
		if i := slices.IndexFunc(names, func(name string) bool { return !isGuard(name) }); i >= 0 {
			m.tree = path.Join(treeDir, names[i])
		}
	}
	if len(m.guards()) != guardCount || !exists(m.Dir()) || !exists(filepath.Join(m.slot.Name(), basesFile)) {
		if err := m.makeTree(); err != nil {
			return err
		}
	}
	if m.top, err = m.slot.Open(m.tree); err != nil {
		return err
	}
	if m.bases, err = openBases(m.slot); err != nil {
		return err
	}
	if data, err := m.slot.ReadFile(manifestFile); err != nil || m.manifest.decode(data) != nil || m.manifest.Bases > m.bases.end.Load() {
		m.manifest = manifest{}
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

// Dir returns the path of the copy.
func (m *Mirror) Dir() string { return filepath.Join(m.slot.Name(), m.tree) }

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
func (m *Mirror) MakeDir(name string) error { return makeDirs(m.slot, path.Join(m.tree, name)) }

func (m *Mirror) openTree() (*os.Root, error) {
	if stamp, err := disk.Lstat(m.slot, m.tree); err == nil && stamp.Mode&0o700 != 0o700 {
		_ = m.top.Chmod(0o700) // the agent locked it; opening it tells if that did not help
	}
	return m.slot.OpenRoot(m.tree)
}

// makeDirs makes name and its parents directories, whatever they were.
func makeDirs(root *os.Root, name string) error {
	dir := "."
	for part := range strings.SplitSeq(name, "/") {
		dir = disk.Join(dir, part)
		if _, err := makeDir(root, dir, 0o700); err != nil {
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
		return errors.Join(m.release(), trim(m.Cache, slotName(m.Source, m.Session)))
	}
	err := m.scrub(context.Background())
	if err == nil {
		err = m.slot.WriteFile(cleanFile, nil, 0o600)
	}
	return errors.Join(err, m.release(), trim(m.Cache, ""))
}

func (m *Mirror) release() error {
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
