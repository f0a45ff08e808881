package repo

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"acpbridge/adapter/internal/git"
	"acpbridge/adapter/internal/phrase"
)

// A command says where and how git is run.
type command struct {
	gitDir   string
	workTree string   // if empty, gitDir: a configured work tree may not exist yet
	home     string   // whose settings are read; nobody's if it is empty
	env      []string // more variables
}

// quiet keeps git from starting anything else. The user's hooks have had their say in the mirror.
var quiet = []string{
	"-c", "core.hooksPath=" + git.Nothing, "-c", "core.fsmonitor=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false",
	"-c", "core.filesRefLockTimeout=1000", "-c", "reftable.lockTimeout=1000", "-c", "core.longpaths=true",
}

// A complaint is what git said when it failed.
type complaint string

func (c complaint) Error() string { return "git says: " + string(c) }

func (c command) with(env ...string) command {
	c.env = slices.Concat(c.env, env)
	return c
}

// run gives git an input, and returns its output.
func (c command) run(ctx context.Context, input string, args ...string) (string, error) {
	var out strings.Builder
	err := c.stream(ctx, strings.NewReader(input), &out, args...)
	return out.String(), err
}

// do is run for a command whose output says nothing.
func (c command) do(ctx context.Context, input string, args ...string) error {
	return c.stream(ctx, strings.NewReader(input), nil, args...)
}

func (c command) stream(ctx context.Context, in io.Reader, out io.Writer, args ...string) error {
	dir, place := c.workTree, []string(nil)
	if dir == "" {
		dir = c.gitDir
	}
	if c.gitDir != "" {
		place = []string{"--git-dir", c.gitDir, "--work-tree", dir}
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "git", slices.Concat(place, quiet, args)...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, c.environment(), in, out, &stderr
	err := cmd.Run()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case stderr.Len() > 0:
		return complaint(phrase.Clip(phrase.Flatten(stderr.String()), 400))
	}
	return fmt.Errorf("cannot run git: %w", err)
}

func (c command) environment() []string {
	env := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GIT_") && (c.home == "" || !strings.HasPrefix(v, "GIT_CONFIG_"))
	})
	env = append(env, "LC_ALL=C", "GIT_NO_LAZY_FETCH=1", "GIT_NO_REPLACE_OBJECTS=1", "GIT_LITERAL_PATHSPECS=1")
	if c.home == "" {
		env = append(env, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+git.Nothing)
	} else {
		env = append(env, "HOME="+c.home)
	}
	return append(env, c.env...)
}

// terminated joins items, with end after each.
func terminated(items []string, end string) string {
	if len(items) == 0 {
		return ""
	}
	return strings.Join(items, end) + end
}

// split is the reverse of terminated.
func split(s, end string) []string {
	if s == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(s, end), end)
}

// quotePath writes an absolute path as git reads one from a list with this separator.
// It uses quotes only where it must, since LFS does not read them.
func quotePath(p string, separator rune) string {
	if !strings.ContainsRune(p, separator) {
		return p
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(p) + `"`
}
