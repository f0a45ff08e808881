// Package git finds the user's work trees, and reads what they track and ignore. It needs no git
// program, but without one it takes nothing to be tracked.
package git

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Nothing is the path that git takes for no file. Git for Windows knows it too, but not "NUL".
const Nothing = "/dev/null"

// A Repo is a git work tree of the user's.
type Repo struct {
	Top       string
	GitDir    string // has HEAD and the index
	CommonDir string // has the objects, refs and configuration
}

// Find returns the work tree that encloses dir, or nil.
func Find(dir string) *Repo {
	for {
		if repo := At(dir); repo != nil {
			return repo
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return nil
		}
		dir = parent
	}
}

// At returns the work tree whose top is dir, or nil. An empty .git is none.
func At(dir string) *Repo {
	gitDir := filepath.Join(dir, ".git")
	if _, err := os.Lstat(gitDir); err != nil { // as in nearly every directory of a walk
		return nil
	}
	if target, ok := strings.CutPrefix(ReadFile(gitDir), "gitdir: "); ok {
		gitDir = pointedTo(dir, target)
	}
	if ReadFile(filepath.Join(gitDir, "HEAD")) == "" {
		return nil
	}
	return &Repo{Top: dir, GitDir: gitDir, CommonDir: pointedTo(gitDir, ReadFile(filepath.Join(gitDir, "commondir")))}
}

func pointedTo(dir, line string) string {
	target := strings.TrimRight(line, "\r\n")
	if filepath.IsAbs(target) {
		return filepath.Clean(target)
	}
	return filepath.Join(dir, target)
}

// ReadFile returns the text of one of git's files, such as a .gitignore,
// or "" if there is none to read.
func ReadFile(name string) string {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, _ := os.ReadFile(name)
	return string(data)
}

// query runs git in the repository. It gives "" if git is missing or fails,
// so that the ignore files alone decide.
func (r *Repo) query(home string, args ...string) string {
	out, _ := r.Command(context.Background(), home, args...).Output()
	return string(out)
}

// Command returns git with the user's settings, and with no variable that would lead it elsewhere.
func (r *Repo) Command(ctx context.Context, home string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", slices.Concat([]string{"--git-dir", r.GitDir, "--work-tree", r.Top, "-c", "core.fsmonitor=false"}, args)...)
	cmd.Dir = r.Top
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GIT_") && !strings.HasPrefix(v, "GIT_CONFIG")
	}), "HOME="+home)
	return cmd
}

// GlobalIgnoreFile returns the path of the user's own ignore patterns.
func (r *Repo) GlobalIgnoreFile(home string) string {
	if name := r.query(home, "config", "--path", "core.excludesFile"); name != "" {
		return pointedTo(r.Top, name)
	}
	config := os.Getenv("XDG_CONFIG_HOME")
	if config == "" {
		config = filepath.Join(home, ".config")
	}
	return filepath.Join(config, "git", "ignore")
}

// An Index is the sorted list of a repository's tracked paths.
type Index []string

// Index returns what the repository tracks now.
func (r *Repo) Index(home string) Index {
	return strings.Split(strings.TrimSuffix(r.query(home, "ls-files", "-z"), "\x00"), "\x00")
}

// Has reports whether name is tracked, or is a directory with tracked files.
// On macOS git composes the accents that a name on the disk may have apart.
func (x Index) Has(name string) bool {
	return x.has(name) || !norm.NFC.IsNormalString(name) && x.has(norm.NFC.String(name))
}

func (x Index) has(name string) bool {
	_, found := slices.BinarySearch(x, name)
	i, _ := slices.BinarySearch(x, name+"/")
	return found || i < len(x) && strings.HasPrefix(x[i], name+"/")
}
