package cli

import (
	"cmp"
	"slices"

	"acpbridge/adapter/internal/git"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/session"
	"acpbridge/sandbox"
)

// continueLatest has a request go on with the latest session of its directory, or else with the latest
// that works further up in the same repository. With --agent, only that agent's count.
func (a *app) continueLatest(b *bridge, request *session.Request) error {
	if err := a.resolvePaths(request, b.config.Dirs); err != nil {
		return err
	}
	dir, err := sandbox.RealPath(request.Dir)
	if err != nil {
		return err
	}
	top := dir
	if repo := git.Find(dir); repo != nil {
		top = repo.Top
	}
	sessions, _ := b.pool.List() // A damaged one cannot be continued.
	sessions = slices.DeleteFunc(sessions, func(s session.Summary) bool {
		return !paths.Within(s.Dir, dir) || !paths.Within(top, s.Dir) || cmp.Or(a.agent, s.Agent) != s.Agent
	})
	if len(sessions) == 0 {
		return usagef("%s has no session to continue; leave out --continue to start one", dir)
	}
	here := slices.IndexFunc(sessions, func(s session.Summary) bool { return s.Dir == dir })
	request.Session, request.Dir = sessions[max(here, 0)].ID, ""
	return nil
}
