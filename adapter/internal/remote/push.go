package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"time"

	"github.com/sourcegraph/conc"

	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/remote/tree"
	"acpbridge/adapter/internal/remote/wire"
	"acpbridge/sandbox"
)

// PushOptions describe the workspace as it is now.
type PushOptions struct {
	Dir    string // the agent's, in the tree
	Ignore tree.Ignore
	// Conceals, unless it is nil, tells which files of the tree are hidden. The mirror lacks them, but git's objects may not.
	Conceals func(name string) bool
}

// Push makes the far mirror equal to m, and runs the setup command in a new one. It returns
// the path of the far tree, and notes for the user. What the agent has written there since the last
// Pull stays for the next, unless the same file has changed here.
func (l *Link) Push(ctx context.Context, m Mirror, o PushOptions) (farTree string, notes []string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	wasOpen := l.replica != nil && l.replica.conn.Err() == nil
	r, pushed, err := l.push(ctx, m, o)
	// A connection that has been idle may have died unseen, and a cleaner may have taken the mirror.
	if wasOpen && ctx.Err() == nil && (errors.Is(err, ErrUnreachable) || errors.Is(err, wire.ErrGone)) {
		r, pushed, err = l.push(ctx, m, o)
	}
	if err != nil {
		return "", nil, err
	}
	farTree = path.Join(r.farBase, m.Layout.Tree)
	notes = phrase.ListNote("Your changes replaced what the agent had written on "+l.Name()+" since its last turn, in", pushed.Overwritten)
	if command := l.opts.Remote.Setup; command != "" && command != r.setup {
		note, err := l.runSetup(ctx, r, path.Join(farTree, o.Dir))
		if err != nil {
			return "", nil, err
		}
		notes = append(notes, note)
	}
	return farTree, notes, nil
}

func (l *Link) push(ctx context.Context, m Mirror, o PushOptions) (r *replica, pushed wire.Pushed, err error) {
	if r, err = l.open(ctx, m, false, l.opts.Timeout); err == nil {
		if pushed, err = r.push(ctx, o, false); errors.Is(err, tree.ErrStale) {
			pushed, err = r.push(ctx, o, true)
		}
		if err = r.conn.failure(ctx, err); err != nil {
			l.disconnect()
		}
	}
	switch {
	case err == nil, ctx.Err() != nil, r == nil && errors.Is(err, ErrUnreachable):
		return r, pushed, err
	case isFull(err):
		return r, pushed, fmt.Errorf("the disk on %s is full, so the agent was not started and nothing has changed; "+
			"make room for the bridge's cache directory there: %w", l.Name(), withoutPath(err))
	}
	return r, pushed, fmt.Errorf("cannot send the project to %s, so the agent got no prompt and nothing has changed: %w", l.Name(), err)
}

// isFull goes by the text, since the far end may run another system.
func isFull(err error) bool {
	answer, ok := errors.AsType[*wire.Error](err)
	if !ok {
		return false
	}
	text := strings.ToLower(answer.Text)
	return strings.Contains(text, "no space left") || strings.Contains(text, "quota exceeded") || strings.Contains(text, "not enough space")
}

func (r *replica) push(ctx context.Context, o PushOptions, whole bool) (pushed wire.Pushed, err error) {
	r.stopWatching()
	base, err := os.OpenRoot(r.mirror.Base)
	if err != nil {
		return pushed, err
	}
	defer base.Close()
	items, err := tree.List(ctx, base, r.mirror.Layout.Dirs(), tree.ListOptions{})
	if err == nil {
		items, err = r.exporter.Export(ctx, items, o.Conceals)
	}
	if err != nil {
		return pushed, err
	}
	plan := r.index.Compare(base, items)
	stream, err := r.conn.Open(ctx, wire.OpPush, wire.Transfer{Version: r.index.Version, Ignore: o.Ignore, Launch: r.launch})
	if err != nil {
		return pushed, err
	}
	defer stream.Close()
	var refusal error
	var reader conc.WaitGroup
	reader.Go(func() {
		if refusal = wire.ReadReply(stream, &pushed); refusal != nil {
			stream.Interrupt()
		}
	})
	delta, err := plan.Send(stream, whole)
	_ = stream.CloseWrite() // If the connection has ended, the reader says so.
	reader.Wait()
	if _, isAnswer := errors.AsType[*wire.Error](refusal); isAnswer && errors.Is(err, wire.ErrInterrupted) {
		return pushed, refusal
	}
	if err = cmp.Or(err, refusal); err != nil {
		return pushed, err
	}
	return pushed, r.advance(delta)
}

func (l *Link) runSetup(ctx context.Context, r *replica, dir string) (note string, err error) {
	command, start := l.opts.Remote.Setup, time.Now()
	out, err := call[sandbox.TerminalOutput](ctx, r.conn, wire.OpSetup, wire.Setup{
		Launch: wire.Launch{Agent: l.opts.Agent, Contain: l.opts.Contain, Dir: dir}, Command: command,
	})
	switch {
	case err != nil:
		return "", l.there(err)
	case out.Exit == nil:
		return "", fmt.Errorf("%w an answer that cannot be read", tree.ErrRefused)
	case *out.Exit != sandbox.Exit{}:
		return "", withSaid(fmt.Errorf("the setup command `%s` failed on %s (%v), so the agent got no prompt", phrase.Title(command), l.Name(), out.Exit), out.Text)
	}
	r.setup = command
	return fmt.Sprintf("The setup command `%s` ran in the new mirror on %s, in %.1f s.", phrase.Title(command), l.Name(), time.Since(start).Seconds()), nil
}
