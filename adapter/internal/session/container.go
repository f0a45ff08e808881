package session

import (
	"fmt"
	"os"

	"acpbridge/adapter/internal/config"
	"acpbridge/sandbox"
)

// contains decides whether an agent runs in a container. The direct view is for work that must
// reach the real repository, wherever its metadata lies, so it is contained only on demand.
func (p *Pool) contains(cfg *config.Config, direct bool) (bool, error) {
	switch cfg.Contain {
	case config.ContainOff:
		return false, nil
	case config.ContainRequire:
		if err := p.containment(); err != nil {
			return false, fmt.Errorf(`contain = "require", but agents cannot be contained: %w`, err)
		}
		return true, nil
	}
	return !direct && p.containment() == nil, nil
}

// container describes what an agent may see and write, besides the given mounts.
func (p *Pool) container(agent config.Agent, mounts []sandbox.Mount) (*sandbox.Container, error) {
	dirs := p.opts.Config.Dirs
	covered := []string{dirs.State, dirs.Cache, dirs.Link}
	for _, dir := range covered {
		// Only what exists can be covered, and these may come into use while the agent runs.
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, fmt.Errorf("cannot contain %s: %w", agent.Name, err)
		}
	}
	return &sandbox.Container{
		Home: dirs.Home, Mounts: mounts, Writable: agent.Writable, Readable: agent.Readable,
		Covered: append(covered, dirs.Config),
	}, nil
}
