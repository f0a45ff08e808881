package far

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"acpbridge/adapter/internal/remote/tree"
	"acpbridge/adapter/internal/remote/wire"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/watch"
	"acpbridge/sandbox"
)

// maxText is the size of the largest file that is read for an agent.
const maxText = 16 << 20

var (
	errNoMirror  = errors.New("no mirror is open")
	errOutOfStep = errors.New("the two ends do not agree on what the mirror holds")
)

// A mirror is the far copy of the near end's. It is untrusted: no link in it is followed, and git is run in it only as the agent would run it.
type mirror struct {
	cache string
	slot  atomic.Pointer[slot]

	mu      sync.Mutex
	base    *os.Root
	state   state
	index   *tree.Index
	pending *tree.Index // after the last pull, until the near end shows that it has that

	watchers watch.Group
	changes  *watch.Subscription // since the last survey
	watched  bool                // every directory of that survey is
}

func (m *mirror) open(ctx context.Context, stream *wire.Stream, o wire.Open) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.base != nil {
		return errors.New("a mirror is open already")
	}
	s, err := slotsIn(m.cache).claim(ctx, o)
	if err != nil {
		return err
	}
	if s.dir, err = sandbox.RealPath(s.dir); err != nil {
		return err
	}
	m.slot.Store(s)
	m.state, m.index, m.pending = s.load(), tree.LoadIndex(s.path(indexFile)), tree.LoadIndex(s.path(pendingFile))
	if err := os.MkdirAll(s.path(baseDir), 0o700); err != nil {
		return err
	}
	if m.base, err = os.OpenRoot(s.path(baseDir)); err != nil {
		return err
	}
	m.changes = m.watchers.Subscribe(m.base.Name())
	isSound := m.state.Clean && m.agree(o.Version) == nil && m.hasTree()
	switch {
	case !isSound && o.Collect:
		return wire.ErrGone
	case !isSound:
		if err := m.reset(ctx); err != nil {
			return err
		}
	}
	opened := wire.Opened{Slot: s.number(), Base: filepath.ToSlash(m.base.Name()), Version: m.index.Version, Setup: m.state.Setup}
	if err := stream.Reply(opened, nil); err != nil || o.Version == opened.Version {
		return err
	}
	return m.index.Send(stream)
}

func (m *mirror) hasTree() bool {
	stamp, err := disk.Lstat(m.base, m.slot.Load().layout.Tree)
	return err == nil && stamp.Mode.IsDir()
}

// agree makes the index that of the near end.
func (m *mirror) agree(version string) error {
	s, pending := m.slot.Load(), m.pending
	switch {
	case m.base == nil:
		return errNoMirror
	case version == m.index.Version:
		return nil
	case pending == nil || version == "" || version != pending.Version:
		return errOutOfStep
	}
	m.index, m.pending = pending, nil
	if os.Rename(s.path(pendingFile), s.path(indexFile)) == nil {
		return nil
	}
	return m.index.Save(s.path(indexFile))
}

// reset removes all that is not as the index has it, ignored files too, so that the index is true.
func (m *mirror) reset(ctx context.Context) error {
	s := m.slot.Load()
	var doomed []string
	outermost, _, _ := strings.Cut(s.layout.Tree, "/") // An agent may have made something beside the tree.
	items, err := tree.List(ctx, m.base, []string{outermost, s.layout.Git}, tree.ListOptions{Include: func(name string, isDir bool) bool {
		stays := m.index.Has(name) || isDir && tree.Within(name, s.layout.Tree)
		if !stays {
			doomed = append(doomed, name)
		}
		return stays
	}})
	if err != nil {
		return err
	}
	plan := m.index.Compare(m.base, items)
	doomed = append(doomed, plan.Skipped...)
	for _, item := range plan.Changed {
		if m.index.Has(item.Name) {
			doomed = append(doomed, item.Name)
		}
	}
	for _, name := range doomed {
		if err := disk.RemoveAll(m.base, name); err != nil {
			return err
		}
	}
	if items, err = tree.List(ctx, m.base, s.layout.Dirs(), tree.ListOptions{}); err != nil {
		return err
	}
	m.index = m.index.After(tree.Delta{Version: rand.Text(), Removed: m.index.Compare(m.base, items).Removed})
	m.state = state{Session: m.state.Session, Clean: true}
	if err := m.index.Save(s.path(indexFile)); err != nil {
		return err
	}
	return s.save(m.state)
}

