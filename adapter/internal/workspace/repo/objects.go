package repo

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"acpbridge/adapter/internal/lazy"
	"acpbridge/adapter/internal/workspace/disk"
)

// The new objects of a change to one repository are a directory in the store, which
// git can borrow from: one pack, and the files of LFS by their ids.
const (
	packFile = "pack/pack-turn.pack"
	lfsDir   = "lfs"
)

// unpackLimit is the number of objects from which a pack is kept whole, as it is by a fetch.
const unpackLimit = 100

var (
	objectFile = lazy.Regexp(`^([0-9a-f]{2}/[0-9a-f]{38,62}|pack/[^/]+\.(pack|idx))$`)
	lfsFile    = lazy.Regexp(`^[0-9a-f]{2}/[0-9a-f]{2}/[0-9a-f]{64}$`)
)

// A badObjects is an error in what an agent left, as opposed to one in storing it.
type badObjects struct{ error }

// storeObjects puts in the store what the common directory d has at a site and the user lacks,
// so that the change needs no mirror. An earlier change's directory adds its objects.
func (j *job) storeObjects(ctx context.Context, c *Change, d *dirChange, s site, earlier string, known, remaining []string, now dirFiles) error {
	realObjects := filepath.Join(d.dir(), "objects")
	gathered, err := j.scratchRepo(d.Format, nil)
	if err != nil {
		return err
	}
	own := filepath.Join(gathered.gitDir, "objects")
	for _, name := range s.newFiles(realObjects, objectFile()) {
		if err := linkOrCopy(s.At.out(filepath.Join(realObjects, name)), filepath.Join(own, name)); err != nil {
			return err
		}
	}
	h, err := j.history(ctx, c, *d, now, known, own, earlier, realObjects)
	if err != nil {
		return err
	}
	ids, err := wantedObjects(ctx, h, gathered, earlier, realObjects, remaining)
	if err != nil {
		return blame(err)
	}
	dir, err := j.tempDir()
	if err != nil {
		return err
	}
	if len(ids) > 0 {
		if err := writePack(ctx, h, ids, realObjects, filepath.Join(dir, packFile)); err != nil {
			return blame(err)
		}
	}
	if err := storeLargeFiles(s, d.dir(), earlier, dir); err != nil {
		return err
	}
	d.Objects = c.ID + "-" + shortDigest(d.dir())
	return disk.Replace(dir, j.objectsOf(d))
}

// blame takes git's complaint for one about the objects, unless it is about the disk.
func blame(err error) error {
	if _, ok := errors.AsType[complaint](err); !ok || isDiskError(err) {
		return err
	}
	return badObjects{err}
}

// isDiskError reports whether an error is in the bridge's own files, and not in what it was reading.
func isDiskError(err error) bool {
	_, ok := errors.AsType[*fs.PathError](err)
	return ok || strings.Contains(err.Error(), "No space left") || strings.Contains(err.Error(), "quota exceeded")
}

// newFiles lists the files that match and that a directory has at the site, but not for the user.
func (s site) newFiles(realDir string, match *regexp.Regexp) (names []string) {
	var walk func(dir string)
	walk = func(dir string) {
		theirs, _ := os.ReadDir(filepath.Join(realDir, dir))
		for _, entry := range s.list(s.At.out(filepath.Join(realDir, dir))) {
			name := disk.Join(dir, entry.Name())
			_, shared := slices.BinarySearchFunc(theirs, entry.Name(), func(e fs.DirEntry, name string) int { return strings.Compare(e.Name(), name) })
			if entry.IsDir() {
				walk(name)
			} else if !shared && entry.Type().IsRegular() && match.MatchString(name) {
				names = append(names, name)
			}
		}
	}
	walk(".")
	return names
}

