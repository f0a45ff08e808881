package checkpoint

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"acpbridge/adapter/internal/git"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/disk"
)

// leaveToGit marks the files whose exact bytes git has. Whatever fails here only means more to copy.
//
// Those are the files whose status is the one in the index, whose blob has their size, and that no
// filter converts. The index's flags play no part, so assume-unchanged hides nothing; and a
// conversion of line endings, under whichever setting it was made, shows in the size.
func (c *Checkpoint) leaveToGit(ctx context.Context, files []file) {
	for _, top := range slices.Backward(c.workTrees(c.tree)) { // the innermost first
		repo := git.At(top)
		inRoot, isInner := paths.Rel(c.Root, top)
		fromTop, _ := paths.Rel(top, c.Root)
		byName := map[string]file{}
		for _, f := range files {
			if f.Place != undecided || f.Racy || f.Stamp.Size > disk.MaxFile {
				continue
			}
			if !isInner {
				byName[disk.Join(fromTop, f.path)] = f
			} else if name, ok := strings.CutPrefix(f.path, disk.Join(inRoot, "")); ok {
				byName[name] = f
			}
		}
		if repo != nil && len(byName) > 0 {
			c.pin(ctx, repo, c.unchangedInIndex(ctx, repo, byName))
		}
	}
}

// unconverted matches the paths whose attributes ask for no conversion that might keep their size.
const unconverted = ":(attr:!filter !ident !working-tree-encoding)"

// unchangedInIndex returns the files that are as git last saw them, and gives each the name of its blob.
func (c *Checkpoint) unchangedInIndex(ctx context.Context, repo *git.Repo, byName map[string]file) (unchanged []file) {
	index, err := os.Stat(filepath.Join(repo.GitDir, "index"))
	if err != nil {
		return nil
	}
	out, err := repo.Command(ctx, c.Home, "ls-files", "-z", "--stage", "--debug", "--", unconverted).Output()
	if err != nil {
		return nil
	}
	for rest := string(out); rest != ""; {
		var e indexEntry
		e, rest = cutIndexEntry(rest)
		f, ok := byName[e.name]
		// A write in the same tick as the index's might have left the status as it was.
		if ok && e.matches(f.Stamp) && f.Stamp.Changed < index.ModTime().UnixNano() {
			f.Object = strings.Clone(e.object)
			unchanged = append(unchanged, f)
		}
	}
	return unchanged
}

// An indexEntry is what git remembers of a file.
type indexEntry struct {
	name, object            string
	changed, modified, size int64
}

func (e indexEntry) matches(s disk.Stamp) bool {
	const hasChangeTime = runtime.GOOS != "windows" // where git records the time of creation
	return e.size == s.Size && e.modified == s.Modified && (e.changed == s.Changed || !hasChangeTime)
}

// cutIndexEntry takes one entry from the output of git ls-files -z --stage --debug: a
// header, and indented lines with the status. One that it cannot read matches no file.
func cutIndexEntry(out string) (e indexEntry, rest string) {
	header, rest, _ := strings.Cut(out, "\x00")
	header, name, _ := strings.Cut(header, "\t")
	mode, header, _ := strings.Cut(header, " ")
	object, stage, _ := strings.Cut(header, " ")
	if stage == "0" && strings.HasPrefix(mode, "100") {
		e.name, e.object = name, object
	}
	for strings.HasPrefix(rest, "  ") {
		var line string
		line, rest, _ = strings.Cut(rest[2:], "\n")
		line, _, _ = strings.Cut(line, "\t")
		switch key, value, _ := strings.Cut(line, ": "); key {
		case "ctime":
			e.changed = parseTime(value)
		case "mtime":
			e.modified = parseTime(value)
		case "size":
			e.size, _ = strconv.ParseInt(value, 10, 64)
		}
	}
	return e, rest
}

// parseTime returns SECONDS:NANOSECONDS in nanoseconds.
func parseTime(s string) int64 {
	whole, part, _ := strings.Cut(s, ":")
	seconds, _ := strconv.ParseInt(whole, 10, 64)
	nanoseconds, _ := strconv.ParseInt(part, 10, 64)
	return seconds*1e9 + nanoseconds
}
