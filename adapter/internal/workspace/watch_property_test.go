//go:build unix

package workspace_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"acpbridge/adapter/internal/workspace"
	"acpbridge/adapter/internal/workspace/disk"
)

// A session that follows events begins each turn with the mirror that a new session makes from a full scan.
func TestMirrorEqualsOneFromAFullScan(t *testing.T) {
	for seed := range uint64(3 * rounds(800)) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			f := newRepo(t, tree{".gitignore": "node_modules\nb/b\n.env\n", "a/a/x": "", "a/b/y": "", "b/b/x": "", "node_modules/a/x": "", "a/.env": ""})
			s := &shuffler{fixture: f, Rand: rand.New(rand.NewPCG(seed, 18)), outside: t.TempDir()}
			f.opts.ScanUpTo = []int64{0, 0, 5}[seed%3]
			other := f.session("other") // it shares the watcher, and asks at other times
			f.begin()
			for round := 0; round < 20 && !t.Failed(); round++ {
				s.endTurn()
				if s.IntN(4) == 0 {
					other.turn(nil)
				}
				if s.IntN(4) == 0 {
					s.rehearse()
				}
				s.several(f.dir, s.changeAsUser)
				f.begin()
				f.equal("after\n"+strings.Join(s.log, "\n")+"\nthe mirror", listing(f.agent), f.fullScan(round))
			}
		})
	}
}

// fullScan lists a mirror that owes nothing to events or to an earlier one.
func (f *fixture) fullScan(round int) tree {
	fresh := f.session(fmt.Sprint("fresh", round))
	fresh.agent, fresh.opts.Watchers, fresh.opts.CacheDir = "", nil, f.TempDir()
	fresh.begin()
	defer fresh.ws.Close()
	return listing(fresh.agent)
}

// listing is read with the directories, and each .git.
func listing(dir string) tree {
	files := read(dir)
	check(filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			if files[must(filepath.Rel(dir, path))+"/"] = ""; d.Name() == ".git" {
				return fs.SkipDir
			}
		}
		return err
	}))
	return files
}

// awaitSettled returns once all that has been written is too old to be looked at again for its age alone.
func awaitSettled() {
	for newest := (disk.Stamp{Changed: time.Now().UnixNano() | 1}); !newest.Settled(time.Now()); {
		time.Sleep(disk.Tick / 4)
	}
}

// A shuffler makes random changes among a few names. Many fail, as a rename of what is not there does.
type shuffler struct {
	*fixture
	*rand.Rand
	outside string
	log     []string
}

func (s *shuffler) pick(from ...string) string { return from[s.IntN(len(from))] }

func (s *shuffler) someDir() string {
	return s.pick("a", "b", "c", "a/a", "a/b", "b/b", "a/b/c", "node_modules", "node_modules/a")
}

func (s *shuffler) someFile() string {
	return s.pick("", s.someDir()+"/", s.someDir()+"/", s.someDir()+"/") + s.pick("x", "x", "y", ".env")
}

func (s *shuffler) several(root string, change func(root string)) {
	for range s.IntN(7) {
		change(root)
	}
}

func (s *shuffler) did(what string, args ...any) {
	s.log = append(s.log, strings.ReplaceAll(strings.TrimSpace(fmt.Sprintln(what, args)), filepath.Dir(s.dir), ""))
}

// endTurn has both sides work, ends the turn, and leaves nothing held.
func (s *shuffler) endTurn() {
	var end workspace.Ending
	s.several(s.agent, s.change)
	if s.IntN(3) > 0 {
		end.Discard = "a test"
		s.several(s.dir, s.changeAsUser)
		from, to := filepath.Join(s.dir, s.someFile()), filepath.Join(s.pick(s.dir, s.outside), "y")
		s.did("link", from, to, os.Link(from, to))
	}
	awaitSettled()
	must(s.ws.Finish(s.Context(), end))
	s.did("finish", end)
	if end.Discard != "" && s.IntN(2) == 0 {
		s.several(s.agent, s.change)
	}
	if _, held := s.discard(); held == nil {
		s.did("discard")
	}
}

