package project

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"acpbridge/adapter/internal/git"
	"acpbridge/adapter/internal/lazy"
	"acpbridge/adapter/internal/paths"
)

// maxWalked is how many entries are searched in a project that git does not list.
const maxWalked = 5000

// listFiles returns the names of the project's files, with slashes.
func (p *Project) listFiles() (names []string) {
	if p.dir == "" {
		return nil
	}
	if repo := git.Find(p.dir); repo != nil {
		for _, name := range repo.Index(p.Config.Dirs.Home) {
			if rel, within := paths.Rel(p.dir, filepath.Join(repo.Top, name)); within {
				names = append(names, rel)
			}
		}
	}
	if len(names) > 0 {
		return names
	}
	walked := 0
	_ = fs.WalkDir(os.DirFS(p.dir), ".", func(name string, entry fs.DirEntry, err error) error { // What cannot be read is not offered.
		switch walked++; {
		case walked > maxWalked:
			return fs.SkipAll
		case err != nil || name == ".":
		case !entry.IsDir():
			names = append(names, name)
		case strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules":
			return fs.SkipDir
		}
		return nil
	})
	return names
}

// FilesLike returns at most so many names for the start of one: first the entries of its directory that
// start so, of which a directory ends in a slash, then the project's files that have it anywhere.
func (p *Project) FilesLike(typed string, most int) (names []string) {
	dir, start := path.Split(typed)
	entries, _ := os.ReadDir(p.Path(dir)) // What cannot be read is not offered.
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(strings.ToLower(name), strings.ToLower(start)) || name == ".git" || name[0] == '.' && start == "" {
			continue
		}
		if entry.IsDir() {
			name += "/"
		}
		names = append(names, dir+name)
	}
	part := strings.ToLower(typed)
	for _, name := range p.files() {
		if len(names) >= most {
			break
		}
		if strings.Contains(strings.ToLower(name), part) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return strings.ContainsFunc(name, isUnmentionable) })
	return names[:max(0, min(len(names), most))]
}

func isUnmentionable(r rune) bool { return r == '"' || unicode.IsControl(r) }

// Mention returns the words that attach a file.
func (p *Project) Mention(name string) string {
	if _, isAgent := p.Config.Agents[name]; isAgent {
		name = "./" + name
	}
	if strings.ContainsFunc(name, unicode.IsSpace) {
		return `@"` + name + `"`
	}
	return "@" + name
}

var (
	fileMention = lazy.Regexp(`(?:^|\s)@(?:"([^"\n]+)"|(\S+))`)
	lineNumbers = lazy.Regexp(`:\d+(-\d+)?$`)
)

// MentionedFiles returns the files that words name with an @: by a path in the project, which may be a directory's or that
// of an open file yet to be saved, or by one that is absolute or starts with ~/ or ../. A path with a slash that names
// nothing is an error if its directory exists. Any other word is taken for something other than a file.
func (p *Project) MentionedFiles(words string, isOpen func(path string) bool) (files []string, err error) {
	for _, m := range fileMention().FindAllStringSubmatch(words, -1) {
		name := cmp.Or(m[1], lineNumbers().ReplaceAllString(strings.TrimRight(m[2], ".,:;?!)"), ""))
		file := p.Path(name)
		if name == "" || !filepath.IsAbs(file) {
			continue
		}
		dir := filepath.Dir(file)
		switch info, err := os.Stat(file); {
		case err == nil && (info.Mode().IsRegular() || info.IsDir() && p.dir != "" && paths.Within(p.dir, file)), isOpen(file):
			files = append(files, file)
		case err != nil && strings.Contains(filepath.ToSlash(name), "/") && filepath.Dir(dir) != dir:
			if _, err := os.Stat(dir); err == nil {
				return nil, fmt.Errorf("there is no file %s", name)
			}
		}
	}
	return files, nil
}
