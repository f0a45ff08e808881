package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	separator = string(filepath.Separator)
	isWindows = filepath.Separator == '\\'
	maxLinks  = 40      // as in Linux
	maxPath   = 1 << 15 // the longest that any supported system allows
)

// RealPath returns the absolute path that path leads to, with every link
// followed and every name as the disk spells it, so that a file has one real path.
// Unlike [filepath.EvalSymlinks] it accepts a file that does not exist yet, and
// a link to one.
func RealPath(path string) (string, error) {
	if len(path) > maxPath {
		return "", &fs.PathError{Op: "resolve", Path: path[:64] + "...", Err: syscall.ENAMETOOLONG}
	}
	cwd := ""
	if !filepath.IsAbs(path) {
		var err error
		if cwd, err = os.Getwd(); err != nil {
			return "", err
		}
	}
	path = asWindowsReads(from(cwd, path))
	switch resolved, err := filepath.EvalSymlinks(path); {
	case err != nil || isJunction(resolved):
		return followLinks(path)
	case isWindows: // where it has spelt the names already
		return resolved, nil
	default:
		return spelt(resolved), nil
	}
}

// asWindowsReads returns an absolute path in the form that Windows gives it before it looks at the disk:
// "a." is "a", and "a\.." is nothing. It also gives a drive or a share one spelling. Elsewhere it changes nothing.
func asWindowsReads(path string) string {
	if !isWindows {
		return path
	}
	if share, ok := strings.CutPrefix(path, `\\?\UNC\`); ok {
		path = `\\` + share
	} else if plain := strings.TrimPrefix(path, `\\?\`); len(filepath.VolumeName(plain)) == len("C:") {
		path = strings.ToUpper(plain[:1]) + plain[1:]
	}
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}

// isJunction reports whether path is the kind of link on Windows that [filepath.EvalSymlinks] does not follow.
// One that mounts a volume leads to no path, and so counts as a directory.
func isJunction(path string) bool {
	if !isWindows {
		return false
	}
	target, err := os.Readlink(path)
	return err == nil && !strings.HasPrefix(target, `\\?\Volume{`)
}

// NamesDirectory reports whether path can only mean a directory, as "new/" and
// "new/." do. Cleaning or resolving it would lose that.
func NamesDirectory(path string) bool {
	_, last := filepath.Split(path)
	return last == "" || last == "." || last == ".."
}

// followLinks resolves an absolute path one name at a time, taking a missing
// name for a directory that is yet to be made.
func followLinks(path string) (string, error) {
	done, rest := splitVolume(path)
	for links := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, separator)
		next := filepath.Join(done, name)
		info, err := os.Lstat(next)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			done = next
		case err != nil:
			return "", err
		case info.Mode()&fs.ModeSymlink == 0 && !isJunction(next):
			done = longForm(filepath.Join(done, Spelling(done, name)))
		case links == maxLinks:
			return "", &fs.PathError{Op: "resolve", Path: path, Err: syscall.ELOOP}
		default:
			links++
			target, err := os.Readlink(next)
			if err != nil {
				return "", err
			}
			done, rest = splitVolume(asWindowsReads(from(done, target) + separator + rest))
		}
	}
	return done, nil
}

// longForm replaces Windows's short names, such as SECRET~1, in a path that exists.
func longForm(path string) string {
	if isWindows {
		if long, err := filepath.EvalSymlinks(path); err == nil {
			return long
		}
	}
	return path
}

// from interprets path as seen from dir. It does not clean the result, since
// ".." after a link means the parent of the link's target.
func from(dir, path string) string {
	path = filepath.FromSlash(path)
	switch {
	case filepath.IsAbs(path):
		return path
	case strings.HasPrefix(path, separator):
		return filepath.VolumeName(dir) + path
	}
	return dir + separator + path
}

func splitVolume(path string) (root, rest string) {
	volume := filepath.VolumeName(path)
	return volume + separator, path[len(volume):]
}

// within returns path relative to dir, if it is dir or lies below it. It looks
// at the names alone.
func within(dir, path string) (rel string, ok bool) {
	rel, err := filepath.Rel(dir, path)
	return rel, err == nil && filepath.IsLocal(rel)
}
