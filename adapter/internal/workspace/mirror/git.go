package mirror

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"acpbridge/adapter/internal/git"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/survey"
)

// privateConfig follows the repository's own configuration. It ties git to the
// copy, and lets the copied index vouch for files by their size and time alone.
const privateConfig = `
[core]
	bare = false
	worktree = ..
	checkStat = minimal
	trustctime = false
	fsmonitor = false
	untrackedCache = false
	logAllRefUpdates = true
[gc]
	auto = 0
[maintenance]
	auto = false
`

// A privateGit is a .git directory in the copy. It has its own refs, index and
// new objects, and borrows the objects of the real one.
type privateGit struct {
	sources map[string]gitSource  // by the path within .git
	written map[string]disk.Stamp // the same, as they were in the copy
}

// A gitSource makes one file: the bytes of a real file, if any, and then extra.
type gitSource struct {
	file  string
	stamp disk.Stamp
	extra string
}

// syncRepos renews each .git of the copy if it or the real one has changed.
func (m *Mirror) syncRepos(s *survey.Survey) error {
	maps.DeleteFunc(m.repos, func(name string, _ privateGit) bool { return s.Repos[name] == nil })
	for name, repo := range s.Repos {
		dir := path.Join(m.tree, name, ".git")
		sources := m.gitSources(name, repo, s.Shared)
		if old := m.repos[name]; maps.Equal(old.sources, sources) && maps.Equal(old.written, gitStamps(m.slot, dir)) {
			continue
		}
		if err := writeGit(m.slot, dir, sources); err != nil {
			return err
		}
		m.repos[name] = privateGit{sources, gitStamps(m.slot, dir)}
	}
	return nil
}

func (m *Mirror) gitSources(name string, repo *git.Repo, shared []string) map[string]gitSource {
	sources := map[string]gitSource{}
	take := func(dir string, patterns ...string) {
		tree := os.DirFS(dir)
		for _, pattern := range patterns {
			matches, _ := fs.Glob(tree, pattern)
			for _, match := range matches {
				_ = fs.WalkDir(tree, match, func(file string, d fs.DirEntry, err error) error {
					if err != nil || !d.Type().IsRegular() || strings.HasSuffix(file, ".lock") {
						return nil
					}
					if info, err := d.Info(); err == nil {
						sources[file] = gitSource{file: filepath.Join(dir, file), stamp: disk.StampOf(info)}
					}
					return nil
				})
			}
		}
	}
	take(repo.CommonDir, "config", "packed-refs", "shallow", "refs", "reftable", "info/exclude", "info/attributes")
	take(repo.GitDir, "*HEAD", "MERGE_MSG", "index", "sharedindex.*", "info/sparse-checkout")
	extend := func(file, extra string) {
		source := sources[file]
		source.extra += extra
		sources[file] = source
	}
	extend("config", privateConfig)
	objects := filepath.Join(repo.CommonDir, "objects")
	if m.Contained {
		objects = filepath.Join(m.slot.Name(), objectsDir, digest(name))
	}
	extend("objects/info/alternates", `"`+strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(objects)+"\"\n")
	// A pattern for a directory does not match the link that stands for it.
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	for _, dir := range shared {
		if rel, ok := strings.CutPrefix(dir, disk.Join(name, "")); ok {
			extend("info/exclude", "\n/"+literal.Replace(rel)+"\n")
		}
	}
	return sources
}

func writeGit(slot *os.Root, dir string, sources map[string]gitSource) error {
	if err := errors.Join(disk.RemoveAll(slot, dir), slot.MkdirAll(path.Join(dir, "refs"), 0o700)); err != nil {
		return err
	}
	root, err := slot.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, source := range sources {
		var data []byte
		if source.file != "" {
			if data, err = os.ReadFile(source.file); errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return err
			}
		}
		if err := errors.Join(root.MkdirAll(path.Dir(name), 0o700), root.WriteFile(name, append(data, source.extra...), 0o600)); err != nil {
			return err
		}
		if name == "index" { // git reads the files that are as new as the index
			if err := root.Chtimes(name, time.Time{}, time.Unix(0, source.stamp.Modified)); err != nil {
				return err
			}
		}
	}
	return nil
}

// gitStamps returns the stamps of the files in a .git directory of the copy.
func gitStamps(root *os.Root, dir string) map[string]disk.Stamp {
	stamps := map[string]disk.Stamp{}
	var add func(name string)
	add = func(name string) {
		stamp, err := disk.Lstat(root, path.Join(dir, name))
		if err == nil && !stamp.Mode.IsDir() {
			stamps[name] = stamp
		} else if err == nil {
			names, _ := disk.Names(root, path.Join(dir, name))
			for _, child := range names {
				add(disk.Join(name, child))
			}
		}
	}
	add(".")
	return stamps
}

// readLogs returns the subjects of the agent's commits, and what holds work that it has set
// aside, if anything does. The real repository's logs are not copied, so all entries are its own.
func readLogs(tree *os.Root, gitDir string) (commits []string, setAside string) {
	head, _ := disk.Read(tree, gitDir+"/logs/HEAD")
	for line := range strings.Lines(head.Text()) {
		from, rest, _ := strings.Cut(line, " ")
		_, action, _ := strings.Cut(rest, "\t")
		switch verb, subject, _ := strings.Cut(action, ": "); {
		case strings.HasPrefix(verb, "commit"):
			commits = append(commits, strings.TrimSpace(subject))
		case (verb == "checkout" || verb == "reset") && len(commits) > 0 && !strings.HasPrefix(rest, from):
			setAside = "a commit"
		}
	}
	if stash, _ := disk.Read(tree, gitDir+"/logs/refs/stash"); stash.Data != "" {
		setAside = "a stash"
	}
	return commits, setAside
}

// inspectGit reports what the agent did to the .git called name.
func (c *collector) inspectGit(tree *os.Root, name string) {
	commits, setAside := readLogs(tree, name)
	if setAside != "" {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.SetAside = setAside
		return
	}
	if len(commits) > 0 {
		c.list(&c.Commits, commits...)
		return
	}
	before, after := maps.Clone(c.repos[path.Dir(name)].written), gitStamps(tree, name)
	if before == nil && after["objects/info/alternates"] != (disk.Stamp{}) {
		return // made by a process that has died, so there is nothing to compare with
	}
	// git status rewrites the index, and some agents keep notes of their own there.
	isMinor := func(name string, _ disk.Stamp) bool {
		top, _, _ := strings.Cut(name, "/")
		return !slices.Contains([]string{".", "HEAD", "config", "hooks", "info", "refs", "packed-refs", "reftable"}, top)
	}
	maps.DeleteFunc(before, isMinor)
	maps.DeleteFunc(after, isMinor)
	if !maps.Equal(before, after) {
		c.list(&c.Git, name)
	}
}
