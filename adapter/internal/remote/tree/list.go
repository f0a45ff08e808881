package tree

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"acpbridge/adapter/internal/workspace/disk"
)

// An Item is an entry as it is now.
type Item struct {
	Name   string
	Kind   Kind // zero if it cannot be carried, and stays as it is on the other side
	Stamp  disk.Stamp
	Target string // of a link
	// Open, if it is set, gives a file's bytes in place of the file of that name.
	Open func() (io.ReadCloser, error)

	racy bool // it may have changed since without a new stamp
}

// TextItem returns a file that exists only for the other side.
func TextItem(name, text string) Item {
	return Item{
		Name: name, Kind: File, Stamp: disk.Stamp{Mode: 0o644, Size: int64(len(text)), Modified: time.Now().UnixNano()}, racy: true,
		Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil },
	}
}

// ListOptions may be left empty.
type ListOptions struct {
	Include func(name string, isDir bool) bool
	Enter   func(disk.Folder) // is called before a directory is read
}

// List returns the given directories of base, if they exist, and what is in them, each directory
// before its entries. It follows no link.
func List(ctx context.Context, base *os.Root, dirs []string, o ListOptions) ([]Item, error) {
	l := &lister{ListOptions: o, ctx: ctx, start: time.Now()}
	err := disk.Walk(ctx, base, func(_ *disk.Crew, top disk.Folder, _ disk.Stamp) error {
		for _, dir := range dirs {
			if err := l.descend(top, dir); err != nil {
				return err
			}
		}
		return nil
	})
	return l.items, err
}

type lister struct {
	ListOptions
	ctx   context.Context
	start time.Time
	items []Item
}

// descend lists the entry at a path below dir.
func (l *lister) descend(dir disk.Folder, path string) error {
	first, rest, isDeeper := strings.Cut(path, "/")
	if !isDeeper {
		return l.visit(dir, first)
	}
	sub, err := dir.Enter(first)
	if err != nil {
		return disk.IgnoreMissing(err)
	}
	defer sub.Close()
	return l.descend(sub, rest)
}

func (l *lister) visit(dir disk.Folder, name string) error {
	stamp, err := dir.Lstat(name)
	item := Item{Name: dir.Join(name), Stamp: stamp, racy: !stamp.Settled(l.start)}
	if l.Include != nil && err == nil && !l.Include(item.Name, stamp.Mode.IsDir()) {
		return nil
	}
	switch {
	case err != nil:
	case stamp.Mode.IsDir():
		if err = l.enter(dir, name, item); err == nil {
			return nil
		}
	case stamp.IsLink():
		if item.Target, err = dir.Top.Readlink(item.Name); err == nil {
			item.Kind = Link
		}
	case stamp.Mode.IsRegular():
		item.Kind = File
	}
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		return disk.IgnoreMissing(err)
	}
	l.items = append(l.items, item)
	return nil
}

func (l *lister) enter(parent disk.Folder, name string, item Item) error {
	if l.ctx.Err() != nil {
		return context.Cause(l.ctx)
	}
	dir, err := parent.Enter(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	if l.Enter != nil {
		l.Enter(dir)
	}
	names, err := dir.Names()
	if err != nil {
		return err
	}
	item.Kind = Dir
	l.items = append(l.items, item)
	for _, name := range names {
		if err := l.visit(dir, name); err != nil {
			return err
		}
	}
	return nil
}
