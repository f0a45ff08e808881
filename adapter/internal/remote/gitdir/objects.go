package gitdir

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"acpbridge/adapter/internal/git"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/remote/tree"
)

// maxPacks is the number of packs beyond which all are made into one again.
const maxPacks = 50

// A packing is what was found when a git directory's objects were last packed.
type packing struct {
	state      [sha256.Size]byte // of the directory's files
	withheld   bool
	largeFiles map[string]bool // those of LFS that are withheld
}

// exportObjects leaves a directory's objects as they are, unless some may be hidden or are borrowed.
// Then it puts packs in their place, with all that can be reached except the hidden files.
func (e *Exporter) exportObjects(ctx context.Context, d *gitDir, tops []string, conceals func(string) bool) (withheld bool, err error) {
	has := func(name string) bool {
		return slices.ContainsFunc(d.items, func(item tree.Item) bool { return d.rel(item) == name })
	}
	if !has("objects") || conceals == nil && !has("objects/info/alternates") {
		return false, nil
	}
	dir := filepath.Join(e.Packs, fmt.Sprintf("%.5x", sha256.Sum256([]byte(d.name))))
	p := e.packed[d.name]
	if state := stateOf(d); state != p.state {
		if p, err = e.pack(ctx, d.name, dir, e.hiddenIn(d, tops, conceals)); err != nil {
			return false, err
		}
		p.state = state
		e.packed[d.name] = p
	}
	e.addBorrowedLargeFiles(d)
	d.items = slices.DeleteFunc(d.items, func(item tree.Item) bool {
		return strings.HasPrefix(d.rel(item), "objects/") || tree.Within("lfs", d.rel(item)) && p.largeFiles[path.Base(item.Name)]
	})
	d.items = append(d.items, tree.Item{Name: d.name + "/objects/info", Kind: tree.Dir}, tree.Item{Name: d.name + "/objects/pack", Kind: tree.Dir})
	files, err := os.ReadDir(dir)
	for _, file := range files {
		if info, err := file.Info(); err == nil && strings.HasPrefix(file.Name(), "pack-") {
			d.items = append(d.items, fileItem(d.name+"/objects/pack/"+file.Name(), filepath.Join(dir, file.Name()), info))
		}
	}
	return p.withheld, err
}

func stateOf(d *gitDir) [sha256.Size]byte {
	sum := sha256.New()
	for _, item := range d.items {
		if fmt.Fprint(sum, item.Name); item.Kind == tree.File && !tree.Within("objects", d.rel(item)) {
			fmt.Fprint(sum, item.Stamp)
		}
	}
	return [sha256.Size]byte(sum.Sum(nil))
}

// workTrees are those of one repository in the mirror.
type workTrees struct {
	gitDirs  []string
	conceals func(name string) bool // by the name in the repository
}

func (e *Exporter) hiddenIn(d *gitDir, tops []string, conceals func(string) bool) workTrees {
	var w workTrees
	var prefixes []string
	for _, top := range tops {
		if repo := git.At(e.abs(top)); repo != nil && repo.CommonDir == e.abs(d.name) {
			w.gitDirs, prefixes = append(w.gitDirs, repo.GitDir), append(prefixes, strings.TrimPrefix(top+"/", e.Layout.Tree+"/"))
		}
	}
	if len(prefixes) == 0 {
		prefixes = []string{""}
	}
	w.conceals = func(name string) bool {
		return conceals != nil && slices.ContainsFunc(prefixes, func(prefix string) bool { return conceals(prefix + name) })
	}
	return w
}

