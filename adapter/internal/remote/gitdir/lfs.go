package gitdir

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"acpbridge/adapter/internal/git"
	"acpbridge/adapter/internal/lazy"
	"acpbridge/adapter/internal/remote/tree"
	"acpbridge/adapter/internal/workspace/disk"
)

var largeFileID = lazy.Regexp(`(?m)^oid sha256:([0-9a-f]{64})$`)

// addBorrowedLargeFiles adds the files that LFS would find beside a git directory's alternates.
func (e *Exporter) addBorrowedLargeFiles(d *gitDir) {
	has := map[string]bool{}
	for _, item := range d.items {
		has[item.Name] = true
	}
	add := func(item tree.Item) {
		if !has[item.Name] {
			has[item.Name], d.items = true, append(d.items, item)
		}
	}
	for objects := range strings.Lines(git.ReadFile(e.abs(d.name + "/objects/info/alternates"))) {
		objects = strings.TrimSpace(objects)
		if unquoted, err := strconv.Unquote(objects); err == nil {
			objects = unquoted
		}
		lender := filepath.Dir(objects)
		if !filepath.IsAbs(lender) { // a comment, since the mirror's are all absolute
			continue
		}
		_ = fs.WalkDir(os.DirFS(lender), "lfs/objects", func(name string, entry fs.DirEntry, err error) error {
			if err != nil {
				return fs.SkipDir // LFS says which file it lacks.
			}
			if entry.IsDir() {
				add(tree.Item{Name: d.name + "/lfs", Kind: tree.Dir})
				add(tree.Item{Name: d.name + "/" + name, Kind: tree.Dir})
			} else if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
				add(fileItem(d.name+"/"+name, filepath.Join(lender, name), info))
			}
			return nil
		})
	}
}

// fileItem gives the far end a file from outside the mirror.
func fileItem(name, file string, info fs.FileInfo) tree.Item {
	return tree.Item{Name: name, Kind: tree.File, Stamp: disk.StampOf(info), Open: func() (io.ReadCloser, error) { return os.Open(file) }}
}

// largeFiles returns the files of LFS that hidden blobs point to.
func (e *Exporter) largeFiles(ctx context.Context, gitDir string, hidden map[string]*blob) (map[string]bool, error) {
	var small []string
	for id, b := range hidden {
		if b.isSmall {
			small = append(small, id)
		}
	}
	out, err := e.git(ctx, gitDir, lines(small), "cat-file", "--batch")
	ids := map[string]bool{}
	for _, match := range largeFileID().FindAllStringSubmatch(out, -1) {
		ids[match[1]] = true
	}
	return ids, err
}
