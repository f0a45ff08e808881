package remote

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/remote/tree"
	"acpbridge/adapter/internal/remote/wire"
	"acpbridge/adapter/internal/workspace/disk"
)

// The limits of what one pull takes from the far end.
const (
	maxEntries = 200_000
	maxBytes   = 2 << 30
	maxStall   = 5 * time.Minute // without a byte of it, from a far end that is still alive
)

// ErrAbandoned marks work that will never be pulled: the far mirror is gone, or what it sent was refused.
var ErrAbandoned = errors.New("the far end's work cannot be had")

type abandoned struct{ error }

func (abandoned) Is(target error) bool { return target == ErrAbandoned }

// Pull writes what has changed in the far mirror into m, once all of it has arrived and been
// checked. It connects if it has to. After any error but [ErrAbandoned], it can be tried again.
func (l *Link) Pull(ctx context.Context, m Mirror) (notes []string, err error) {
	return l.pull(ctx, m, l.opts.Timeout)
}

// PullSoon is Pull for a caller that can do without the work. It does not wait long for a connection.
func (l *Link) PullSoon(ctx context.Context, m Mirror) (notes []string, err error) {
	const patience = 20 * time.Second
	return l.pull(ctx, m, min(l.opts.Timeout, patience))
}

func (l *Link) pull(ctx context.Context, m Mirror, timeout time.Duration) (notes []string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var pulled wire.Pulled
	r, err := l.open(ctx, m, true, timeout)
	if err == nil {
		if pulled, err = r.pull(ctx, false); errors.Is(err, tree.ErrStale) {
			pulled, err = r.pull(ctx, true)
		}
		if !errors.Is(err, tree.ErrRefused) {
			err = r.conn.failure(ctx, err)
		}
	}
	if err == nil {
		r.watch, _ = r.conn.Open(context.WithoutCancel(ctx), wire.OpWatch, wire.None{}) // If not, it is not quiet.
		return slices.Concat(
			phrase.ListNote("Left on "+l.Name()+", since they are ignored", pulled.Ignored),
			phrase.ListNote("Work trees left on "+l.Name()+", being ignored or outside the project, of which only the commits come back", pulled.WorkTrees),
			phrase.ListNote("Left on "+l.Name()+", since they are over 64 MiB, unreadable or not regular files", pulled.Skipped),
		), nil
	}
	l.disconnect()
	switch {
	case errors.Is(err, wire.ErrGone):
		return nil, abandoned{fmt.Errorf("%s no longer has the turn's mirror, as a new pod or container would not, so any changes that the agent had made there are lost", l.Name())}
	case errors.Is(err, tree.ErrRefused):
		return nil, abandoned{errors.Join(fmt.Errorf("nothing was taken from %s, since the bridge %w", l.Name(), err), l.Abandon(m))}
	}
	return nil, l.there(err)
}

// IsQuiet reports whether the far end has told of no change since the last Pull. It costs no round trip.
func (l *Link) IsQuiet() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.replica == nil || l.replica.watch == nil {
		return false
	}
	l.replica.watch.Interrupt()
	if _, err := l.replica.watch.Read(make([]byte, 1)); errors.Is(err, wire.ErrInterrupted) {
		return true
	}
	l.replica.stopWatching()
	return false
}

func (r *replica) stopWatching() {
	if r.watch != nil {
		r.watch.Close()
		r.watch = nil
	}
}

func (r *replica) pull(ctx context.Context, whole bool) (pulled wire.Pulled, err error) {
	r.stopWatching()
	base, err := os.OpenRoot(r.mirror.Base)
	if err != nil {
		return pulled, err
	}
	defer base.Close()
	stream, err := r.conn.Open(ctx, wire.OpPull, wire.Transfer{Version: r.index.Version, Whole: whole})
	if err != nil {
		return pulled, err
	}
	defer stream.Close()
	stall := time.AfterFunc(maxStall, r.conn.GiveUp)
	defer stall.Stop()
	stage, err := tree.Receiver{
		Base: base, Layout: r.mirror.Layout, Index: r.index,
		Limits: tree.Limits{Entries: maxEntries, Bytes: maxBytes, FileBytes: disk.MaxFile},
	}.Receive(&wire.Body{From: wire.Watch(stream, func() { stall.Reset(maxStall) }), Reply: &pulled})
	if err != nil {
		return pulled, err
	}
	defer stage.Close()
	if err := r.exporter.Import(ctx, stage); err != nil {
		return pulled, err
	}
	if err := stage.Commit(); err != nil {
		return pulled, err
	}
	return pulled, r.advance(stage.Delta)
}