// pack adds to dir a pack of the objects that its packs lack.
func (e *Exporter) pack(ctx context.Context, name, dir string, trees workTrees) (p packing, err error) {
	gitDir := e.abs(name)
	out, err := e.git(ctx, gitDir, "", "rev-list", "--objects", "--all", "--reflog", "--indexed-objects", "--missing=allow-any",
		"--ignore-missing", "ORIG_HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "--")
	if err != nil {
		return p, err
	}
	objects := strings.Split(strings.TrimSuffix(out, "\n"), "\n") // each an id, and perhaps a name
	hidden, err := e.hiddenBlobs(ctx, gitDir, objects, trees)
	if err != nil {
		return p, err
	}
	if p.withheld = len(hidden) > 0; p.withheld {
		if p.largeFiles, err = e.largeFiles(ctx, gitDir, hidden); err != nil {
			return p, err
		}
	}
	packed, err := packedIn(dir, hidden)
	if err != nil {
		return p, err
	}
	var input, ids strings.Builder
	for _, object := range objects {
		if id, _, _ := strings.Cut(object, " "); id != "" && !packed[id] && hidden[id] == nil {
			input.WriteString(object + "\n")
			ids.WriteString(id + "\n")
		}
	}
	if input.Len() == 0 {
		return p, nil
	}
	id, err := e.git(ctx, gitDir, input.String(), "pack-objects", "--quiet", "--delta-base-offset", filepath.Join(dir, "pack"))
	if err != nil {
		return p, err
	}
	return p, os.WriteFile(filepath.Join(dir, "ids-"+strings.TrimSpace(id)), []byte(ids.String()), 0o600)
}

// packedIn returns the objects in the packs of dir. It starts anew if one of them is hidden now.
func packedIn(dir string, hidden map[string]*blob) (map[string]bool, error) {
	packed := map[string]bool{}
	lists, _ := filepath.Glob(filepath.Join(dir, "ids-*"))
	packs, _ := filepath.Glob(filepath.Join(dir, "pack-*.pack"))
	isSound := len(lists) == len(packs) && len(packs) < maxPacks
	for _, list := range lists {
		for id := range strings.FieldsSeq(git.ReadFile(list)) {
			packed[id], isSound = true, isSound && hidden[id] == nil
		}
	}
	if !isSound {
		clear(packed)
		if err := os.RemoveAll(dir); err != nil {
			return nil, err
		}
	}
	return packed, os.MkdirAll(dir, 0o700)
}

type blob struct{ isSmall bool }

// hiddenBlobs returns the versions of hidden files, except those that a visible file has now.
func (e *Exporter) hiddenBlobs(ctx context.Context, gitDir string, objects []string, trees workTrees) (map[string]*blob, error) {
	candidates := map[string]bool{}
	for _, object := range objects {
		if id, name, _ := strings.Cut(object, " "); name != "" && trees.conceals(name) {
			candidates[id] = true
		}
	}
	if len(candidates) == 0 {
		return nil, nil
	}
	for _, dir := range trees.gitDirs {
		out, err := e.git(ctx, dir, "", "ls-files", "--stage", "-z")
		if err != nil {
			return nil, err
		}
		for entry := range strings.SplitSeq(out, "\x00") {
			if status, name, ok := strings.Cut(entry, "\t"); ok && !trees.conceals(name) {
				delete(candidates, strings.Fields(status)[1])
			}
		}
	}
	out, err := e.git(ctx, gitDir, lines(slices.Collect(maps.Keys(candidates))), "cat-file", "--batch-check")
	hidden := map[string]*blob{}
	for line := range strings.Lines(out) {
		if f := strings.Fields(line); len(f) == 3 && f[1] == "blob" {
			hidden[f[0]] = &blob{isSmall: len(f[2]) <= 3}
		}
	}
	return hidden, err
}

func lines(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return strings.Join(items, "\n") + "\n"
}

// git runs git in a git directory, or in none if that is "".
func (e *Exporter) git(ctx context.Context, gitDir, input string, args ...string) (string, error) {
	if gitDir == "" {
		gitDir = git.Nothing
	}
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.fsmonitor=false"}, args...)...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GIT_") && !strings.HasPrefix(v, "GIT_CONFIG")
	}), "HOME="+e.Home, "GIT_DIR="+gitDir, "GIT_WORK_TREE="+e.Base, "GIT_NO_LAZY_FETCH=1", "GIT_NO_REPLACE_OBJECTS=1")
	cmd.Dir, cmd.Stdin = e.Base, strings.NewReader(input)
	out, err := cmd.Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("git %s: %s", args[0], phrase.Title(string(failure.Stderr)))
	}
	return string(out), err
}
