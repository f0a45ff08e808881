package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Places are written with variables. One whose variable is not set is skipped.
const (
	writablePlaces = `/tmp /var/tmp $TMPDIR $HOME/.cache $XDG_CACHE_HOME
		$HOME/go/pkg $GOPATH/pkg $GOMODCACHE $GOCACHE $HOME/.config/go/telemetry
		$HOME/.npm $HOME/.pnpm-store $HOME/.local/share/pnpm/store $HOME/.yarn/berry $HOME/.bun/install/cache
		$HOME/.cargo/registry $HOME/.cargo/git $HOME/.cargo/.package-cache $HOME/.cargo/.package-cache-mutate $HOME/.cargo/.global-cache
		$CARGO_HOME/registry $CARGO_HOME/git $CARGO_HOME/.package-cache $CARGO_HOME/.package-cache-mutate $CARGO_HOME/.global-cache
		$HOME/.m2/repository $HOME/.gradle $GRADLE_USER_HOME $HOME/.ivy2/cache $HOME/.nuget/packages
		$HOME/.pub-cache $HOME/.hex/packages $HOME/.ccache $PIP_CACHE_DIR $UV_CACHE_DIR`

	coveredPlaces = `$HOME/.ssh $HOME/.aws $HOME/.gnupg $GNUPGHOME $HOME/.azure $HOME/.kube $HOME/.docker
		$HOME/.config/gcloud $HOME/.config/gh $HOME/.netrc $HOME/.git-credentials $HOME/.pgpass
		$HOME/.password-store $HOME/.local/share/keyrings
		$XDG_RUNTIME_DIR /run/user/$UID $SSH_AUTH_SOCK /tmp/tmux-$UID $TMUX_TMPDIR/tmux-$UID $TMUX
		/run/docker.sock /var/run/docker.sock /run/podman /run/containerd $DOCKER_HOST`
)

type access int

const (
	readOnly access = iota
	writable
	emptyDir
	emptyFile
)

// A layer is one mount of a container.
type layer struct {
	source, target string
	access         access
	optional       bool // the source may vanish before it is mounted
}

func (l layer) args() []string {
	flag := "--ro-bind"
	switch l.access {
	case emptyDir:
		return []string{"--tmpfs", l.target}
	case emptyFile:
		return []string{"--dev-bind", os.DevNull, l.target}
	case writable:
		flag = "--bind"
	}
	if l.optional {
		flag += "-try"
	}
	return []string{flag, l.source, l.target}
}

// A layout holds a container's layers by target. A later layer replaces an
// earlier one.
type layout map[string]layer

// add gives a path an access, if it exists. Links are resolved, since a mount
// cannot be put on one.
func (t layout) add(a access, paths ...string) {
	for _, path := range paths {
		path, err := filepath.EvalSymlinks(path)
		if err != nil || !filepath.IsAbs(path) || path == "/" {
			continue
		}
		l := layer{source: path, target: path, access: a, optional: true}
		if info, err := os.Stat(path); a == emptyDir && err == nil && !info.IsDir() {
			l.access = emptyFile
		}
		t[path] = l
	}
}

// above returns the deepest layer that path lies in.
func (t layout) above(path string) layer {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if l, ok := t[path]; ok {
			return l
		}
	}
	return layer{}
}

// layers returns the container's mounts, in the order in which to make them.
func (c *Container) layers(env []string) ([]layer, error) {
	t, err := c.layout(env)
	parentsFirst := func(a, b layer) int { return cmp.Compare(a.target, b.target) }
	return slices.SortedFunc(maps.Values(t), parentsFirst), err
}

// realHome returns the home directory with links resolved. An account need not have one.
func (c *Container) realHome() string {
	home, err := filepath.EvalSymlinks(c.Home)
	if err != nil || !filepath.IsAbs(home) {
		return ""
	}
	return home
}

