package repo

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/disk"
)

// The entries of a mirror's own directory.
const (
	stateFile = "state"
	lentDir   = "lent" // where containment shows the real git directories, for objects that cannot be linked
)

// SideDir is where a mirror's own directory has the copies of the git directories that lie outside the workspace.
const SideDir = "dirs"

// MirrorOptions describe the git side of a mirror. All paths are absolute, without links.
type MirrorOptions struct {
	Source    string // the directory that is mirrored
	Copy      string // its copy
	Dir       string // for the Mirror's own use, on the same file system
	Contained bool   // the agent sees Copy at the path of Source
	Store     Store
}

// A Mirror keeps the git directories of a workspace's copy. It is not safe for concurrent use.
// Work trees are named by their real paths.
type Mirror struct {
	MirrorOptions
	state     mirrorState
	collected *Snapshot // the copy as it was last collected, since the last Sync
	actual    *Snapshot // an outline of the user's repositories at the last Sync
}

// mirrorState is what another process needs to collect a turn, or to take the copy over.
type mirrorState struct {
	Place   place
	Site    site
	Roots   map[string]*node
	Configs map[string]resolvedConfig
	Plan    Plan      // without what is held
	Base    *Snapshot // the copy as the turn found it
	Shown   bool      // Base has the held change
}

type place struct{ Source, Copy, Dir string }

func (o MirrorOptions) place() place { return place{o.Source, o.Copy, o.Dir} }

// OpenMirror returns the mirror as it was left, or an empty one.
func OpenMirror(o MirrorOptions) *Mirror {
	m := &Mirror{MirrorOptions: o}
	data, err := os.ReadFile(filepath.Join(o.Dir, stateFile))
	if err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&m.state) != nil {
		m.state = mirrorState{}
	}
	if m.state.Roots == nil {
		m.state.Roots = map[string]*node{}
	}
	if m.state.Configs == nil {
		m.state.Configs = map[string]resolvedConfig{}
	}
	if m.state.Base != nil && m.state.Place != o.place() {
		m.state.move(o)
	}
	m.state.Place = o.place()
	return m
}

// move follows a workspace or a copy that has moved, so that an interrupted turn can still be collected.
func (s *mirrorState) move(to MirrorOptions) {
	var workspace, copies mapping
	workspace.add(s.Place.Source, to.Source)
	copies.add(s.Place.Copy, to.Copy)
	copies.add(s.Place.Dir, to.Dir)
	moved := site{NoPush: s.Site.NoPush}
	for _, pair := range s.Site.At {
		moved.At.add(workspace.out(pair.Real), copies.out(pair.Other))
	}
	for _, pair := range s.Site.Seen { // the files still name the old places
		moved.Seen.add(workspace.out(pair.Real), pair.Other)
	}
	s.Site, s.Base.Site = moved, moved
	s.Roots, s.Base.Dirs, s.Base.Trees = moveKeys(s.Roots, workspace), moveKeys(s.Base.Dirs, workspace), moveKeys(s.Base.Trees, workspace)
	for top, gitDir := range s.Base.Trees {
		s.Base.Trees[top] = workspace.out(gitDir)
	}
	for _, names := range [][]string{s.Plan.Tops, s.Plan.Absent, s.Plan.Linked} {
		for i, name := range names {
			names[i] = workspace.out(name)
		}
	}
}

func moveKeys[V any](old map[string]V, m mapping) map[string]V {
	moved := make(map[string]V, len(old))
	for path, value := range old {
		moved[m.out(path)] = value
	}
	return moved
}

func shortDigest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return fmt.Sprintf("%x", sum[:5])
}

// site says where the copy has each of the roots. The .git of a work tree stays in it.
func (m *Mirror) site(roots map[string]bool, trees map[string]string) site {
	var s site
	s.At.add(m.Source, m.Copy)
	for _, root := range slices.Sorted(maps.Keys(roots)) {
		if filepath.Base(root) != ".git" || trees[filepath.Dir(root)] != root {
			s.At.add(root, filepath.Join(m.Dir, SideDir, shortDigest(root), filepath.Base(root)))
		}
	}
	if !m.Contained {
		s.Seen = s.At
	}
	return s
}

