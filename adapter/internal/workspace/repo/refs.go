package repo

import (
	"path/filepath"
	"slices"
	"strings"

	"acpbridge/adapter/internal/lazy"
)

const (
	symbolic = "ref: "
	branches = "refs/heads/"
	remotes  = "refs/remotes/"
	stashRef = "refs/stash"
	// unborn is what HEAD names in a repository that is still being made. It counts as no value.
	unborn = branches + "acp-bridge-unborn"
)

var (
	rootRefName = lazy.Regexp(`^[A-Z][A-Z_]*$`)
	badRefName  = lazy.Regexp(`[\x00-\x20\x7f~^:?*\[\\]|\.\.|/\.|//|@\{|(\.lock|[./])$`)
	objectID    = lazy.Regexp(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
)

// isRootRef reports whether a name is like HEAD or MERGE_MSG.
func isRootRef(name string) bool { return rootRefName().MatchString(name) }

// isPseudoRef reports whether a name is one of those but HEAD, which commands leave for one another.
func isPseudoRef(name string) bool { return name != "HEAD" && isRootRef(name) }

func isRefName(name string) bool {
	return isRootRef(name) || strings.HasPrefix(name, "refs/") && !badRefName().MatchString(name)
}

func isObjectID(value string) bool { return objectID().MatchString(value) }

func isSymbolic(value string) bool { return strings.HasPrefix(value, symbolic) }

func isRefValue(value string) bool {
	return value == "" || isObjectID(value) || isSymbolic(value) && isRefName(value[len(symbolic):])
}

func isRefFile(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return slices.Contains([]string{"HEAD", "packed-refs", "refs", "logs", "reftable"}, top)
}

// refs are the refs of one git directory.
type refs struct {
	values map[string]string // an object's id, or "ref: " and a name
	logs   map[string]string // as the files backend stores them
}

func (f dirFiles) usesReftable() bool {
	_, listed := f["reftable/tables.list"]
	return listed || strings.HasPrefix(f["HEAD"].Data, symbolic+branches+".invalid")
}

func (f dirFiles) refs() (refs, error) {
	r := refs{map[string]string{}, map[string]string{}}
	err := f.problem(isRefFile)
	if err == nil && f.usesReftable() {
		err = r.readTables(f)
	} else {
		r.readFiles(f)
	}
	for name, value := range r.values {
		if !isRefName(name) || value == symbolic+unborn {
			delete(r.values, name)
		}
	}
	return r, err
}

func (r refs) readFiles(files dirFiles) {
	for line := range strings.Lines(files["packed-refs"].Data) {
		if id, name, ok := strings.Cut(strings.TrimSpace(line), " "); ok && id != "#" {
			r.values[name] = id
		}
	}
	for name, file := range files {
		if ref, ok := strings.CutPrefix(name, "logs/"); ok {
			r.logs[ref] = file.Data
		} else if name == "HEAD" || strings.HasPrefix(name, "refs/") {
			if r.values[name] = strings.TrimSpace(file.Data); r.values[name] == "" {
				r.values[name] = "empty" // damaged, which is not deleted
			}
		}
	}
}

// Head names what a work tree of the user's has checked out: a branch, or else a commit. It starts no process.
func Head(top string) string {
	gitDir := gitDirsOf([]string{top})[top]
	if gitDir == "" {
		return ""
	}
	text, _ := site{}.readText(filepath.Join(gitDir, "HEAD"))
	files := dirFiles{"HEAD": {Data: text}}
	if files.usesReftable() {
		files = site{}.read(gitDir, nil)
	}
	r, _ := files.refs()
	return shortName(strings.TrimPrefix(r.values["HEAD"], symbolic))
}

// A logEntry is a line of a reflog.
type logEntry struct {
	from, to string
	who      string // a name, an address and a time
	message  string
}

func parseLogEntry(line string) logEntry {
	var e logEntry
	line, e.message, _ = strings.Cut(line, "\t")
	e.from, line, _ = strings.Cut(line, " ")
	e.to, e.who, _ = strings.Cut(line, " ")
	return e
}

// committer returns the variables with which git signs a reflog entry as who.
func committer(who string) []string {
	name, rest, _ := strings.Cut(who, " <")
	address, when, ok := strings.Cut(rest, "> ")
	if !ok {
		return nil
	}
	return []string{"GIT_COMMITTER_NAME=" + name, "GIT_COMMITTER_EMAIL=" + address, "GIT_COMMITTER_DATE=@" + when}
}

// addedEntries returns the well-formed lines that a reflog has gained.
func addedEntries(before, after string) []string {
	added, grown := strings.CutPrefix(after, before)
	old := map[string]bool{}
	if !grown {
		for _, line := range split(before, "\n") {
			old[line] = true
		}
	}
	return slices.DeleteFunc(split(added, "\n"), func(line string) bool {
		e := parseLogEntry(line)
		return old[line] || !isObjectID(e.from) || !isObjectID(e.to) || strings.ContainsRune(line, 0)
	})
}

// stash returns the entries of the stash, the oldest first. An entry's name is its
// commit and its message, which stay the same when others are dropped.
func (r refs) stash() *table {
	entries := newTable()
	for _, line := range addedEntries("", r.logs[stashRef]) {
		e := parseLogEntry(line)
		entries.set(e.stashName(), e.who)
	}
	return entries
}

func (e logEntry) stashName() string { return e.to + " " + e.message }

// ids returns the objects that the refs and the stash name.
func (r refs) ids() []string {
	var ids []string
	for name, value := range r.values {
		if isObjectID(value) && !isPseudoRef(name) {
			ids = append(ids, value)
		}
	}
	for _, name := range r.stash().names {
		ids = append(ids, stashCommit(name))
	}
	return ids
}

func stashCommit(name string) string {
	id, _, _ := strings.Cut(name, " ")
	return id
}
