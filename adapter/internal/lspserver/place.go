package lspserver

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.lsp.dev/uri"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/git"
	"acpbridge/adapter/internal/paths"
	"acpbridge/sandbox"
)

// A place is where a conversation works: a directory, or else one loose or untitled file.
type place struct{ dir, file string }

// realPath resolves the links in a path, if it can.
func realPath(path string) string {
	if resolved, err := sandbox.RealPath(path); err == nil {
		return resolved
	}
	return path
}

var notInNames = regexp.MustCompile(`[^\pL\pN._-]+`)

// nameUntitled makes up a path for a buffer that is no file.
func (s *server) nameUntitled(b *buffer) {
	name := string(b.uri[strings.LastIndexAny(string(b.uri), ":/")+1:])
	if name = strings.Trim(notInNames.ReplaceAllString(name, "-"), ".-"); name == "" || len(name) > 100 {
		name = "untitled"
	}
	s.count++
	b.untitled, b.path = true, filepath.Join(s.scratch, "untitled-"+strconv.Itoa(s.count), name)
	if uri.URI(b.id).IsFile() {
		b.doubt = doubtUnnamed // Neovim calls every such buffer file://, and cannot edit one
	}
}

type foldersParams struct {
	Event struct{ Added, Removed []documentRef }
}

func (s *server) didChangeFolders(p *foldersParams) { s.changeFolders(p.Event.Added, p.Event.Removed) }

func (s *server) changeFolders(added, removed []documentRef) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, folder := range removed {
		path := filePath(folder.URI)
		s.folders = slices.DeleteFunc(s.folders, func(dir string) bool { return dir == path })
	}
	for _, folder := range added {
		if path := filePath(folder.URI); path != "" && !s.tooWide(path) {
			s.folders = append(s.folders, path)
		}
	}
}

func (s *server) tooWide(dir string) bool {
	return paths.TooWide(dir, realPath(s.opts.Config.Dirs.Home))
}

// placeOf returns where to work on a buffer: in its innermost workspace folder, else in its repository, else on it alone.
// With no buffer it is the first folder.
func (s *server) placeOf(b *buffer) place {
	switch {
	case b == nil && len(s.folders) > 0:
		return place{dir: s.folders[0]}
	case b == nil:
		return place{}
	case b.untitled:
		return place{file: b.path}
	}
	dir := innermost(b.path, s.folders)
	if dir == "" {
		dir = s.repositoryOf(b.path)
	}
	if dir == "" {
		return place{file: b.path}
	}
	if root := innermost(b.path, s.opts.Config.Roots); innermost(dir, s.opts.Config.Roots) == "" && root != "" && !s.tooWide(root) {
		dir = root // the folder is wider than --root
	}
	return place{dir: dir}
}

func innermost(path string, dirs []string) (found string) {
	for _, dir := range dirs {
		if len(dir) > len(found) && paths.Within(dir, path) {
			found = dir
		}
	}
	return found
}

func (s *server) repositoryOf(path string) string {
	if repo := git.Find(filepath.Dir(path)); repo != nil && !s.tooWide(repo.Top) {
		return repo.Top
	}
	return ""
}

// A project is the configuration that holds in one directory.
type project struct {
	dir          string
	config       *config.Config
	defaultAgent string
	installed    []string
	read         time.Time
}

// projectTTL keeps the search for installed agents out of the requests that VS Code sends at each cursor move.
const projectTTL = 5 * time.Second

// projectAt returns the configuration for a place, no older than maxAge.
func (s *server) projectAt(at place, maxAge time.Duration) *project {
	if p := s.projects[at.dir]; p != nil && time.Since(p.read) < maxAge {
		return p
	}
	p := &project{dir: at.dir, config: s.opts.Config, read: time.Now()}
	if at.dir != "" {
		// A bad project file is reported by the pool, when it refuses to start a turn.
		if cfg, err := s.opts.Config.ForWorkspace(at.dir); err == nil {
			p.config = cfg
		}
	}
	if agent, err := p.config.Agent(""); err == nil {
		p.defaultAgent = agent.Name
	}
	p.installed = p.config.Installed()
	s.projects[at.dir] = p
	return p
}
