package repo

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"acpbridge/adapter/internal/workspace/disk"
)

// maxStateFile bounds an index, a list of refs and the like.
const maxStateFile = 512 << 20

// A Snapshot is the state of some repositories at one moment, without their objects.
type Snapshot struct{ snapshot }

type snapshot struct {
	Site  site
	Dirs  map[string]dirFiles // by real git directory: also those of submodules and linked work trees
	Trees map[string]string   // the git directory of each work tree
}

// dirFiles are the files of one git directory that hold its state, by their paths in it.
type dirFiles map[string]file

type file struct {
	Data    string // of a hook, its digest
	Problem string // why it could not be read
	Stamp   disk.Stamp
	Settled bool
}

// TakeSnapshot reads the repositories of the user's work trees, which tops names by
// absolute paths. It starts no process. Given an earlier snapshot, it reads only what has changed.
func TakeSnapshot(tops []string, earlier *Snapshot) *Snapshot {
	trees := gitDirsOf(tops)
	return site{}.snapshot(rootsOf(trees), trees, earlier)
}

func (s site) snapshot(roots map[string]bool, trees map[string]string, earlier *Snapshot) *Snapshot {
	taken := &Snapshot{snapshot{Site: s, Dirs: map[string]dirFiles{}, Trees: trees}}
	if earlier == nil {
		earlier = &Snapshot{}
	}
	var search func(dir string)
	search = func(dir string) {
		inner := []string{dir} // a submodule's name may have slashes
		if files := s.read(dir, earlier.Dirs[dir]); files != nil {
			taken.Dirs[dir] = files
			inner = []string{filepath.Join(dir, "modules"), filepath.Join(dir, "worktrees")}
		} else if roots[dir] {
			return
		}
		for _, parent := range inner {
			for _, entry := range s.list(s.At.out(parent)) {
				if entry.IsDir() {
					search(filepath.Join(parent, entry.Name()))
				}
			}
		}
	}
	for root := range roots {
		search(root)
	}
	return taken
}

// MarshalBinary implements [encoding.BinaryMarshaler].
func (s *Snapshot) MarshalBinary() ([]byte, error) {
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(s.snapshot)
	return data.Bytes(), err
}

// UnmarshalBinary implements [encoding.BinaryUnmarshaler].
func (s *Snapshot) UnmarshalBinary(data []byte) error {
	return gob.NewDecoder(bytes.NewReader(data)).Decode(&s.snapshot)
}

// Equal reports whether two snapshots have the same files.
func (s *Snapshot) Equal(other *Snapshot) bool {
	return maps.Equal(s.Trees, other.Trees) && maps.EqualFunc(s.Dirs, other.Dirs, func(a, b dirFiles) bool {
		return a.same(b, func(string) bool { return true })
	})
}

// top returns the work tree of a git directory, or "".
func (s *Snapshot) top(gitDir string) string {
	for _, top := range slices.Sorted(maps.Keys(s.Trees)) {
		if s.Trees[top] == gitDir {
			return top
		}
	}
	if link, ok := s.Dirs[gitDir]["gitdir"]; ok && isLinked(gitDir) {
		return filepath.Dir(s.Site.resolve(gitDir, link.Data))
	}
	return ""
}

// same reports whether the files that match are the same in both.
func (f dirFiles) same(other dirFiles, match func(name string) bool) bool {
	for _, files := range []dirFiles{f, other} {
		for name := range files {
			a, inF := f[name]
			b, inOther := other[name]
			if (inF != inOther || a.Data != b.Data || a.Problem != b.Problem) && match(name) {
				return false
			}
		}
	}
	return true
}

// problem returns an error if a file that matches could not be read.
func (f dirFiles) problem(match func(name string) bool) error {
	for name, file := range f {
		if file.Problem != "" && match(name) {
			return fmt.Errorf("git's file %s %s", name, file.Problem)
		}
	}
	return nil
}

// stateDirs are the directories of a git directory whose files hold state.
var stateDirs = []string{"refs", "logs", "reftable", "rebase-merge", "rebase-apply", "sequencer", "rr-cache", "info", "hooks"}

