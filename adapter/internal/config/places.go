package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
)

// usualPlaces is where installers put programs. A * stands for a version.
const usualPlaces = `
~/.local/bin
~/bin
$npm_config_prefix/bin
$NPM_CONFIG_PREFIX/bin
~/.npm-global/bin
$APPDATA/npm
$NVM_DIR/versions/node/*/bin
~/.nvm/versions/node/*/bin
~/.config/nvm/versions/node/*/bin
$NVM_SYMLINK
$FNM_DIR/node-versions/*/installation/bin
~/.local/share/fnm/node-versions/*/installation/bin
~/.fnm/node-versions/*/installation/bin
~/Library/Application Support/fnm/node-versions/*/installation/bin
$APPDATA/fnm/node-versions/*/installation
$VOLTA_HOME/bin
~/.volta/bin
$LOCALAPPDATA/Volta/bin
$MISE_DATA_DIR/installs/node/*/bin
~/.local/share/mise/installs/node/*/bin
$MISE_DATA_DIR/shims
~/.local/share/mise/shims
$LOCALAPPDATA/mise/shims
~/.asdf/installs/nodejs/*/bin
$BUN_INSTALL/bin
~/.bun/bin
$PNPM_HOME
~/.local/share/pnpm
~/Library/pnpm
$LOCALAPPDATA/pnpm
~/.yarn/bin
~/.opencode/bin
~/.cargo/bin
~/.nix-profile/bin
~/scoop/shims
$ProgramFiles/nodejs
$HOMEBREW_PREFIX/bin
/opt/homebrew/bin
/home/linuxbrew/.linuxbrew/bin
/usr/local/bin
/usr/bin`

// usualDirs returns the directories to search after the PATH: those of
// $ACP_BRIDGE_SEARCH_PATH if it is set, else the usual places that exist.
func usualDirs(d Dirs) []string {
	patterns := append(npmPrefix(d.Home), strings.Split(usualPlaces, "\n")...)
	if list, ok := os.LookupEnv("ACP_BRIDGE_SEARCH_PATH"); ok {
		patterns = filepath.SplitList(list)
	}
	var dirs []string
	for _, pattern := range patterns {
		before, after, versioned := strings.Cut(pattern, "*")
		base, ok := d.expandKnown(before, os.Getenv)
		if !ok {
			continue
		}
		versions := []string{""}
		if versioned {
			versions = newestFirst(base)
		}
		for _, version := range versions {
			dir := filepath.Join(base, version, after)
			if info, err := os.Stat(dir); err == nil && info.IsDir() && !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

// newestFirst lists dir, whose entries are named like v22.1.0 or 22.1.0.
func newestFirst(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var versions []string
	for _, e := range entries {
		versions = append(versions, e.Name())
	}
	slices.SortStableFunc(versions, func(a, b string) int {
		return semver.Compare("v"+strings.TrimPrefix(b, "v"), "v"+strings.TrimPrefix(a, "v"))
	})
	return versions
}

// npmPrefix returns where npm installs programs after `npm config set prefix`.
func npmPrefix(home string) []string {
	if home == "" {
		return nil
	}
	data, _ := readFile(filepath.Join(home, ".npmrc"))
	for line := range strings.Lines(string(data)) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "prefix" {
			prefix := strings.Trim(strings.TrimSpace(value), `"'`)
			return []string{filepath.Join(prefix, "bin"), prefix}
		}
	}
	return nil
}