// wantedObjects lists the objects to store: all that the user lacks, such as those that only a reflog
// or a rebase names; and those that the change or its reverse needs and the user's gc might take.
func wantedObjects(ctx context.Context, h *history, gathered command, earlier, realObjects string, remaining []string) ([]string, error) {
	out, err := gathered.borrowing(earlier).run(ctx, "", "cat-file", "--batch-all-objects", "--unordered", "--buffer", "--batch-check=%(objectname)")
	if err != nil {
		return nil, err
	}
	_, lacking, err := sortOut(ctx, h.git.borrowing(realObjects), split(out, "\n"))
	if err != nil {
		return nil, err
	}
	brought, err := h.objects(ctx, h.tips(), h.known)
	if err != nil {
		return nil, err
	}
	var old []string
	for _, e := range h.parts[0].Refs {
		if isObjectID(e.from()) && !isIncidental(e.name()) {
			old = append(old, e.from())
		}
	}
	for _, e := range h.parts[0].Stash {
		old = append(old, stashCommit(e.name()))
	}
	remaining, _, _ = sortOut(ctx, h.git, remaining)
	left, _ := h.objects(ctx, old, remaining) // if they have gone already, it is the undo that says so
	return slices.Concat(brought, left, lacking), nil
}

// writePack packs objects, and has git check each.
func writePack(ctx context.Context, h *history, ids []string, realObjects, name string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	f, err := os.Create(name)
	if err != nil {
		return err
	}
	err = h.git.stream(ctx, strings.NewReader(terminated(ids, "\n")), f, "pack-objects", "--quiet", "--stdout", "--delta-base-offset")
	if err = cmp.Or(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	check := "--strict=zeroPaddedFilemode=ignore" // which the histories of well-known projects have
	if h.format.Partial {
		check = "--fsck-objects"
	}
	return h.git.borrowing(realObjects).do(ctx, "", "index-pack", check, name)
}

func storeLargeFiles(s site, gitDir, earlier, dir string) error {
	realDir := filepath.Join(gitDir, "lfs", "objects")
	sources := map[string]string{}
	for _, name := range s.newFiles(realDir, lfsFile()) {
		sources[filepath.Base(name)] = s.At.out(filepath.Join(realDir, name))
	}
	for _, id := range largeFilesIn(earlier) {
		sources[id] = filepath.Join(earlier, lfsDir, id)
	}
	for id, source := range sources {
		stored := filepath.Join(dir, lfsDir, id)
		if err := linkOrCopy(source, stored); err != nil {
			return err
		}
		if sum, err := digestOf(stored); err != nil {
			return err
		} else if sum != id {
			return badObjects{fmt.Errorf("the LFS object %s does not have that digest", id)}
		}
	}
	return nil
}

func largeFilesIn(stored string) (ids []string) {
	if stored == "" {
		return nil
	}
	entries, _ := os.ReadDir(filepath.Join(stored, lfsDir))
	for _, entry := range entries {
		ids = append(ids, entry.Name())
	}
	return ids
}

func digestOf(name string) (string, error) {
	f, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, f)
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

// importObjects adds stored objects to a repository. It changes nothing that is there.
func importObjects(ctx context.Context, git command, stored string, f format) error {
	for _, id := range largeFilesIn(stored) {
		if name := filepath.Join(git.gitDir, "lfs", "objects", id[:2], id[2:4], id); !exists(name) {
			if err := linkOrCopy(filepath.Join(stored, lfsDir, id), name); err != nil {
				return err
			}
		}
	}
	if stored == "" {
		return nil
	}
	pack, err := os.Open(filepath.Join(stored, packFile))
	if err != nil {
		return disk.IgnoreMissing(err)
	}
	defer pack.Close()
	var header [12]byte
	if _, err := pack.ReadAt(header[:], 0); err != nil {
		return err
	}
	switch {
	case f.Partial:
		return git.stream(ctx, pack, nil, "index-pack", "--stdin", "--promisor")
	case binary.BigEndian.Uint32(header[8:]) >= unpackLimit:
		return git.stream(ctx, pack, nil, "index-pack", "--stdin")
	}
	return git.stream(ctx, pack, nil, "-c", "core.fsync=loose-object", "-c", "core.fsyncMethod=batch", "unpack-objects", "-q")
}

// linkOrCopy gives a file that never changes a second name, which appears whole or not at all.
func linkOrCopy(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	if os.Link(from, to) == nil {
		return nil
	}
	partial := to + ".tmp"
	_ = os.Remove(partial) // left by a crash, if any
	if err := copyFile(from, partial, 0o644); err != nil {
		return errors.Join(err, disk.IgnoreMissing(os.Remove(partial)))
	}
	return disk.Replace(partial, to)
}

// copyFile makes a new file with the bytes of another.
func copyFile(from, to string, perm fs.FileMode) error {
	source, err := os.OpenFile(from, os.O_RDONLY|disk.NonBlock, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close())
}
