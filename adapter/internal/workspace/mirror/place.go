package mirror

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/repo"
)

// An uncontained copy has a path of its own. So that ../lib still resolves, that path ends in the
// names of the workspace and its nearest ancestors, and each of those links to its real entries.
const (
	maxLevels     = 3
	maxNeighbours = 2000 // in one directory
)

// treeFor returns where in a slot the copy of a workspace lies.
func treeFor(o Options) string {
	names := []string{"root"}
	if name := filepath.Base(o.Source); filepath.IsLocal(name) {
		names[0] = name
	}
	if !o.Contained && !o.Transient {
		for dir := filepath.Dir(o.Source); len(names) < maxLevels && !isRoot(filepath.Dir(dir)); dir = filepath.Dir(dir) {
			names = slices.Insert(names, 0, filepath.Base(dir))
		}
	}
	return path.Join(treeDir, path.Join(names...))
}

func isRoot(dir string) bool { return filepath.Dir(dir) == dir }

// Dir returns the path of the copy.
func (m *Mirror) Dir() string { return filepath.Join(m.slot.Name(), m.tree) }

// Place returns Dir as a path from the cache. A session gives it back as [Options.Previous].
func (m *Mirror) Place() string { return path.Join(filepath.Base(m.slot.Name()), m.tree) }

// Layout returns the slot's directory, and where in it the copy lies and the git directories that are outside that.
func (m *Mirror) Layout() (slot, tree, git string) {
	return m.slot.Name(), m.tree, path.Join(gitDir, repo.SideDir)
}

// A Translation turns the paths of a copy and its neighbours into the real ones.
type Translation struct {
	copy, source         string
	copyAbove, realAbove string // the outermost ancestors
}

// Translation returns the translation for this mirror.
func (m *Mirror) Translation() Translation {
	above := m.Source
	for range strings.Count(m.tree, "/") {
		above = filepath.Dir(above)
	}
	above = strings.TrimSuffix(above, string(filepath.Separator))
	return Translation{m.Dir(), m.Source, filepath.Join(m.slot.Name(), treeDir), above}
}

// ToReal replaces the mirror's paths in a text.
func (t Translation) ToReal(s string) string {
	return paths.Replace(paths.Replace(s, t.copy, t.source), t.copyAbove, t.realAbove)
}

// eachAncestor calls visit with each directory of the slot above the copy, the real
// directory that it stands for, and the name in it that leads to the copy.
func (m *Mirror) eachAncestor(visit func(dir, actual, own string) error) (err error) {
	if m.Contained || m.Transient {
		return nil
	}
	for name, actual := m.tree, m.Source; name != treeDir && err == nil; name, actual = path.Dir(name), filepath.Dir(actual) {
		err = visit(path.Dir(name), filepath.Dir(actual), path.Base(name))
	}
	return err
}

// linkNeighbours gives each ancestor of the copy a link to each entry of the real one.
func (m *Mirror) linkNeighbours(conceals func(abs string) bool) error {
	return m.eachAncestor(func(dir, actual, own string) error {
		wanted := map[string]bool{}
		for _, name := range neighbours(actual) {
			wanted[name] = name != ".git" && !conceals(filepath.Join(actual, name))
		}
		entries, err := fs.ReadDir(m.slot.FS(), dir)
		for _, entry := range entries {
			if name := entry.Name(); name != own && !isGuard(name) && isLink(entry) != wanted[name] {
				err = errors.Join(err, disk.RemoveAll(m.slot, path.Join(dir, name)))
			} else {
				delete(wanted, name)
			}
		}
		for name, link := range wanted {
			if link {
				_ = disk.MakeLink(m.slot, path.Join(dir, name), filepath.Join(actual, name), 0) // Windows may refuse one to a file
			}
		}
		return err
	})
}

// isLink also knows a junction, which a listing calls irregular.
func isLink(entry fs.DirEntry) bool {
	if entry.Type() != fs.ModeIrregular {
		return entry.Type() == fs.ModeSymlink
	}
	info, err := entry.Info()
	return err == nil && disk.StampOf(info).IsLink()
}

// unlinkNeighbours is for a mirror at rest on Windows, where some programs that empty a cache follow junctions.
func (m *Mirror) unlinkNeighbours() error {
	if runtime.GOOS != "windows" {
		return nil
	}
	return m.linkNeighbours(func(string) bool { return true })
}

// neighbours lists a directory, unless it cannot be read or is too large.
func neighbours(dir string) []string {
	f, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer f.Close()
	if names, _ := f.Readdirnames(maxNeighbours + 1); len(names) <= maxNeighbours {
		return names
	}
	return nil
}

// madeBeside calls visit with each entry that the agent has made among the neighbours, by its paths in the slot and outside.
func (m *Mirror) madeBeside(visit func(name, actual string) error) error {
	return m.eachAncestor(func(dir, actual, own string) error {
		entries, err := fs.ReadDir(m.slot.FS(), dir)
		for _, entry := range entries {
			if name := entry.Name(); name != own && !isGuard(name) && !isLink(entry) {
				err = errors.Join(err, visit(path.Join(dir, name), filepath.Join(actual, name)))
			}
		}
		return err
	})
}
