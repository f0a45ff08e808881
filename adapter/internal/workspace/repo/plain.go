package repo

import (
	"path/filepath"
	"slices"
	"strings"
)

// The rest of a git directory's state is in plain files: those of a merge, a rebase or a bisection,
// the patterns of a sparse checkout, and so on. A file's value is its bytes after this prefix,
// since an empty file says something too.
const filePrefix = "="

// ownExcludes starts what a mirror adds to info/exclude, and ownExcludesEnd ends it.
const (
	ownExcludes    = "\n# acp-bridge links these through\n"
	ownExcludesEnd = "# end of acp-bridge's links\n"
)

func isPlainFile(name string) bool {
	switch top, _, _ := strings.Cut(name, "/"); top {
	case "rebase-merge", "rebase-apply", "sequencer", "rr-cache", "shallow", "gitdir", "locked":
		return true
	case "info":
		return name == "info/sparse-checkout" || name == "info/exclude"
	}
	return isPseudoRef(name)
}

// isIncidental reports whether a ref or a plain file is one that a background fetch or any other
// command may rewrite. It is carried along where it can be, and never holds a turn.
func isIncidental(name string) bool {
	return slices.Contains([]string{"ORIG_HEAD", "FETCH_HEAD", "AUTO_MERGE", "COMMIT_EDITMSG", "TAG_EDITMSG", "MERGE_RR", "REBASE_HEAD"}, name) ||
		strings.HasPrefix(name, remotes) || strings.HasPrefix(name, "refs/prefetch/") || strings.HasPrefix(name, "rr-cache/")
}

func (f dirFiles) plain(s site, gitDir string) (*table, error) {
	values := map[string]string{}
	for name, file := range f {
		if !isPlainFile(name) {
			continue
		}
		data := file.Data
		switch name {
		case "gitdir":
			data = s.resolve(gitDir, data)
		case "FETCH_HEAD":
			data = s.Seen.backInText(data)
		case "info/exclude":
			before, own, _ := strings.Cut(data, ownExcludes)
			_, after, _ := strings.Cut(own, ownExcludesEnd)
			if data = before + after; data == "" {
				continue
			}
		}
		values[name] = filePrefix + data
	}
	return sortedTable(values), f.problem(isPlainFile)
}

// plainOut returns the bytes of a plain file at the site.
func (s site) plainOut(name, value string) string {
	data := strings.TrimPrefix(value, filePrefix)
	if name == "gitdir" {
		return filepath.ToSlash(s.Seen.out(data)) + "\n"
	}
	return data
}

// operation names what is in progress, or nothing.
func operation(f dirFiles, r refs) string {
	for _, sign := range [][2]string{
		{"rebase-merge/head-name", "rebase"}, {"rebase-apply/rebasing", "rebase"}, {"rebase-apply/next", "am"}, {"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"sequencer/todo", "cherry-pick"}, {"BISECT_START", "bisect"},
	} {
		if _, ok := f[sign[0]]; ok || r.values[sign[0]] != "" {
			return sign[1]
		}
	}
	return ""
}

// addsCommands reports whether an edit leaves a command that "git rebase --continue" would run.
func addsCommands(e edit) bool {
	if e.Name != "rebase-merge/git-rebase-todo" {
		return false
	}
	old := split(strings.TrimPrefix(e.from(), filePrefix), "\n")
	return slices.ContainsFunc(split(strings.TrimPrefix(e.to(), filePrefix), "\n"), func(line string) bool {
		words := strings.Fields(line)
		return len(words) > 0 && (words[0] == "exec" || words[0] == "x") && !slices.Contains(old, line)
	})
}