// push leaves alone what the agent has written since the last pull, unless the same file comes.
// It calls refresh with each work tree whose index may have other times than its files.
func (m *mirror) push(r io.Reader, t wire.Transfer, refresh func(dir string)) (pushed wire.Pushed, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.agree(t.Version); err != nil {
		return pushed, err
	}
	s := m.slot.Load()
	if m.index.Has(s.layout.Tree) && !m.hasTree() {
		return pushed, wire.ErrGone
	}
	if !reflect.DeepEqual(m.state.Rules, t.Ignore) {
		m.state.Rules = t.Ignore
		if err := s.save(m.state); err != nil {
			return pushed, err
		}
	}
	stage, err := tree.Receiver{Base: m.base, Layout: s.layout, Index: m.index}.Receive(r)
	if err != nil {
		return pushed, err
	}
	defer stage.Close()
	if stage.Delta.IsEmpty() {
		return pushed, nil
	}
	pushed.Overwritten = stage.Overwritten()
	// Half a push must not pass for the agent's work.
	m.state.Clean = false
	if err := s.save(m.state); err != nil {
		return pushed, err
	}
	if err := stage.Commit(); err != nil {
		return pushed, err
	}
	isFirst := !m.index.Has(s.layout.Tree) // Then each file has kept its time.
	m.index, m.state.Clean = m.index.After(stage.Delta), true
	if err := m.index.Save(s.path(indexFile)); err != nil {
		return pushed, err
	}
	if err := s.save(m.state); err != nil || isFirst || !hasGitIndex(s.layout, stage.Delta) {
		return pushed, err
	}
	for name := range m.index.Entries {
		if dir, isTop := strings.CutSuffix(name, "/.git"); isTop && !s.layout.IsGit(dir) {
			refresh(s.inBase(dir))
		}
	}
	return pushed, nil
}

func hasGitIndex(layout tree.Layout, delta tree.Delta) bool {
	for name := range delta.Changed {
		if layout.IsGit(name) && strings.HasSuffix(name, "/index") {
			return true
		}
	}
	return false
}

// pull needs no room on the disk: without its pending index, the next connection starts anew.
func (m *mirror) pull(ctx context.Context, stream *wire.Stream, t wire.Transfer) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.agree(t.Version); err != nil {
		return err
	}
	if !m.hasTree() {
		return wire.ErrGone
	}
	s := m.slot.Load()
	items, ignored, err := m.survey(ctx)
	if err != nil {
		return err
	}
	plan := m.index.Compare(m.base, items)
	delta, err := plan.Send(stream.Body(), t.Whole)
	if err == nil && !delta.IsEmpty() {
		m.pending = m.index.After(delta)
		if m.pending.Save(s.path(pendingFile)) != nil {
			_ = os.Remove(s.path(pendingFile)) // An earlier one must not stand for it.
		}
	}
	fresh := slices.DeleteFunc(slices.Sorted(maps.Keys(ignored)), func(name string) bool { return m.state.Ignored[name] })
	if !maps.Equal(ignored, m.state.Ignored) {
		m.state.Ignored = ignored
		_ = s.save(m.state)
	}
	_ = stream.Reply(wire.Pulled{Ignored: inTree(s.layout, fresh), WorkTrees: workTreesIn(s.layout, fresh), Skipped: inTree(s.layout, plan.Skipped)}, err)
	return nil
}

// afterSetup keeps what setup has made from counting as the agent's work.
func (m *mirror) afterSetup(ctx context.Context, command string, succeeded bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.slot.Load()
	items, ignored, err := m.survey(ctx)
	if err != nil {
		return err
	}
	if m.state.Ignored = ignored; m.state.Local == nil {
		m.state.Local = map[string]bool{}
	}
	var outer string
	for _, item := range items {
		if !m.index.Has(item.Name) && !s.layout.IsGit(item.Name) && !tree.Within(outer, item.Name) {
			m.state.Local[item.Name], outer = true, item.Name
		}
	}
	if succeeded {
		m.state.Setup = command
	}
	return s.save(m.state)
}

func (m *mirror) release(_ context.Context, t wire.Transfer) (wire.None, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.base == nil {
		return wire.None{}, errNoMirror
	}
	_ = m.agree(t.Version) // If not, the next connection starts anew.
	m.state.Spare = true
	return wire.None{}, m.slot.Load().save(m.state)
}

func (m *mirror) close() {
	if m.base != nil {
		m.changes.Close()
		m.base.Close()
	}
	if s := m.slot.Load(); s != nil {
		s.lock.Close()
		slotsIn(m.cache).trim()
	}
}

func (m *mirror) read(_ context.Context, f wire.File) (wire.File, error) {
	err := m.withTree(func(root *sandbox.Root) (err error) {
		f.Data, err = root.ReadFile(f.Name, maxText)
		return err
	})
	return f, err
}

func (m *mirror) write(_ context.Context, f wire.File) (wire.None, error) {
	return wire.None{}, m.withTree(func(root *sandbox.Root) error { return root.WriteFile(f.Name, f.Data, 0) })
}

func (m *mirror) withTree(use func(*sandbox.Root) error) error {
	s := m.slot.Load()
	if s == nil {
		return errNoMirror
	}
	root, err := sandbox.OpenRoot(s.inBase(s.layout.Tree), nil)
	if err != nil {
		return err
	}
	defer root.Close()
	return use(root)
}
