package remote

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"acpbridge/adapter/internal/remote/gitdir"
	"acpbridge/adapter/internal/remote/tree"
	"acpbridge/adapter/internal/remote/wire"
	"acpbridge/adapter/internal/workspace/disk"
)

// The entries of a link's directory in a mirror.
const (
	indexFile = "index"
	slotFile  = "slot" // the number of the far mirror that it last used
	packsDir  = "packs"
)

// A Mirror is the near end's, which the far one is kept equal to.
type Mirror struct {
	Session string
	Source  string // the workspace that it is a copy of
	Base    string // a directory that holds the two of Layout, and has room for the link's own files
	Layout  tree.Layout
}

// A replica is a far mirror that is open on a connection.
type replica struct {
	conn     *connection
	mirror   Mirror
	launch   wire.Launch // without a directory
	dir      string      // the link's own, in the near mirror
	farBase  string
	setup    string // the command that has run there
	index    *tree.Index
	exporter *gitdir.Exporter
	watch    *wire.Stream // from a pull until the next transfer; else nil
}

// open connects and claims the far mirror, unless that has been done. The caller holds l.mu.
func (l *Link) open(ctx context.Context, m Mirror, collect bool, timeout time.Duration) (*replica, error) {
	if r := l.replica; r != nil && (r.mirror != m || !r.hasIndex()) {
		l.disconnect()
	}
	c, err := l.connect(ctx, timeout)
	if err != nil {
		return nil, err
	}
	if l.replica == nil {
		r := &replica{conn: c, mirror: m, launch: wire.Launch{Agent: l.opts.Agent, Contain: l.opts.Contain}, dir: l.dirIn(m)}
		if err := c.failure(ctx, r.claim(ctx, collect)); err != nil {
			l.disconnect()
			return nil, err
		}
		r.exporter = gitdir.NewExporter(gitdir.Options{Base: m.Base, FarBase: r.farBase, Layout: m.Layout, Packs: filepath.Join(r.dir, packsDir), Home: l.opts.Home})
		l.replica = r
	}
	return l.replica, nil
}

func (l *Link) dirIn(m Mirror) string { return filepath.Join(m.Base, "remotes", l.Name()) }

// Abandon gives up the work that has not been pulled. The next Push starts from m alone.
func (l *Link) Abandon(m Mirror) error {
	return disk.IgnoreMissing(os.Remove(filepath.Join(l.dirIn(m), indexFile)))
}

// hasIndex is false once the near mirror has been made anew, or the far one abandoned.
func (r *replica) hasIndex() bool {
	_, err := os.Stat(filepath.Join(r.dir, indexFile))
	return err == nil
}

func (r *replica) claim(ctx context.Context, collect bool) error {
	defer time.AfterFunc(maxStall, r.conn.GiveUp).Stop()
	if err := os.MkdirAll(r.dir, 0o700); err != nil {
		return err
	}
	r.index = tree.LoadIndex(filepath.Join(r.dir, indexFile))
	number, _ := os.ReadFile(filepath.Join(r.dir, slotFile))
	slot, _ := strconv.Atoi(string(number))
	host, _ := os.Hostname() // Several machines may share a far account.
	workspace := sha256.Sum256([]byte(host + "\x00" + r.mirror.Source))
	stream, err := r.conn.Open(ctx, wire.OpOpen, wire.Open{
		Session: r.mirror.Session, Workspace: fmt.Sprintf("%x", workspace[:5]), Slot: max(slot, 0),
		Layout: r.mirror.Layout, Version: r.index.Version, Collect: collect,
	})
	if err != nil {
		return err
	}
	defer stream.Close()
	var opened wire.Opened
	if err := wire.ReadReply(stream, &opened); err != nil {
		return err
	}
	if !isFarPath(opened.Base) {
		return fmt.Errorf("%w %q as the mirror's path", tree.ErrRefused, opened.Base)
	}
	r.farBase, r.setup = opened.Base, opened.Setup
	if opened.Version != r.index.Version {
		if r.index, err = tree.ReceiveIndex(stream); err != nil {
			return err
		}
	}
	return errors.Join(r.saveIndex(), os.WriteFile(filepath.Join(r.dir, slotFile), []byte(strconv.Itoa(opened.Slot)), 0o600))
}

// isFarPath reports whether a path could be a mirror's. It is looked for in texts, so it may not be a common one.
func isFarPath(dir string) bool {
	if len(dir) > 2 && dir[1] == ':' { // a drive of Windows
		dir = dir[2:]
	}
	return path.IsAbs(dir) && path.Clean(dir) == dir && strings.Count(dir, "/") >= 3 && len(dir) < 1024 && !strings.ContainsAny(dir, "\x00\n")
}

func (r *replica) saveIndex() error { return r.index.Save(filepath.Join(r.dir, indexFile)) }

func (r *replica) advance(delta tree.Delta) error {
	if delta.IsEmpty() {
		return nil
	}
	r.index = r.index.After(delta)
	return r.saveIndex()
}

// Release lets other sessions take the far mirror, since all the work in it has been pulled or given up.
func (l *Link) Release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if r := l.replica; r != nil {
		defer time.AfterFunc(stopPatience, r.conn.GiveUp).Stop()
		_, _ = call[wire.None](context.Background(), r.conn, wire.OpRelease, wire.Transfer{Version: r.index.Version}) // If not, it expires.
	}
	l.disconnect()
}

// IsOpen reports whether the far mirror can be reached without a new connection.
func (l *Link) IsOpen() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.replica != nil && l.replica.conn.Err() == nil
}

// ReadFile returns a file of the far mirror's tree.
func (l *Link) ReadFile(ctx context.Context, name string) (string, error) {
	c, err := l.current()
	if err != nil {
		return "", err
	}
	f, err := call[wire.File](ctx, c, wire.OpRead, wire.File{Name: name})
	return string(f.Data), withoutPath(err)
}

// WriteFile writes a file of the far mirror's tree.
func (l *Link) WriteFile(ctx context.Context, name, text string) error {
	c, err := l.current()
	if err != nil {
		return err
	}
	_, err = call[wire.None](ctx, c, wire.OpWrite, wire.File{Name: name, Data: []byte(text)})
	return withoutPath(err)
}

func withoutPath(err error) error {
	if answer, ok := errors.AsType[*wire.Error](err); ok && answer.Cause != "" {
		return &wire.Error{Text: answer.Cause, Kind: answer.Kind}
	}
	return err
}
