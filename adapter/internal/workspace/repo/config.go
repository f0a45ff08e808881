package repo

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"acpbridge/adapter/internal/lazy"
)

// A setting's name is its file, a colon and its key. Its value is each of its values, with a NUL after it.

// noPush starts the address to which a turn that may not push pushes. Git's error shows it.
const noPush = "/this turn may not push/"

var (
	// carriedKey matches the keys that name upstreams, remotes and submodules, and those
	// without which a sparse index would be misread. None of them names a program.
	carriedKey = lazy.Regexp(`^(branch\..+\.(remote|merge|rebase|pushremote|description)` +
		`|remote\..+\.(url|pushurl|fetch|push|tagopt|mirror|prune|promisor|partialclonefilter)|remote\.pushdefault` +
		`|submodule\..+\.(url|active|branch)|submodule\.active|core\.worktree` +
		`|core\.sparsecheckout(cone)?|index\.sparse|extensions\.worktreeconfig)$`)
	// formatKey matches the keys that git sets by itself, to suit the directory that it is in.
	formatKey = lazy.Regexp(`^(core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks)` +
		`|extensions\..*|lfs\.repositoryformatversion|lfs\..+\.(access|locksverify))$`)

	sha256Setting  = lazy.Regexp(`(?im)^\s*objectformat\s*=\s*"?sha256`)
	partialSetting = lazy.Regexp(`(?im)^\s*(promisor\s*=\s*"?true|partialclone\s*=)`)
)

// A format says how a repository stores things.
type format struct {
	SHA256   bool `json:"sha256,omitempty"`
	Reftable bool `json:"reftable,omitempty"`
	Partial  bool `json:"partial,omitempty"` // it may lack objects that a remote has promised
}

// format returns the format of a common directory.
func (f dirFiles) format() format {
	config := f["config"].Data
	return format{SHA256: sha256Setting().MatchString(config), Reftable: f.usesReftable(), Partial: partialSetting().MatchString(config)}
}

func (f format) noObject() string {
	if f.SHA256 {
		return strings.Repeat("0", 64)
	}
	return strings.Repeat("0", 40)
}

func isConfigFile(name string) bool { return name == "config" || name == "config.worktree" }

func splitSetting(name string) (file, key string) {
	file, key, _ = strings.Cut(name, ":")
	return file, key
}

// config returns the settings in a git directory's own files, without following includes.
func (j *job) config(ctx context.Context, s site, gitDir string, files dirFiles) (*table, error) {
	settings := newTable()
	if err := files.problem(isConfigFile); err != nil {
		return nil, err
	}
	for _, name := range []string{"config", "config.worktree"} {
		if files[name].Data == "" {
			continue
		}
		scratch, err := j.scratchRepo(format{}, nil)
		if err != nil {
			return nil, err
		}
		out, err := scratch.run(ctx, files[name].Data, "config", "--file", "-", "--no-includes", "--list", "-z")
		if err != nil {
			return nil, fmt.Errorf("git's file %s cannot be read: %w", name, err)
		}
		for _, entry := range split(out, "\x00") {
			key, value := splitEntry(entry)
			if value != noPush {
				setting := name + ":" + key
				settings.set(setting, settings.values[setting]+s.settingBack(gitDir, key, value)+"\x00")
			}
		}
	}
	return settings, nil
}

// splitEntry takes apart what "git config --list -z" prints for a setting.
func splitEntry(entry string) (key, value string) {
	key, value, hasValue := strings.Cut(entry, "\n")
	if !hasValue {
		value = "true"
	}
	return key, value
}

func isPushURL(key string) bool {
	return strings.HasPrefix(key, "remote.") && strings.HasSuffix(key, ".pushurl")
}

// settingOut returns a real value as it is written at the site.
func (s site) settingOut(gitDir, key, value string) string {
	switch {
	case key == "core.worktree":
		return s.relative(gitDir, site{}.resolve(gitDir, value))
	case isPushURL(key) && s.NoPush:
		return noPush + value
	case filepath.IsAbs(value):
		return s.Seen.out(value)
	}
	return value
}

// settingBack is the reverse of settingOut. It gives a work tree as an absolute path.
func (s site) settingBack(gitDir, key, value string) string {
	if key == "core.worktree" {
		return s.resolve(gitDir, value)
	}
	value = strings.TrimPrefix(value, noPush)
	if path, isURL := strings.CutPrefix(value, "file://"); isURL && filepath.IsAbs(path) {
		return "file://" + s.Seen.back(path)
	} else if filepath.IsAbs(value) {
		return s.Seen.back(value)
	}
	return value
}

// isCarried reports whether an edit to the settings of a git directory with the work tree top is applied.
func isCarried(e edit, top string) bool {
	_, key := splitSetting(e.name())
	if key == "core.worktree" {
		return e.To == "" || e.to() == top+"\x00"
	}
	return carriedKey().MatchString(key) && !strings.Contains(e.to(), "ext::") // an address that is a command
}

// stageConfig makes an edit in the copy of a file of settings that is in the directory staged.
func stageConfig(ctx context.Context, git command, s site, gitDir string, e edit, staged string) (err error) {
	name, key := splitSetting(e.name())
	set := func(args ...string) {
		if err == nil {
			err = git.do(ctx, "", append([]string{"config", "--file", filepath.Join(staged, name)}, args...)...)
		}
	}
	if e.To == "" {
		set("--unset-all", "--", key)
	}
	for i, value := range split(e.to(), "\x00") {
		if value = s.settingOut(gitDir, key, value); i == 0 {
			set("--replace-all", "--", key, value)
		} else {
			set("--add", "--", key, value)
		}
	}
	return err
}
