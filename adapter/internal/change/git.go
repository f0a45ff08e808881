package change

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// The values of [Git.Ref] that are no ordinary refs.
const (
	GitHead       = "HEAD"           // From and To are a branch's ref, or a commit
	GitStash      = "refs/stash"     // To is an entry that is added, or From one that is dropped
	GitFetched    = "refs/remotes/*" // Count remote-tracking refs, too many to list
	GitTags       = "refs/tags/*"    // Count new tags, too many to list
	GitIndex      = "index"          // the entries of Count paths
	GitOperation  = "operation"      // From and To name the one in progress, such as "rebase"
	GitConfig     = "config"         // To names the sections, such as "remote.origin"
	GitRepository = "repository"     // To is "created", "removed", "changed" or "damaged"
)

// A Git reports on one thing that was done to a repository. An empty From or To is no value.
type Git struct {
	Repo    string   `json:"repo,omitempty"` // a submodule or another work tree, by its path like a file's
	Ref     string   `json:"ref"`
	From    string   `json:"from,omitempty"`
	To      string   `json:"to,omitempty"`
	Commits []string `json:"commits,omitempty"`         // the subjects of new commits, the oldest first
	Earlier int      `json:"earlier_commits,omitempty"` // how many more come before those
	Count   int      `json:"count,omitempty"`
	Pushed  bool     `json:"pushed,omitempty"` // the remote has it, whatever State says of the remote-tracking ref
	State   State    `json:"state"`
	Reason  Reason   `json:"reason,omitzero"` // why it is not applied
}

// Summary says in a few words what was done, without the state and the subjects. It has names that an agent chose.
func (g Git) Summary() string {
	if g.Repo != "" {
		return g.Repo + ": " + g.summary()
	}
	return g.summary()
}

func (g Git) summary() string {
	switch g.Ref {
	case GitHead:
		return "HEAD: now at " + shortRef(g.To) + g.newCommits()
	case GitStash:
		if g.To == "" {
			return "stash: dropped " + shortRef(g.From)
		}
		return "stash: added " + shortRef(g.To)
	case GitFetched:
		return fmt.Sprintf("%d remote-tracking branches", g.Count)
	case GitTags:
		return count(g.Count, "new tag")
	case GitIndex:
		return "index: " + count(g.Count, "path")
	case GitOperation:
		if g.To == "" {
			return g.From + ": ended"
		}
		return g.To + ": in progress"
	case GitConfig:
		return "settings: " + g.To
	case GitRepository:
		return "repository " + g.To
	}
	name := shortRef(g.Ref)
	if strings.HasPrefix(g.Ref, "refs/tags/") {
		name = "tag " + name
	}
	switch {
	case g.Pushed:
		return "pushed " + shortRef(cmp.Or(g.To, g.From)) + " to " + name
	case g.To == "":
		return name + ": deleted, was " + shortRef(g.From)
	case g.From == "":
		return name + ": created at " + shortRef(g.To) + g.newCommits()
	}
	return name + ": " + shortRef(g.From) + " -> " + shortRef(g.To) + g.newCommits()
}

func (g Git) newCommits() string {
	if len(g.Commits) == 0 {
		return ""
	}
	return ", " + count(len(g.Commits)+g.Earlier, "new commit")
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// shortRef returns a ref or an object's id as git shows it.
func shortRef(name string) string {
	for _, prefix := range []string{"refs/heads/", "refs/tags/", "refs/remotes/"} {
		if short, ok := strings.CutPrefix(name, prefix); ok {
			return short
		}
	}
	if strings.HasPrefix(name, "refs/") {
		return name
	}
	return name[:min(len(name), 7)]
}

// A GitSet lists what was done to git, by repository. It is applied or held as a whole.
type GitSet []Git

// Has reports whether anything is in one of the states.
func (s GitSet) Has(states ...State) bool {
	return slices.ContainsFunc(s, func(g Git) bool { return slices.Contains(states, g.State) })
}

// HoldsCommits reports whether new commits are held, which can be taken as a branch.
func (s GitSet) HoldsCommits() bool {
	return slices.ContainsFunc(s, func(g Git) bool { return g.State.IsHeld() && len(g.Commits) > 0 && g.Ref != GitStash })
}
