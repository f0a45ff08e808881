package survey

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A Repo is a git work tree of the user's.
type Repo struct {
	Top       string
	GitDir    string // has HEAD and the index
	CommonDir string // has the objects, refs and configuration
}

// FindRepo returns the work tree that encloses dir, or nil.
func FindRepo(dir string) *Repo {
	for {
		if repo := repoAt(dir); repo != nil {
			return repo
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return nil
		}
		dir = parent
	}
}

// repoAt returns the work tree whose top is dir, or nil. An empty .git is none.
func repoAt(dir string) *Repo {
	gitDir := filepath.Join(dir, ".git")
	if target, ok := strings.CutPrefix(readRegular(gitDir), "gitdir: "); ok {
		gitDir = pointedTo(dir, target)
	}
	if readRegular(filepath.Join(gitDir, "HEAD")) == "" {
		return nil
	}
	return &Repo{Top: dir, GitDir: gitDir, CommonDir: pointedTo(gitDir, readRegular(filepath.Join(gitDir, "commondir")))}
}

func pointedTo(dir, line string) string {
	target := strings.TrimRight(line, "\r\n")
	if filepath.IsAbs(target) {
		return filepath.Clean(target)
	}
	return filepath.Join(dir, target)
}

// readRegular returns the text of a regular file, or "" if there is none to read.
func readRegular(name string) string {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, _ := os.ReadFile(name)
	return string(data)
}

// git runs a query in the repository. It gives "" if git is missing or fails,
// so that the ignore files alone decide.
func (r *Repo) git(home string, args ...string) string {
	cmd := exec.Command("git", slices.Concat([]string{"--git-dir", r.GitDir, "--work-tree", r.Top, "-c", "core.fsmonitor=false"}, args)...)
	cmd.Dir = r.Top
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GIT_") && !strings.HasPrefix(v, "GIT_CONFIG")
	}), "HOME="+home)
	out, _ := cmd.Output()
	return string(out)
}

// globalIgnore returns the user's own ignore patterns.
func (r *Repo) globalIgnore(home string) string {
	if name := r.git(home, "config", "--path", "core.excludesFile"); name != "" {
		return readRegular(pointedTo(r.Top, name))
	}
	config := os.Getenv("XDG_CONFIG_HOME")
	if config == "" {
		config = filepath.Join(home, ".config")
	}
	return readRegular(filepath.Join(config, "git", "ignore"))
}

// An index is the sorted list of a repository's tracked paths.
type index []string

func (r *Repo) index(home string) index {
	return strings.Split(strings.TrimSuffix(r.git(home, "ls-files", "-z"), "\x00"), "\x00")
}

// has reports whether name is tracked, or is a directory with tracked files.
func (x index) has(name string) bool {
	_, found := slices.BinarySearch(x, name)
	i, _ := slices.BinarySearch(x, name+"/")
	return found || i < len(x) && strings.HasPrefix(x[i], name+"/")
}
