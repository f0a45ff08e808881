// Package project finds where an agent works on a file, and with which configuration and agent.
package project

import (
	"cmp"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/git"
	"acpbridge/adapter/internal/paths"
)

// A Place is where a conversation works: a directory, or else one loose or untitled file. The zero Place is none.
type Place struct{ Dir, File string }

// Name is short, for a menu.
func (p Place) Name() string { return filepath.Base(p.Dir + p.File) }

// Settings are an editor's initializationOptions. It may read them from the repository,
// so none of them can run a command or allow more than the user's file does.
type Settings struct {
	Agent, Model string
	Propose      bool
}

// A Finder is safe for concurrent use.
type Finder struct {
	config   *config.Config
	home     string
	settings Settings

	mu       sync.Mutex
	folders  []string
	chosen   string // the agent of acp.use
	projects map[string]*Project
}

// NewFinder returns a finder that has no folders. Every path that it is given has its links resolved.
func NewFinder(cfg *config.Config, home string, settings Settings) *Finder {
	return &Finder{config: cfg, home: home, settings: settings, projects: map[string]*Project{}}
}

// AddFolder adds a workspace folder, unless it is too wide to be a project.
func (f *Finder) AddFolder(dir string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if dir != "" && !paths.TooWide(dir, f.home) {
		f.folders = append(f.folders, dir)
	}
}

// RemoveFolder removes one.
func (f *Finder) RemoveFolder(dir string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.folders = slices.DeleteFunc(f.folders, func(folder string) bool { return folder == dir })
}

// Folders returns the workspace folders.
func (f *Finder) Folders() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.folders)
}

// PlaceOf returns where to work on a file: in its innermost workspace folder, else in its repository, else on it alone.
func (f *Finder) PlaceOf(path string) Place {
	dir := innermost(path, f.Folders())
	if dir == "" {
		repo := git.Find(filepath.Dir(path))
		if repo == nil || paths.TooWide(repo.Top, f.home) {
			return Place{File: path}
		}
		dir = repo.Top
	}
	if root := innermost(path, f.config.Roots); innermost(dir, f.config.Roots) == "" && root != "" && !paths.TooWide(root, f.home) {
		dir = root // the folder is wider than --root
	}
	return Place{Dir: dir}
}

// PlaceIn returns the place of the files in a directory.
func (f *Finder) PlaceIn(dir string) Place { return f.PlaceOf(filepath.Join(dir, "file")) }

// Holds reports whether a session that works in a directory is one of a place's.
func (f *Finder) Holds(at Place, dir string) bool {
	return dir == at.Dir || at.File != "" && dir == filepath.Dir(at.File) || f.PlaceIn(dir) == at
}

func innermost(path string, dirs []string) (found string) {
	for _, dir := range dirs {
		if len(dir) > len(found) && paths.Within(dir, path) {
			found = dir
		}
	}
	return found
}

// Use chooses the agent for the turns to come.
func (f *Finder) Use(agent string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.chosen = agent
	clear(f.projects)
}

// Recent is an age that keeps the search for installed agents out of the requests that VS Code sends at each cursor move.
const Recent = 5 * time.Second

// Project returns what holds in a place, no older than maxAge.
func (f *Finder) Project(at Place, maxAge time.Duration) *Project {
	f.mu.Lock()
	defer f.mu.Unlock()
	if p := f.projects[at.Dir]; p != nil && time.Since(p.read) < maxAge {
		return p
	}
	p := &Project{Config: f.config, dir: at.Dir, settings: f.settings, read: time.Now()}
	p.files = sync.OnceValue(p.listFiles)
	if at.Dir != "" {
		// A bad project file is reported by the pool, when it refuses to start a turn.
		if cfg, err := f.config.ForWorkspace(at.Dir); err == nil {
			p.Config = cfg
		}
	}
	if agent, err := p.Config.Agent(""); err == nil {
		p.settings.Agent = cmp.Or(p.settings.Agent, agent.Name)
	}
	p.Agent, p.Installed = cmp.Or(f.chosen, p.settings.Agent), p.Config.Installed()
	f.projects[at.Dir] = p
	return p
}
