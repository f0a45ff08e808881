package disk

import (
	"context"
	"os"
	"runtime"

	"github.com/sourcegraph/conc"
)

// A Folder is a directory that is open for a walk. A turn reads the stamp of
// every file several times, so that is all that a Folder does, as cheaply as the
// system allows. The rest is done through Top.
type Folder struct {
	Top  *os.Root
	Path string // from Top
	handle
}

// Join returns the path from Top of an entry of d.
func (d Folder) Join(name string) string { return Join(d.Path, name) }

// Has reports whether the directory itself has the given stamp.
func (d Folder) Has(stamp Stamp) bool {
	if stamp == (Stamp{}) {
		return false
	}
	now, err := d.Lstat(".")
	return err == nil && now == stamp
}

// Enter opens the directory called name. The caller closes it.
func (d Folder) Enter(name string) (Folder, error) {
	h, err := d.enter(name)
	return Folder{d.Top, d.Join(name), h}, err
}

// A Crew shares the directories of a walk among a few goroutines.
type Crew struct {
	ctx   context.Context
	fail  context.CancelCauseFunc
	spare chan struct{}
	group conc.WaitGroup
}

// Walk calls visit with top and its stamp, waits for all that visit gives to the
// crew, and returns the first error.
func Walk(ctx context.Context, top *os.Root, visit func(*Crew, Folder, Stamp) error) error {
	stamp, err := Lstat(top, ".")
	if err != nil {
		return err
	}
	h, err := openHandle(top)
	if err != nil {
		return err
	}
	c := &Crew{spare: make(chan struct{}, min(runtime.GOMAXPROCS(0), 8))}
	c.ctx, c.fail = context.WithCancelCause(ctx)
	defer c.fail(nil)
	func() {
		defer c.group.Wait()
		c.run(Folder{top, ".", h}, func(dir Folder) error { return visit(c, dir, stamp) })
	}()
	return context.Cause(c.ctx)
}

// Visit calls visit with dir and then closes dir, on a spare goroutine if there
// is one. Once the walk has failed, it only closes dir.
func (c *Crew) Visit(dir Folder, visit func(Folder) error) {
	select {
	case c.spare <- struct{}{}:
		c.group.Go(func() {
			defer func() { <-c.spare }()
			c.run(dir, visit)
		})
	default:
		c.run(dir, visit)
	}
}

func (c *Crew) run(dir Folder, visit func(Folder) error) {
	defer dir.Close()
	if c.ctx.Err() != nil {
		return
	}
	if err := visit(dir); err != nil {
		c.fail(err)
	}
}
