package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// The value of an index entry is a line "mode id stage" for each stage, with the names of its flags.
const (
	skipFlag   = " skip-worktree"
	assumeFlag = " assume-unchanged"
	intentFlag = " intent-to-add"
)

const gitlinkMode = "160000"

func isIndexFile(name string) bool { return name == "index" || strings.HasPrefix(name, "sharedindex.") }

// index returns the entries of an index, without what it caches about files. A sparse
// index stands for directories by their trees, which objectDirs must have.
func (j *job) index(ctx context.Context, files dirFiles, f format, objectDirs ...string) (*table, error) {
	entries, wanted := newTable(), map[string]string{}
	for name, file := range files {
		if isIndexFile(name) {
			wanted[name] = cmp.Or(file.Data, "damaged")
		}
	}
	if err := files.problem(isIndexFile); err != nil || wanted["index"] == "" {
		return entries, err
	}
	scratch, err := j.scratchRepo(f, wanted)
	if err != nil {
		return nil, err
	}
	// Nothing but --debug tells an entry that is only meant to be added.
	out, err := scratch.borrowing(objectDirs...).run(ctx, "", "ls-files", "-z", "--stage", "--debug")
	for out != "" && err == nil {
		var entry, name, flags string
		entry, out, _ = strings.Cut(out, "\t")
		name, out, _ = strings.Cut(out, "\x00")
		_, out, _ = strings.Cut(out, "flags: ")
		flags, out, _ = strings.Cut(out, "\n")
		var bits uint64
		bits, err = strconv.ParseUint(flags, 16, 32)
		entries.set(name, entries.values[name]+entry+flagNames(bits)+"\n")
	}
	if err != nil {
		return nil, fmt.Errorf("the index cannot be read: %w", err)
	}
	return entries, nil
}

func flagNames(bits uint64) (names string) {
	if bits&0x8000 != 0 {
		names += assumeFlag
	}
	if bits&0x20000000 != 0 {
		names += intentFlag
	}
	if bits&0x40000000 != 0 {
		names += skipFlag
	}
	return names
}

// blobsOf returns the objects that an index entry needs.
func blobsOf(value string) []string {
	var ids []string
	for _, line := range split(value, "\n") {
		if fields := strings.Fields(line); fields[0] != gitlinkMode && !strings.Contains(line, intentFlag) {
			ids = append(ids, fields[1])
		}
	}
	return ids
}

// stageIndex writes to the file staged what the index becomes with the edits.
func (j *job) stageIndex(ctx context.Context, git command, old file, edits []edit, f format, staged string) (err error) {
	if git.workTree, err = j.tempDir(); err != nil {
		return err
	}
	if old.Data != "" {
		if err := writeFile(staged, old.Data); err != nil {
			return err
		}
	}
	var removals, entries []string
	flagged := map[string][]string{}
	for _, e := range edits {
		removals = append(removals, "0 "+f.noObject()+"\t"+e.name())
		for _, line := range split(e.to(), "\n") {
			for _, flag := range []string{intentFlag, assumeFlag, skipFlag} {
				if strings.Contains(line, flag) {
					flagged[flag] = append(flagged[flag], e.name())
				}
			}
			fields := strings.Fields(line)
			if !strings.Contains(line, intentFlag) {
				entries = append(entries, strings.Join(fields[:3], " ")+"\t"+e.name())
			} else if err := makePlaceholder(git.workTree, e.name(), fields[0]); err != nil {
				return err
			}
		}
	}
	git = git.with("GIT_INDEX_FILE=" + staged)
	update := func(input []string, args ...string) {
		if len(input) > 0 && err == nil {
			err = git.do(ctx, terminated(input, "\x00"), append([]string{"-c", "core.sparseCheckout=false"}, args...)...)
		}
	}
	update(append(removals, entries...), "update-index", "-z", "--index-info")
	update(flagged[intentFlag], "add", "--intent-to-add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul")
	update(flagged[assumeFlag], "update-index", "--assume-unchanged", "-z", "--stdin")
	update(flagged[skipFlag], "update-index", "--skip-worktree", "-z", "--stdin")
	if err != nil || old.Data == "" {
		return err
	}
	// Git rereads the files that are as new as the index. It has not seen them here, so they must stay so.
	return os.Chtimes(staged, time.Time{}, time.Unix(0, old.Stamp.Modified))
}

// makePlaceholder makes the file without which git takes no intent to add it.
func makePlaceholder(dir, name, mode string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	err = root.MkdirAll(path.Dir(name), 0o700)
	switch mode {
	case "120000":
		return errors.Join(err, root.Symlink("nowhere", name))
	case "100755":
		return errors.Join(err, root.WriteFile(name, nil, 0o700))
	}
	return errors.Join(err, root.WriteFile(filepath.FromSlash(name), nil, 0o600))
}
