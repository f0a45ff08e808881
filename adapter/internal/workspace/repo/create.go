package repo

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"acpbridge/adapter/internal/workspace/disk"
)

// undoneDir is the directory of a store with a bundle, and the objects, of each repository that an undo has removed.
const undoneDir = "undone"

// create makes a git directory that has nothing in it yet. It appears whole.
func (w *writer) create(ctx context.Context, id string, d dirChange) error {
	dir := w.At.out(d.dir())
	staged := stagingDir(filepath.Dir(dir), id)
	defer os.RemoveAll(staged)
	w.noteMissing(filepath.Dir(dir))
	if err := errors.Join(os.RemoveAll(staged), os.MkdirAll(staged, 0o777)); err != nil {
		return err
	}
	made := filepath.Join(staged, ".git")
	var err error
	if isLinked(d.dir()) {
		err = initLinked(made, d.Format)
	} else {
		hash, refs := "sha1", "files"
		if d.Format.SHA256 {
			hash = "sha256"
		}
		if d.Format.Reftable {
			refs = "reftable"
		}
		git := command{workTree: staged, home: w.Home}.with("GIT_DEFAULT_HASH="+hash, "GIT_DEFAULT_REF_FORMAT="+refs)
		err = git.do(ctx, "", "init", "--quiet", "--initial-branch", shortName(unborn))
	}
	if err != nil {
		return err
	}
	_ = os.Remove(dir) // an empty .git is no repository
	return disk.Replace(made, dir)
}

// noteMissing records the directories that making dir is about to make.
func (w *writer) noteMissing(dir string) {
	if !exists(dir) {
		w.noteMissing(filepath.Dir(dir))
		w.made = append(w.made, dir)
	}
}

func initLinked(dir string, f format) error {
	files := map[string]string{"commondir": "../..\n", "HEAD": symbolic + unborn + "\n"}
	if f.Reftable {
		files["HEAD"] = symbolic + branches + ".invalid\n"
		files["refs/heads"] = "this repository uses the reftable format\n"
		files["reftable/tables.list"] = ""
	}
	var err error
	for name, data := range files {
		err = errors.Join(err, writeFile(filepath.Join(dir, name), data))
	}
	return err
}

// remove removes a git directory. An undo first saves the commits of a whole repository in the store.
func (w *writer) remove(ctx context.Context, c *Change, d dirChange) error {
	if _, now, _ := w.current(d.dir()); c.Undoing && !isLinked(d.dir()) && len(now.ids()) > 0 {
		bundle := w.bundleOf(c, d)
		if err := os.MkdirAll(filepath.Dir(bundle), 0o700); err != nil {
			return err
		}
		if err := w.git(d.dir()).do(ctx, "", "bundle", "create", "--quiet", bundle, "--all"); err != nil && !d.Format.Partial {
			return err
		}
	}
	if c.Undoing && strings.HasPrefix(d.Objects, undoneDir+"/") {
		_ = w.keepForRedo(ctx, d) // or else a redo says that objects are lacking
	}
	dir := w.At.out(d.dir())
	gone := stagingDir(filepath.Dir(dir), c.ID)
	if err := errors.Join(os.RemoveAll(gone), disk.Replace(dir, gone)); err != nil {
		return err
	}
	_ = os.RemoveAll(gone)
	if filepath.Base(dir) != ".git" {
		_ = os.Remove(filepath.Dir(dir)) // modules or worktrees, if this was the last
	}
	return nil
}

// keepForRedo stores all the objects of a repository that is about to be removed, those of its index too.
func (w *writer) keepForRedo(ctx context.Context, d dirChange) error {
	git, stored := w.git(d.dir()), w.objectsOf(&d)
	ids, err := git.run(ctx, "", "cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
	if err != nil {
		return err
	}
	large, _ := fs.Glob(os.DirFS(d.dir()), "lfs/objects/*/*/*")
	for _, name := range large {
		err = errors.Join(err, linkOrCopy(filepath.Join(d.dir(), name), filepath.Join(stored, lfsDir, filepath.Base(name))))
	}
	return errors.Join(err, writePack(ctx, &history{git: git, format: d.Format}, strings.Fields(ids), "", filepath.Join(stored, packFile)))
}

func (s Store) bundleOf(c *Change, d dirChange) string {
	return filepath.Join(s.Dir, undoneDir, filepath.Base(string(d.Top))+"-"+shortDigest(c.ID+d.dir())+".bundle")
}

// An outside is a linked work tree that an uncontained agent has added outside its mirror.
type outside struct {
	Tree disk.Raw `json:"tree"` // where it is
	Link disk.Raw `json:"link"` // its .git file, which names the mirror
}

// bring makes the work tree the user's. One that was made beside the mirror is copied to beside the
// workspace, or checked out there if it has gone with the mirror.
func (o *outside) bring(ctx context.Context, git command) {
	top, link := git.workTree, filepath.Join(git.workTree, ".git")
	isAgents := func(tree string) bool {
		text, _ := site{}.readText(filepath.Join(tree, ".git"))
		return text == string(o.Link)
	}
	switch {
	case exists(top):
	case isAgents(string(o.Tree)):
		_ = os.CopyFS(top, os.DirFS(string(o.Tree)))
	default:
		if writeFile(link, string(o.Link)) == nil {
			_ = git.do(ctx, "", "checkout-index", "--all", "--quiet")
		}
	}
	if isAgents(top) {
		_ = writeFile(link, site{}.linkText(top, git.gitDir))
	}
}
