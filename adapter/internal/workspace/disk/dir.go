package disk

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"

	"github.com/sourcegraph/conc"
)

// Names returns the sorted names in a directory.
func Names(root *os.Root, dir string) ([]string, error) {
	f, err := Open(root, dir)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	names, err := f.Readdirnames(-1)
	slices.Sort(names)
	return names, err
}

// Join is [path.Join] for a clean directory and a single name.
func Join(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}

// RemoveAll removes name and all below it, read-only directories too.
func RemoveAll(root *os.Root, name string) error {
	err := root.RemoveAll(name)
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	unlock(root, name)
	return root.RemoveAll(name)
}

func unlock(root *os.Root, name string) {
	if info, err := root.Lstat(name); err != nil || !info.IsDir() || root.Chmod(name, 0o700) != nil {
		return
	}
	names, _ := Names(root, name)
	for _, child := range names {
		unlock(root, path.Join(name, child))
	}
}

// RemoveHollow removes name if it is a directory with only directories in it.
// It fails if the directory has anything else, and leaves other entries alone.
func RemoveHollow(root *os.Root, name string) error {
	if info, err := root.Lstat(name); err != nil || !info.IsDir() {
		return IgnoreMissing(err)
	}
	names, err := Names(root, name)
	for _, child := range names {
		err = errors.Join(err, RemoveHollow(root, path.Join(name, child)))
	}
	if err != nil {
		return err
	}
	return root.Remove(name)
}

// A Crew shares the directories of a walk among a few goroutines.
type Crew struct {
	ctx   context.Context
	fail  context.CancelCauseFunc
	spare chan struct{}
	group conc.WaitGroup
}

// Walk calls visit, waits for all that it gives to the crew, and returns the first error.
func Walk(ctx context.Context, visit func(*Crew) error) error {
	c := &Crew{spare: make(chan struct{}, min(runtime.GOMAXPROCS(0), 8))}
	c.ctx, c.fail = context.WithCancelCause(ctx)
	defer c.fail(nil)
	func() {
		defer c.group.Wait()
		c.run(func() error { return visit(c) })
	}()
	return context.Cause(c.ctx)
}

// Visit calls visit with dir and then closes dir, on a spare goroutine if there
// is one. Once the walk has failed, it only closes dir.
func (c *Crew) Visit(dir *os.Root, visit func(*os.Root) error) {
	task := func() {
		defer dir.Close()
		c.run(func() error { return visit(dir) })
	}
	select {
	case c.spare <- struct{}{}:
		c.group.Go(func() {
			defer func() { <-c.spare }()
			task()
		})
	default:
		task()
	}
}

func (c *Crew) run(task func() error) {
	if c.ctx.Err() != nil {
		return
	}
	if err := task(); err != nil {
		c.fail(err)
	}
}