// lender returns where the agent sees a real git directory.
func (m *Mirror) lender(root string) string {
	if m.Contained {
		return filepath.Join(m.Dir, lentDir, shortDigest(root))
	}
	return root
}

// A Mount makes Source appear at Target in containment.
type Mount struct {
	Source, Target string
	ReadOnly       bool
}

// Mounts returns what a contained agent needs beside the copy itself, and makes the mount points.
func (m *Mirror) Mounts(tops []string) (mounts []Mount, err error) {
	trees := gitDirsOf(tops)
	roots := rootsOf(trees)
	s := m.site(roots, trees)
	for _, root := range slices.Sorted(maps.Keys(roots)) {
		mounts = append(mounts, Mount{root, m.lender(root), true})
		err = errors.Join(err, os.MkdirAll(m.lender(root), 0o700))
	}
	for _, side := range s.At[1:] {
		mounts = append(mounts, Mount{side.Other, side.Real, false})
		err = errors.Join(err, os.MkdirAll(side.Other, 0o700))
	}
	return mounts, err
}

// A Plan says what the mirror's repositories are to show in a turn.
type Plan struct {
	Tops   []string // the work trees, whose directories the copy has
	Absent []string // tracked files and directories that the copy lacks
	Linked []string // ignored directories that are links in the copy
	Held   *Change  // shown over the user's state, even where they conflict
	NoPush bool
}

// Sync makes the repositories of the copy equal to the user's, and starts a turn. If the
// held change cannot be shown, the turn goes on without it, and notShown says why.
func (m *Mirror) Sync(ctx context.Context, p Plan) (notShown, err error) {
	j := &job{Store: m.Store}
	defer j.close()
	trees := gitDirsOf(p.Tops)
	roots := rootsOf(trees)
	m.actual = site{outline: true}.snapshot(roots, trees, m.actual)
	before := m.state
	m.collected = nil
	m.state.Site, m.state.Plan, m.state.Shown = m.site(roots, m.actual.Trees), p, false
	m.state.Plan.Held = nil
	m.state.Site.NoPush = p.NoPush
	for root := range m.state.Roots {
		if !roots[root] {
			delete(m.state.Roots, root)
			_ = removeAll(filepath.Join(m.Dir, SideDir, shortDigest(root))) // if it has one; it is in nobody's way
		}
	}
	m.addLinkedTrees(m.actual)
	if err := m.writeLinks(m.actual.Trees); err != nil {
		return nil, err
	}
	wrote := false
	for root := range roots {
		c := &copier{site: m.state.Site, root: root, lender: m.lender(root), rewrites: m.rewrites(ctx, j, root, m.actual, p), replaced: map[string]*node{}}
		if err := m.syncRoot(c); err != nil {
			return nil, err
		}
		m.refreshIndexes(ctx, j, c)
		wrote = wrote || c.wrote
	}
	if held := p.Held.sound(); held != nil {
		// Git may run in the copy here, where each of its files has just been made the user's.
		w := &writer{job: j, site: m.state.Site, force: true}
		notShown = w.apply(context.WithoutCancel(ctx), held)
		m.state.Shown = notShown == nil
	}
	if p.Held != nil && p.Held.Broken != "" {
		notShown = errors.New(p.Held.Broken)
	}
	m.state.Base = m.snapshot(roots, slices.Concat(p.Tops, p.Held.sound().tops()))
	if !wrote && before.Base != nil && before.Base.Equal(m.state.Base) && before.Shown == m.state.Shown &&
		reflect.DeepEqual(before.Site, m.state.Site) && slices.Equal(before.Plan.Absent, p.Absent) && slices.Equal(before.Plan.Linked, p.Linked) {
		return notShown, nil
	}
	return notShown, m.save()
}