func (c *Container) layout(env []string) (layout, error) {
	home := c.realHome()
	for _, path := range c.Writable {
		if err := makeWritable(home, path); err != nil {
			return nil, err
		}
	}

	t := layout{}
	t.addHome(home)
	t.add(writable, places(writablePlaces, home, env)...)
	t.add(emptyDir, slices.Concat(places(coveredPlaces, home, env), c.Covered)...)
	t.keepPrograms(env)
	for _, path := range c.Readable {
		if resolved, err := filepath.EvalSymlinks(path); err == nil && t.above(resolved).access != writable {
			t.add(readOnly, resolved)
		}
	}
	t.add(writable, c.Writable...)
	// A file that is a mount point cannot be replaced by a rename.
	for _, path := range c.Writable {
		if path, err := filepath.EvalSymlinks(path); err == nil && filepath.Dir(path) == home && !isDir(path) {
			delete(t, path)
		}
	}
	return t, t.addMounts(c.Mounts)
}

// addHome makes the home directory writable, since agents replace their files
// in it by renaming, and each of its entries read-only.
func (t layout) addHome(home string) {
	entries, err := os.ReadDir(home)
	if err != nil || home == "/" {
		return
	}
	t.add(writable, home)
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink == 0 {
			t.add(readOnly, filepath.Join(home, entry.Name()))
		}
	}
}

// keepPrograms uncovers the directories of the PATH. Some version managers,
// such as fnm, keep one in the runtime directory.
func (t layout) keepPrograms(env []string) {
	for _, dir := range filepath.SplitList(getenv(env, "PATH")) {
		if source, err := filepath.EvalSymlinks(dir); err == nil && t.above(dir).access == emptyDir {
			t[dir] = layer{source: source, target: dir, optional: true}
		}
	}
}

// addMounts adds the caller's mounts. What is mounted from elsewhere replaces
// all that lay below its target, lest the real files show through.
func (t layout) addMounts(mounts []Mount) error {
	mounts = slices.Clone(mounts)
	slices.SortStableFunc(mounts, func(a, b Mount) int { return cmp.Compare(a.Target, b.Target) })
	for _, m := range mounts {
		if !filepath.IsAbs(m.Source) || !filepath.IsAbs(m.Target) {
			return fmt.Errorf("the mount of %q at %q needs absolute paths", m.Source, m.Target)
		}
		source, err := filepath.EvalSymlinks(m.Source)
		if err != nil {
			return errors.New(err.Error()) // not to be taken for a missing program
		}
		target := filepath.Clean(m.Target)
		if outer := t.above(target); outer.source == outer.target && outer.access != emptyDir {
			if target, err = RealPath(target); err != nil {
				return err
			}
		}
		for path, l := range t {
			if _, below := within(target, path); below && (source != target || l.access == readOnly) {
				delete(t, path)
			}
		}
		l := layer{source: source, target: target, access: writable}
		if m.ReadOnly {
			l.access = readOnly
		}
		t[target] = l
	}
	return nil
}

func makeWritable(home, path string) error {
	if !filepath.IsAbs(path) {
		return fmt.Errorf("the writable path %q is not absolute", path)
	}
	path, err := RealPath(path)
	if err != nil {
		return err
	}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) && filepath.Dir(path) != home {
		// On a read-only file system the command could not have made it either.
		if err := os.MkdirAll(path, 0o700); !errors.Is(err, syscall.EROFS) {
			return err
		}
	}
	return nil
}

func places(list, home string, env []string) []string {
	var paths []string
	for place := range strings.FieldsSeq(list) {
		known := true
		path := os.Expand(place, func(name string) string {
			value := placeVariable(name, home, env)
			known = known && value != ""
			return value
		})
		if known {
			paths = append(paths, path)
		}
	}
	return paths
}

func placeVariable(name, home string, env []string) string {
	value := getenv(env, name)
	switch name {
	case "HOME":
		return home
	case "UID":
		return fmt.Sprint(os.Getuid())
	case "GOPATH":
		value, _, _ = strings.Cut(value, ":")
	case "TMUX": // the socket, the server and the session
		value, _, _ = strings.Cut(value, ",")
	case "DOCKER_HOST":
		return strings.TrimPrefix(value, "unix://")
	}
	return value
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
