package config

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

const dirName = "acp-bridge"

// Dirs are the user's home directory and the bridge's own directories. They
// are absolute, and need not exist.
type Dirs struct {
	Home   string
	Config string
	State  string // sessions
	Cache  string // mirrors
	// Link holds editors' sockets. It follows the home directory alone, because
	// hosts start their servers without the other variables.
	Link string
}

// DirsIn returns the default directories under home.
func DirsIn(home string) Dirs {
	state := filepath.Join(home, ".local", "state", dirName)
	return Dirs{
		Home:   home,
		Config: filepath.Join(home, ".config", dirName),
		State:  state,
		Cache:  filepath.Join(home, ".cache", dirName),
		Link:   filepath.Join(state, "link"),
	}
}

// UserDirs returns the current user's directories, after the XDG variables.
func UserDirs(getenv func(string) string) (Dirs, error) {
	variable, written := "HOME", "$HOME"
	if runtime.GOOS == "windows" {
		variable, written = "USERPROFILE", "%USERPROFILE%"
	}
	if getenv(variable) == "" {
		return Dirs{}, fmt.Errorf("cannot find the home directory: %s is not defined; set it in the entry that starts the bridge", written)
	}
	home, err := filepath.Abs(getenv(variable))
	if err != nil {
		return Dirs{}, err
	}
	d := DirsIn(home)
	for variable, dir := range map[string]*string{
		"XDG_CONFIG_HOME": &d.Config,
		"XDG_STATE_HOME":  &d.State,
		"XDG_CACHE_HOME":  &d.Cache,
	} {
		if base := getenv(variable); filepath.IsAbs(base) {
			*dir = filepath.Join(base, dirName)
		}
	}
	return d, nil
}

// ConfigFile returns the path of the default configuration file.
func (d Dirs) ConfigFile() string { return filepath.Join(d.Config, "config.toml") }

// Expand replaces a leading ~ with the home directory. Hosts and editors start
// the bridge without a shell that would do so.
func (d Dirs) Expand(path string) string {
	rest, ok := strings.CutPrefix(path, "~")
	if !ok || rest != "" && !os.IsPathSeparator(rest[0]) {
		return path
	}
	return d.Home + rest
}

// Abbreviate is the reverse of [Dirs.Expand], for showing a path.
func (d Dirs) Abbreviate(path string) string {
	if rest, ok := strings.CutPrefix(path, d.Home); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
		return "~" + rest
	}
	return path
}

// expandKnown expands ~ and variables in a path from one of this package's
// tables. It reports false if a variable is not set.
func (d Dirs) expandKnown(path string, getenv func(string) string) (string, bool) {
	set := true
	path = os.Expand(path, func(name string) string {
		value := getenv(name)
		set = set && value != ""
		return value
	})
	path = filepath.Clean(d.Expand(path))
	return path, set && filepath.IsAbs(path)
}
