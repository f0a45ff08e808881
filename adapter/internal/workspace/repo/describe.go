package repo

import (
	"slices"
	"strings"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/workspace/disk"
)

// maxListed is how many tags, or remote-tracking refs, are listed one by one.
const maxListed = 5

// Describe lists what a change does, without states. Repo is the real path of a work tree.
func (c *Change) Describe() change.GitSet {
	var all change.GitSet
	if c != nil && c.Broken != "" && len(c.Dirs) == 0 {
		return change.GitSet{{Ref: change.GitRepository, To: "damaged"}}
	}
	for _, d := range c.dirs() {
		entries := d.describe()
		for i := range entries {
			if entries[i].Repo = string(d.Top); d.Top == "" {
				entries[i].Repo = d.dir()
			}
		}
		all = append(all, entries...)
	}
	if len(all) == 0 && !c.Incidental() { // such as a submodule's link, or the next step of a bisection
		return change.GitSet{{Ref: change.GitRepository, To: "changed"}}
	}
	return all
}

// Kept returns where an applied reverse of a change has left the commits that it took back: refs, and bundle files.
func (s Store) Kept(reversed *Change) (places []string) {
	for _, d := range reversed.dirs() {
		if bundle := s.bundleOf(reversed, d); exists(bundle) {
			places = append(places, bundle)
			continue
		}
		for _, id := range d.Keep {
			places = append(places, keptRef(id))
		}
	}
	return places
}

func (d *dirChange) describe() (entries []change.Git) {
	if d.Created || d.Removed {
		e := change.Git{Ref: change.GitRepository, To: "created"}
		if d.Removed {
			e.To = "removed"
		}
		entries = append(entries, e)
	}
	if d.Removed {
		return entries
	}
	entries = append(entries, d.describeRefs()...)
	for _, e := range d.Stash {
		id, message, _ := strings.Cut(e.name(), " ")
		if e.To == "" {
			entries = append(entries, change.Git{Ref: change.GitStash, From: id})
		} else {
			entries = append(entries, change.Git{Ref: change.GitStash, To: id, Commits: []string{subject(message)}})
		}
	}
	if !d.Operation.isVoid() {
		entries = append(entries, change.Git{Ref: change.GitOperation, From: d.Operation.from(), To: d.Operation.to()})
	}
	if len(d.Index) > 0 {
		entries = append(entries, change.Git{Ref: change.GitIndex, Count: len(d.Index)})
	}
	var sections []string
	for _, e := range d.Config {
		_, key := splitSetting(e.name())
		if section := key[:strings.LastIndexByte(key, '.')]; !d.Created && !slices.Contains(sections, section) {
			sections = append(sections, section)
		}
	}
	if len(sections) > 0 { // not the values: an address may have a password
		entries = append(entries, change.Git{Ref: change.GitConfig, To: subject(strings.Join(sections, ", "))})
	}
	return entries
}

func (d *dirChange) describeRefs() (entries []change.Git) {
	var fetched, tags []change.Git
	for _, e := range d.Refs {
		entry := change.Git{
			Ref: e.name(), From: strings.TrimPrefix(e.from(), symbolic), To: strings.TrimPrefix(e.to(), symbolic),
			Commits: e.Subjects, Earlier: e.Commits - len(e.Subjects), Pushed: e.isPush(),
		}
		switch {
		case e.isVoid() && !entry.Pushed, isPseudoRef(e.name()):
		case isIncidental(e.name()) && !entry.Pushed:
			fetched = append(fetched, entry)
		case strings.HasPrefix(e.name(), "refs/tags/") && e.From == "" && e.Commits == 0:
			tags = append(tags, entry)
		default:
			entries = append(entries, entry)
		}
	}
	if len(fetched) > maxListed {
		fetched = []change.Git{{Ref: change.GitFetched, Count: len(fetched)}}
	}
	if len(tags) > maxListed {
		tags = []change.Git{{Ref: change.GitTags, Count: len(tags)}}
	}
	return slices.Concat(entries, tags, fetched)
}

func (e refEdit) isPush() bool {
	return strings.HasPrefix(e.name(), remotes) && e.logs("update by push")
}

// logs reports whether the edit adds a reflog entry whose message starts with action.
func (e refEdit) logs(action string) bool {
	return slices.ContainsFunc(e.Log, func(line disk.Raw) bool { return strings.HasPrefix(parseLogEntry(string(line)).message, action) })
}

// subject returns text of an agent's as one short line.
func subject(text string) string {
	return phrase.Clip(phrase.Flatten(strings.ToValidUTF8(text, "?")), maxSubjectSize)
}