// rehearse has an agent start ahead of its turn, which may leave files of its own.
func (s *shuffler) rehearse() {
	must(s.ws.Rehearse(s.Context(), workspace.Turn{}, func() error { return nil }))
	if s.did("rehearse"); s.IntN(2) == 0 {
		s.several(s.agent, s.change)
	}
}

func (s *shuffler) writeFile(path, text string) {
	_ = os.MkdirAll(filepath.Dir(path), 0o755)
	before, statErr := os.Stat(path)
	s.did("write", path, text, os.WriteFile(path, []byte(text), 0o644))
	if statErr == nil && s.IntN(2) == 0 {
		_ = os.Chtimes(path, time.Time{}, before.ModTime())
	}
}

func (s *shuffler) rename(from, to string) { s.did("rename", from, to, os.Rename(from, to)) }

func (s *shuffler) change(root string) {
	file, dir, text := filepath.Join(root, s.someFile()), filepath.Join(root, s.someDir()), fmt.Sprintf("%05d\n", len(s.log))
	switch s.IntN(14) {
	case 0:
		s.did("remove", file, os.Remove(file))
	case 1:
		s.did("remove", dir, os.RemoveAll(dir))
	case 2:
		s.did("mkdir", dir, os.MkdirAll(dir, 0o755))
	case 3, 4:
		s.rename(dir, filepath.Join(root, s.someDir()))
	case 5:
		s.rename(s.pick(file, dir), filepath.Join(root, s.someFile()))
	case 6:
		link := filepath.Join(filepath.Dir(file), "link")
		_ = os.Remove(link)
		s.did("symlink", link, os.Symlink(s.pick("x", "a", "nowhere"), link))
	case 7:
		s.did("chmod", file, os.Chmod(file, 0o755))
	case 8: // another directory takes the name, and the old one goes on being written
		s.rename(dir, dir+"-old")
		s.writeFile(filepath.Join(dir, "x"), text)
		s.writeFile(filepath.Join(dir+"-old", "x"), text)
	default:
		s.writeFile(file, text)
	}
}

func (s *shuffler) changeAsUser(root string) {
	dir, away := filepath.Join(root, s.someDir()), filepath.Join(s.outside, "away")
	patterns := s.pick("", ".env\n", "a\n", "/b\n", "!.env\n", "node_modules\n")
	switch s.IntN(24) {
	case 0:
		s.rename(dir, away)
	case 1, 2:
		s.rename(dir, away)
		s.writeFile(filepath.Join(away, s.someFile()), fmt.Sprint(len(s.log)))
		s.rename(away, dir)
	case 3:
		s.writeFile(filepath.Join(s.outside, "y"), fmt.Sprint(len(s.log))) // which may be a hard link
	case 4, 5:
		s.writeFile(filepath.Join(s.pick(root, dir), ".gitignore"), patterns)
	case 6:
		s.writeFile(s.pick(filepath.Join(root, ".git/info/exclude"), filepath.Join(s.opts.Home, ".config/git/ignore")), patterns)
	case 7:
		command := strings.Fields(s.pick("add -f .", "rm -rfq --cached ."))
		s.did("git", command, s.gitCommand(root, command...).Run())
	case 8:
		s.did("git init", dir, s.gitCommand(dir, "init", "-q", "--template=").Run())
	case 9:
		s.did("remove", dir+"/.git", os.RemoveAll(dir+"/.git"))
	case 10: // the project is put aside, and a new directory gets most of it
		old := filepath.Join(s.TempDir(), "old")
		s.rename(root, old)
		check(os.Mkdir(root, 0o755))
		for _, name := range []string{".git", ".gitignore", "a", "node_modules"} {
			s.rename(filepath.Join(old, name), filepath.Join(root, name))
		}
	default:
		s.change(root)
	}
}
