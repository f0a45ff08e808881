package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"acpbridge/sandbox"
)

// Prepare writes the files that the agent's preset needs on this machine. It returns the agent's
// command line, its environment, and the names withheld from that.
func (a Agent) Prepare() (args, env, withheld []string, err error) {
	args, path, err := a.Locate()
	if err != nil {
		return nil, nil, nil, err
	}
	if err := a.writeFiles(); err != nil {
		return nil, nil, nil, fmt.Errorf("cannot write the settings for %s: %w", a.Name, err)
	}
	env, withheld = sandbox.FilterEnv(os.Environ(), a.PassEnv)
	if len(path) > 0 {
		env = append(env, "PATH="+strings.Join(append(path, os.Getenv("PATH")), string(os.PathListSeparator)))
	}
	for _, name := range slices.Sorted(maps.Keys(a.Env)) {
		env = append(env, name+"="+a.Env[name])
	}
	return args, env, withheld, nil
}

// writeFiles replaces each file whole, since another process may be reading it.
func (a Agent) writeFiles() error {
	for path, text := range a.Files {
		if old, err := os.ReadFile(path); err == nil && string(old) == text {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		draft, err := os.CreateTemp(filepath.Dir(path), "draft")
		if err != nil {
			return err
		}
		_, err = draft.WriteString(text)
		if err = errors.Join(err, draft.Close()); err == nil {
			err = os.Rename(draft.Name(), path)
		}
		if err != nil {
			return errors.Join(err, os.Remove(draft.Name()))
		}
	}
	return nil
}