func isStateFile(name string) bool {
	return isRootRef(name) || isIndexFile(name) || isConfigFile(name) ||
		slices.Contains([]string{"packed-refs", "shallow", "gitdir", "locked"}, name)
}

// read returns the state of a real git directory as it is at the site, or nil if it is none.
func (s site) read(gitDir string, earlier dirFiles) dirFiles {
	dir := s.At.out(gitDir)
	entries := s.list(dir)
	if !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == "HEAD" && !e.IsDir() }) {
		return nil
	}
	r := reader{site: s, dir: dir, earlier: earlier, files: dirFiles{}, start: time.Now()}
	if s.outline {
		for _, name := range []string{"HEAD", "config", "config.worktree", "gitdir", "info/exclude"} {
			r.add(name, 0)
		}
		return r.files
	}
	// Loose refs come before packed ones, so that a ref that is being packed is not missed.
	for _, entry := range entries {
		if slices.Contains(stateDirs, entry.Name()) {
			r.add(entry.Name(), 0)
		}
	}
	for _, entry := range entries {
		if isStateFile(entry.Name()) {
			r.add(entry.Name(), 0)
		}
	}
	return r.files
}

type reader struct {
	site
	dir            string
	earlier, files dirFiles
	start          time.Time
}

func (r *reader) add(name string, depth int) {
	const maxDepth = 64 // the user's links may lead in a circle
	path := filepath.Join(r.dir, name)
	info, err := r.stat(path)
	if isMissing(err) || strings.HasSuffix(name, ".lock") || depth > maxDepth {
		return
	} else if err != nil {
		r.files[name] = file{Problem: "cannot be read"}
		return
	}
	stamp := disk.StampOf(info)
	if old := r.earlier[name]; old.Settled && old.Stamp == stamp {
		r.files[name] = old
		return
	}
	var data string
	switch {
	case info.IsDir():
		var entries []fs.DirEntry
		if entries, err = os.ReadDir(path); err == nil {
			for _, entry := range entries {
				r.add(name+"/"+entry.Name(), depth+1)
			}
			return
		}
	case stamp.IsLink() && isHook(name):
		data, err = os.Readlink(path)
	default:
		data, err = readRegular(path, info)
	}
	switch {
	case isMissing(err):
	case err != nil:
		r.files[name] = file{Problem: "cannot be read: " + cause(err).Error()}
	case isHook(name):
		r.files[name] = file{Data: fmt.Sprintf("%x %v", sha256.Sum256([]byte(data)), stamp.Mode), Stamp: stamp, Settled: stamp.Settled(r.start)}
	default:
		r.files[name] = file{Data: data, Stamp: stamp, Settled: stamp.Settled(r.start)}
	}
}

func isHook(name string) bool { return name == "hooks" || strings.HasPrefix(name, "hooks/") }

// stat follows the user's links, and none in a mirror.
func (s site) stat(path string) (fs.FileInfo, error) {
	if s.isMirror() {
		return os.Lstat(path)
	}
	return os.Stat(path)
}

func (s site) list(dir string) []fs.DirEntry {
	if info, err := s.stat(dir); err != nil || !info.IsDir() {
		return nil
	}
	entries, _ := os.ReadDir(dir)
	return entries
}

func (s site) readText(path string) (string, error) {
	info, err := s.stat(path)
	if err != nil {
		return "", err
	}
	return readRegular(path, info)
}

func readRegular(path string, info fs.FileInfo) (string, error) {
	if !info.Mode().IsRegular() {
		return "", errors.New("it is not a regular file")
	} else if info.Size() > maxStateFile {
		return "", errors.New("it is over 512 MiB")
	}
	f, err := os.OpenFile(path, os.O_RDONLY|disk.NonBlock, 0)
	if err != nil {
		return "", err
	}
	defer f.Close()
	var data strings.Builder
	data.Grow(int(info.Size()))
	_, err = io.Copy(&data, io.LimitReader(f, maxStateFile))
	return data.String(), err
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// cause returns an error without the path that it is about.
func cause(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}
