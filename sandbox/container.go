package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// containerMarker exists only inside a container.
const containerMarker = "/dev/acp-bridge"

const (
	probeTimeout      = time.Minute // long, since giving up on a busy machine would leave agents uncontained
	maxBubblewrapArgs = 9000
)

// A Container says what a command sees of the file system when it runs inside
// bubblewrap, which needs Linux.
//
// Everything is read-only, but for the temporary directory, the caches of
// toolchains, and the home directory itself, whose entries are read-only in
// turn. Well-known keys, such as ~/.ssh, and the sockets of the desktop, Docker
// and tmux are covered. The network stays open. All paths are absolute, and
// where several apply to a file, the longest wins.
type Container struct {
	// Home is the user's home directory.
	Home string
	// Mounts shows directories at other paths, or at their own.
	Mounts []Mount
	// Writable lists more paths to write to. A missing one is made as a
	// directory, unless it lies directly in Home, where the command can make it.
	Writable []string
	// Readable lists paths that would otherwise be covered.
	Readable []string
	// Covered lists more paths to hide, if they exist when the command starts.
	// A covered directory is empty, and what is written there is thrown away.
	Covered []string
}

// A Mount shows Source at Target. Target must exist, or lie in a writable or a
// covered directory.
type Mount struct {
	Source, Target string
	ReadOnly       bool
}

// ProbeContainer finds out whether a [Container] works here by trying one. If
// not, the error says why and what would help.
func ProbeContainer(ctx context.Context) error {
	bwrap, err := findBubblewrap()
	if err != nil {
		return err
	}
	err = tryContainer(ctx, bwrap, "--version")
	if _, refused := errors.AsType[*exec.ExitError](err); refused {
		return fmt.Errorf("bubblewrap does not work here (%w); it needs unprivileged user namespaces, "+
			"which a container, an AppArmor policy or a sysctl may forbid", err)
	}
	return err
}

// ProbeInnerSandbox finds out whether a command in a [Container] can start
// bubblewrap in turn, without a network, as some agents do for their commands.
func ProbeInnerSandbox(ctx context.Context) error {
	bwrap, err := findBubblewrap()
	if err != nil {
		return err
	}
	return tryContainer(ctx, bwrap, "--unshare-user", "--unshare-pid", "--unshare-net", "--ro-bind", "/", "/", "--", bwrap, "--version")
}

// tryContainer runs bubblewrap with args, inside a container.
func tryContainer(ctx context.Context, bwrap string, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, bwrap, slices.Concat(isolation(), []string{"--", bwrap}, args)...)
	cmd.WaitDelay = drainGrace
	runtime.LockOSThread() // --die-with-parent follows the thread that forks
	defer runtime.UnlockOSThread()
	out, err := cmd.CombinedOutput()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("bubblewrap did not finish: %w", ctx.Err())
	}
	return fmt.Errorf("%w: %s", err, strings.TrimSpace(string(out)))
}

func findBubblewrap() (string, error) {
	if runtime.GOOS != "linux" {
		return "", errors.New("containment uses bubblewrap, which needs Linux")
	}
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return "", errors.New("bwrap is not on the PATH: install the package bubblewrap")
	}
	return bwrap, nil
}

// isolation returns the arguments that every container starts with.
func isolation() []string {
	args := []string{
		"--unshare-pid", "--die-with-parent", "--new-session",
		"--cap-drop", "ALL", // or root could undo the mounts
		"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--dir", containerMarker,
	}
	if os.Geteuid() == 0 {
		// Root needs this one to enter a sandbox of the agent's own, as Codex has.
		args = append(args, "--cap-add", "CAP_SETFCAP")
	}
	return args
}

// wrap returns the launch that runs l in the container.
func (c *Container) wrap(l launch) (launch, error) {
	bwrap, err := findBubblewrap()
	if err != nil {
		return l, err
	}
	layers, err := c.layers(slices.Concat(os.Environ(), l.env))
	if err != nil {
		return l, fmt.Errorf("contain %s: %w", l.args[0], err)
	}
	args := append([]string{bwrap}, isolation()...)
	for _, layer := range layers {
		args = append(args, layer.args()...)
	}
	args = slices.Concat(args, []string{"--chdir", l.dir, "--"}, l.args)
	if len(args) > maxBubblewrapArgs {
		return l, fmt.Errorf("contain %s: %d arguments and %d mounts, one for each entry of %s among them, are more than bubblewrap takes",
			l.args[0], len(l.args), len(layers), c.Home)
	}
	return launch{args: args, dir: "/", env: l.env, contained: true}, nil
}

// source returns the path outside the container of a path inside it. A nil
// container changes nothing.
func (c *Container) source(path string) string {
	if c == nil {
		return path
	}
	source, longest := path, -1
	for _, m := range c.Mounts {
		if rel, ok := within(m.Target, path); ok && len(m.Target) >= longest {
			source, longest = filepath.Join(m.Source, rel), len(m.Target)
		}
	}
	return source
}
