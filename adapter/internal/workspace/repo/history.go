package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	maxSubjects    = 20
	maxSubjectSize = 200
)

// A history answers questions about the objects of a change to one repository.
type history struct {
	git    command      // in a scratch repository that borrows them
	parts  []*dirChange // the common directory's, then its linked work trees'
	known  []string     // tips of what the user had without the change
	format format
}

// partsOf returns the parts of a change that use the objects of a common directory.
func (c *Change) partsOf(common string) []*dirChange {
	var parts []*dirChange
	for i := range c.dirs() {
		if commonDir(c.Dirs[i].dir()) == common {
			parts = append(parts, &c.Dirs[i])
		}
	}
	return parts
}

// history opens the objects of the common directory d, whose files are now as given.
func (j *job) history(ctx context.Context, c *Change, d dirChange, now dirFiles, known []string, objectDirs ...string) (*history, error) {
	scratch, err := j.scratchRepo(d.Format, map[string]string{"shallow": d.shallow(now)})
	if err != nil {
		return nil, err
	}
	h := &history{git: scratch.borrowing(objectDirs...), parts: c.partsOf(d.dir()), format: d.Format}
	h.known, _, err = sortOut(ctx, h.git, known)
	return h, err
}

// shallow returns the list of commits without parents, once the change is applied.
func (d *dirChange) shallow(now dirFiles) string {
	if i := slices.IndexFunc(d.Files, func(e edit) bool { return e.Name == "shallow" }); i >= 0 {
		return strings.TrimPrefix(d.Files[i].to(), filePrefix)
	}
	return now["shallow"].Data
}

// objectsOf returns the directory in the store with the new objects of a change, or "".
func (s Store) objectsOf(d *dirChange) string {
	if d.Objects == "" {
		return ""
	}
	return filepath.Join(s.Dir, d.Objects)
}

// sortOut tells the objects that a repository has from those that it lacks.
func sortOut(ctx context.Context, git command, ids []string) (present, missing []string, err error) {
	if len(ids) == 0 {
		return nil, nil, nil
	}
	out, err := git.run(ctx, terminated(ids, "\n"), "cat-file", "--buffer", "--batch-check=%(objectname)")
	for _, line := range split(out, "\n") {
		if id, lacks := strings.CutSuffix(line, " missing"); lacks {
			missing = append(missing, id)
		} else {
			present = append(present, id)
		}
	}
	return present, missing, err
}

// walk runs a command that takes revisions, on what tips reach and hidden do not.
func (h *history) walk(ctx context.Context, tips, hidden []string, args ...string) (string, error) {
	if len(tips) == 0 {
		return "", nil
	}
	var input strings.Builder
	input.WriteString(terminated(tips, "\n"))
	for _, id := range hidden {
		input.WriteString("^" + id + "\n")
	}
	return h.git.run(ctx, input.String(), append(args, "--stdin")...)
}

// objects lists all that tips reach and hidden do not, and fails if any of it is missing.
func (h *history) objects(ctx context.Context, tips, hidden []string) ([]string, error) {
	args := []string{"rev-list", "--objects", "--no-object-names"}
	if h.format.Partial {
		args = append(args, "--missing=allow-any")
	}
	out, err := h.walk(ctx, tips, hidden, args...)
	return split(out, "\n"), err
}

// tips returns what the refs and the stash come to name.
func (h *history) tips() []string {
	var tips []string
	for _, d := range h.parts {
		for _, e := range d.Refs {
			if isObjectID(e.to()) && (e.Required || !e.isVoid()) && !isPseudoRef(e.name()) {
				tips = append(tips, e.to())
			}
		}
		for _, e := range d.Stash {
			if e.To != "" {
				tips = append(tips, stashCommit(e.name()))
			}
		}
	}
	return tips
}