// syncRoot copies until the user's git has left a whole pass alone, so that the copy is of one moment.
func (m *Mirror) syncRoot(c *copier) error {
	if m.state.Roots[c.root] == nil {
		m.state.Roots[c.root] = &node{}
	}
	if err := os.MkdirAll(filepath.Dir(c.copy(".")), 0o700); err != nil {
		return err
	}
	for pass := range 4 {
		c.start, c.changed = time.Now(), false
		if err := c.syncDir(m.state.Roots[c.root], "."); err != nil {
			return err
		}
		if !c.wrote || pass > 0 && !c.changed {
			break
		}
	}
	return nil
}

// refreshIndexes tells each index that has replaced an earlier copy of the times of the mirror's files.
// Git runs the user's filters for that, on files that have just been made the user's.
func (m *Mirror) refreshIndexes(ctx context.Context, j *job, c *copier) {
	w := &writer{job: j, site: m.state.Site}
	for top, gitDir := range m.actual.Trees {
		if n := c.replaced[filepath.Join(gitDir, "index")]; n != nil && n.Copy != (disk.Stamp{}) {
			git := w.git(gitDir)
			git.workTree = w.At.out(top)
			refreshIndex(context.WithoutCancel(ctx), git)
			n.Copy = stampOf(filepath.Join(git.gitDir, "index"))
		}
	}
}

// Scrub removes what a session did to the repositories of the copy.
func (m *Mirror) Scrub(ctx context.Context) error {
	if m.state.Base == nil {
		return nil
	}
	p := m.state.Plan
	p.Tops = slices.DeleteFunc(slices.Clone(p.Tops), func(top string) bool { return !m.hasDir(top) })
	_, err := m.Sync(ctx, p)
	return err
}

// Has reports whether the .git of a work tree in the copy is the user's.
func (m *Mirror) Has(top string) bool { return m.state.Base != nil && m.state.Base.Trees[top] != "" }

// hasDir reports whether the copy has a directory for a real one, with no link on the way.
func (m *Mirror) hasDir(dir string) bool {
	rel, ok := paths.Rel(m.Source, dir)
	at := filepath.Join(m.Copy, rel)
	return ok && stampOf(at).Mode.IsDir() && resolveLinks(at) == at
}

// addLinkedTrees adds the linked work trees that lie in ignored directories, where nobody looks for a .git.
func (m *Mirror) addLinkedTrees(s *Snapshot) {
	for gitDir := range s.Dirs {
		if !isLinked(gitDir) {
			continue
		}
		if top := s.top(gitDir); s.Trees[top] == "" && m.hasDir(top) && s.Site.link(top) == gitDir {
			s.Trees[top] = gitDir
		}
	}
}

// tops returns the work trees that a change makes or ties anew.
func (c *Change) tops() (tops []string) {
	for _, d := range c.dirs() {
		if filepath.Base(d.dir()) == ".git" && d.Created {
			tops = append(tops, filepath.Dir(d.dir()))
		}
	}
	if c != nil {
		tops = append(tops, namesOf(c.Links)...)
	}
	return tops
}

// snapshot reads the copy. It looks for repositories in the given work trees, and nowhere that an agent's files lead.
func (m *Mirror) snapshot(known map[string]bool, tops []string) *Snapshot {
	s, roots, trees := m.state.Site, map[string]bool{}, map[string]string{}
	for root := range known {
		if at := s.At.out(root); resolveLinks(at) == at {
			roots[root] = true
		}
	}
	for _, top := range tops {
		own := filepath.Join(top, ".git")
		if !m.hasDir(top) {
			continue
		}
		if exists(filepath.Join(s.At.out(own), "HEAD")) && stampOf(s.At.out(own)).Mode.IsDir() {
			roots[own], trees[top] = true, own
		} else if gitDir := s.link(top); gitDir != "" {
			trees[top] = gitDir
		}
	}
	taken := s.snapshot(roots, trees, m.state.Base)
	m.addLinkedTrees(taken)
	return taken
}

func (m *Mirror) save() error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(m.state); err != nil {
		return err
	}
	name := filepath.Join(m.Dir, stateFile)
	if err := writeFile(name+".new", data.String()); err != nil {
		return err
	}
	return disk.Replace(name+".new", name)
}
