package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Snapshot remembers which files and directories a command was given: its
// working directory and, in a container, both ends of every mount. A process
// keeps what it was given even if that is replaced, and the kernel drops a
// mount whose target is removed, which leaves the new target exposed.
//
// Take one just before [Start], and close it once the process has ended.
type Snapshot struct {
	layers layout
	pins   []pin
	home   string
	// accepted holds the layers that have become due since, and that the process may lack.
	accepted map[layer]bool
}

// A pin keeps a file open, so that no new file can take on its identity.
type pin struct {
	path, shown string // outside the container, and inside
	info        fs.FileInfo
	file        *os.File // nil where the system needs none
}

// Snapshot records what the command would be given if it started now.
func (c Command) Snapshot() (*Snapshot, error) {
	layers, err := c.layout()
	if err != nil {
		return nil, err
	}
	s := &Snapshot{layers: layers, accepted: map[layer]bool{}}
	s.pin(c.Container.source(c.Dir), c.Dir)
	if c.Container != nil {
		s.home = c.Container.realHome()
	}
	for _, l := range layers {
		if s.isShellRecord(l) {
			continue
		}
		s.pin(l.source, l.target)
		if point := layers.mountPoint(l); point != l.source && point != "" {
			s.pin(point, l.target)
		}
	}
	return s, nil
}

// layout returns the mounts of the command's container, if it has one.
func (c Command) layout() (layout, error) {
	if c.Container == nil {
		return layout{}, nil
	}
	return c.Container.layout(slices.Concat(os.Environ(), c.Env))
}

// mountPoint returns the file outside the container on which a layer is
// mounted, or nothing if that lies in a covered directory.
func (t layout) mountPoint(l layer) string {
	outer := t.above(filepath.Dir(l.target))
	switch {
	case outer.access == emptyDir:
		return ""
	case outer.source == outer.target:
		return l.target
	}
	return filepath.Join(outer.source, strings.TrimPrefix(l.target, outer.target))
}

// isShellRecord reports whether a layer is one of the histories in the home
// directory, which shells, editors and pagers replace all day.
func (s *Snapshot) isShellRecord(l layer) bool {
	name := filepath.Base(l.target)
	isRecord := strings.HasSuffix(name, "history") || name == ".viminfo" || name == ".lesshst"
	return isRecord && l.access == readOnly && filepath.Dir(l.target) == s.home && strings.HasPrefix(name, ".")
}

func (s *Snapshot) pin(path, shown string) {
	file := hold(path)
	if info, err := os.Stat(path); err == nil {
		s.pins = append(s.pins, pin{path, shown, info, file})
	} else if file != nil {
		file.Close()
	}
}

// Replaced lists the paths, as the command sees them, that have been removed
// or replaced since the snapshot. It leaves out those below another in the list.
func (s *Snapshot) Replaced() []string {
	var paths []string
	for _, p := range s.pins {
		if now, err := os.Stat(p.path); err != nil || !os.SameFile(p.info, now) {
			paths = append(paths, p.shown)
		}
	}
	return outermost(paths)
}

// Outdated lists the paths at which c, if it started now, would be given
// something else than the snapshot's command has.
func (s *Snapshot) Outdated(c Command) ([]string, error) {
	fresh, err := c.layout()
	if err != nil {
		return nil, err
	}
	paths := s.Replaced()
	for target, l := range fresh {
		if s.layers[target] != l && !s.accepted[l] && !s.isShellRecord(l) && !s.layers.gives(l) {
			paths = append(paths, target)
		}
	}
	for target, l := range s.layers {
		if _, kept := fresh[target]; !kept && !s.isShellRecord(l) {
			paths = append(paths, target)
		}
	}
	return outermost(paths), nil
}

// gives reports whether the layout already lets a command write where l would.
func (t layout) gives(l layer) bool {
	outer := t.above(l.target)
	return l.access == writable && l.source == l.target && outer.access == writable && outer.source == outer.target
}

// AcceptNewEntries keeps the entries that the home directory has gained so far
// from counting as outdated. Call it when the command may have made them itself.
func (s *Snapshot) AcceptNewEntries() {
	entries := layout{}
	entries.addHome(s.home)
	for target, l := range entries {
		if _, had := s.layers[target]; !had {
			s.accepted[l] = true
		}
	}
}

// Close lets go of the files.
func (s *Snapshot) Close() {
	for _, p := range s.pins {
		if p.file != nil {
			p.file.Close()
		}
	}
}

func outermost(paths []string) []string {
	slices.Sort(paths)
	var outer []string
	for _, path := range paths {
		if !slices.ContainsFunc(outer, func(dir string) bool { _, ok := within(dir, path); return ok }) {
			outer = append(outer, path)
		}
	}
	return outer
}