// verify checks that every object that the change needs is there.
func (h *history) verify(ctx context.Context) error {
	if _, err := h.objects(ctx, h.tips(), h.known); err != nil || h.format.Partial {
		return err
	}
	var blobs []string
	for _, d := range h.parts {
		for _, e := range d.Index {
			blobs = append(blobs, blobsOf(e.to())...)
		}
	}
	_, missing, err := sortOut(ctx, h.git, blobs)
	if err == nil && len(missing) > 0 {
		err = badObjects{fmt.Errorf("the staged object %s is missing", missing[0])}
	}
	return err
}

// listCommits gives each branch of the change its new commits. A tag or a
// detached HEAD gets those that no branch has, nor a remote-tracking one.
func (h *history) listCommits(ctx context.Context) error {
	var ofBranches, ofOthers []*refEdit
	reached := slices.Clone(h.known)
	for _, d := range h.parts {
		for i := range d.Refs {
			e := &d.Refs[i]
			switch e.Commits, e.Subjects = 0, nil; {
			case e.isVoid() || !isObjectID(e.to()) || isPseudoRef(e.name()):
			case isIncidental(e.name()):
				reached = append(reached, e.to())
			case strings.HasPrefix(e.name(), branches):
				ofBranches, reached = append(ofBranches, e), append(reached, e.to())
			default:
				ofOthers = append(ofOthers, e)
			}
		}
	}
	return errors.Join(h.describeAll(ctx, ofBranches, h.known), h.describeAll(ctx, ofOthers, reached))
}

// describeAll first finds which of many refs, such as the tags of a fetch, have new commits at all.
func (h *history) describeAll(ctx context.Context, edits []*refEdit, hidden []string) error {
	if len(edits) > 2 {
		var tips, peeled []string
		for _, e := range edits {
			tips, peeled = append(tips, e.to()), append(peeled, e.to()+"^{commit}")
		}
		out, err := h.walk(ctx, tips, hidden, "rev-list")
		commits, errPeeling := h.git.run(ctx, terminated(peeled, "\n"), "cat-file", "--buffer", "--batch-check=%(objectname)")
		if err = cmp.Or(err, errPeeling); err != nil {
			return err
		}
		isNew := map[string]bool{}
		for _, id := range split(out, "\n") {
			isNew[id] = true
		}
		var few []*refEdit
		for i, id := range split(commits, "\n") {
			if isNew[id] {
				few = append(few, edits[i])
			}
		}
		edits = few
	}
	for _, e := range edits {
		if err := h.describe(ctx, e, hidden); err != nil {
			return err
		}
	}
	return nil
}

func (h *history) describe(ctx context.Context, e *refEdit, hidden []string) error {
	out, err := h.walk(ctx, []string{e.to()}, hidden, "log", "-z", "--format=%s", "--topo-order", "--max-count="+strconv.Itoa(maxSubjects))
	for _, line := range slices.Backward(split(out, "\x00")) {
		e.Subjects = append(e.Subjects, subject(line))
	}
	if e.Commits = len(e.Subjects); err != nil || e.Commits < maxSubjects {
		return err
	}
	if out, err = h.walk(ctx, []string{e.to()}, hidden, "rev-list", "--count"); err == nil {
		e.Commits, err = strconv.Atoi(strings.TrimSpace(out))
	}
	return err
}

// committed returns those of some real paths that the new commits of the change touch.
func (h *history) committed(ctx context.Context, files []string) ([]string, error) {
	var found []string
	for _, d := range h.parts {
		names := relativeTo(string(d.Top), files)
		if len(names) == 0 {
			continue
		}
		out, err := h.walk(ctx, slices.Concat(h.parts[0].newTips(), d.newTips()), h.known, "log", "-z", "--format=", "--name-only", "--no-renames")
		if err != nil {
			return nil, err
		}
		touched := split(out, "\x00")
		for _, name := range names {
			if slices.Contains(touched, name) {
				found = append(found, filepath.Join(string(d.Top), name))
			}
		}
	}
	return found, nil
}
