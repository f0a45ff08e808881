package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/sourcegraph/conc"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/remote"
	"acpbridge/adapter/internal/remote/tree"
	"acpbridge/adapter/internal/workspace/ledger"
	"acpbridge/adapter/internal/workspace/survey"
)

// A remoteView has the agent work in a copy of the mirror on another machine. The mirror is pushed
// there before a turn, and the agent's work is pulled into it afterwards, so all else is a mirrorView's.
type remoteView struct {
	*mirrorView
	link *remote.Link
	far  string // the far copy, once a turn has begun
	// inStep is set from a push until the agent is given its place. The prompt is made then, and needs no round trip.
	inStep bool
}

// remoteCacheIn keeps mirrors without ignored files apart from those that have them.
func remoteCacheIn(cacheDir string) string { return filepath.Join(cacheDir, "remote") }

func newRemoteView(s *scope, l *ledger.Ledger, o Options) *remoteView {
	o.CacheDir, o.Contained = remoteCacheIn(o.CacheDir), false
	cutShort := "the turn was cut off from " + o.Remote.Name()
	return &remoteView{mirrorView: &mirrorView{scope: s, ledger: l, opts: o, cutShort: cutShort, told: map[string]bool{}}, link: o.Remote}
}

// An uncollected is a turn whose work is still in the far mirror.
type uncollected struct{ cause error }

func (e uncollected) Error() string {
	return "The agent's work has not been fetched, and none of it is applied. It is held at the next contact: " +
		"the session's next prompt, or the next look at its changes. The cause: " + e.cause.Error()
}

func (e uncollected) Unwrap() error { return e.cause }

func (v *remoteView) near() remote.Mirror {
	m := remote.Mirror{Session: v.opts.Session, Source: v.mirror.Source}
	m.Base, m.Layout.Tree, m.Layout.Git = v.mirror.Layout()
	return m
}

func (v *remoteView) open(ctx context.Context) error {
	if err := v.mirrorView.open(ctx); err != nil {
		return err
	}
	v.placeAgent(v.far)
	return nil
}

func (v *remoteView) placeAgent(far string) {
	if v.far = far; far != "" {
		l := *v.scope.layout.Load()
		l.agent, l.far = far, far
		v.scope.layout.Store(&l)
	}
}

func (v *remoteView) begin(ctx context.Context, t *turn) ([]string, error) {
	v.dropIgnoredBuffers(t)
	dialing, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var dialer conc.WaitGroup
	var dialErr error
	dialer.Go(func() { dialErr = v.link.Connect(dialing) })
	notes, err := v.mirrorView.begin(ctx, t)
	if err != nil {
		giveUp()
		dialer.Wait()
		return nil, err
	}
	dialer.Wait()
	dir, _ := paths.Rel(v.mirror.Source, v.scope.dir)
	if err := cmp.Or(dialErr, v.mirror.MakeDir(dir)); err != nil {
		return nil, errors.Join(err, v.endTurn())
	}
	far, more, err := v.link.Push(ctx, v.near(), v.pushOptions(dir))
	if err != nil {
		return nil, errors.Join(err, v.endTurn())
	}
	v.placeAgent(far)
	v.inStep = true
	return append(notes, more...), nil
}

func (v *remoteView) prepare(ctx context.Context, t *turn) (Placement, error) {
	v.inStep = false
	return v.mirrorView.prepare(ctx, t)
}

// dropIgnoredBuffers keeps an ignored file from crossing just because it is open.
func (v *remoteView) dropIgnoredBuffers(t *turn) {
	wanted := []string{t.focus}
	for _, given := range t.Files {
		abs, _ := v.scope.resolve(&layout{root: v.mirror.Source}, given) // What cannot be resolved is not attached.
		wanted = append(wanted, abs)
	}
	classifier := v.scope.policy.Classifier(nil)
	maps.DeleteFunc(t.buffers, func(abs string, _ ledger.Buffer) bool {
		return abs != v.scope.file && !slices.Contains(wanted, abs) && classifier.Class(v.scope.name(abs), false) != survey.Copied
	})
}

func (v *remoteView) pushOptions(dir string) remote.PushOptions {
	o, top := remote.PushOptions{Dir: dir}, v.scope.name(v.mirror.Source)
	if top != "." {
		o.Ignore.Dir = top
	}
	v.survey.EachIgnoreFile(func(dir, patterns string) {
		o.Ignore.Files = append(o.Ignore.Files, tree.IgnoreFile{Dir: dir, Patterns: patterns})
	})
	if len(v.opts.Hidden)+len(v.survey.Secrets) > 0 {
		o.Conceals = func(name string) bool { return v.scope.policy.Conceals(path.Join(top, name)) }
	}
	return o
}

func (v *remoteView) read(ctx context.Context, t *turn, abs string, served bool) (string, error) {
	name, _ := paths.Rel(v.scope.layout.Load().root, abs)
	if t != nil && (v.inStep && !served || t.buffers[abs].OverridesDisk && !v.mirror.Covers(name)) {
		return v.mirrorView.read(ctx, t, abs, served)
	}
	return v.link.ReadFile(ctx, name)
}

func (v *remoteView) write(ctx context.Context, t *turn, abs, content string) error {
	if t == nil && v.last == nil {
		return ErrNoTurn
	}
	name, _ := paths.Rel(v.scope.layout.Load().root, abs)
	return v.link.WriteFile(ctx, name, content)
}

func (v *remoteView) finish(ctx context.Context, t *turn, end Ending) (change.Report, error) {
	var notes []string
	var lost error // if the turn itself did not see that
	err := remote.ErrUnreachable
	if v.link.IsOpen() {
		notes, err = v.link.Pull(ctx, v.near())
		lost = err
	}
	if errors.Is(err, remote.ErrUnreachable) && end.Discard == "" {
		end.Hold = v.cutShort
		if notes, err = v.link.PullSoon(ctx, v.near()); err != nil {
			err = errors.Join(lost, err)
		} else if lost != nil {
			notes = append(notes, "The changes were fetched on a new connection, since "+phrase.Title(lost.Error()))
		}
	}
	switch {
	case err == nil:
		report, err := v.mirrorView.finish(ctx, t, end)
		report.Notes = append(report.Notes, notes...)
		return report, err
	case end.Discard != "":
		return change.Report{}, errors.Join(v.link.Abandon(v.near()), v.endTurn())
	case errors.Is(err, remote.ErrAbandoned):
		return change.Report{}, errors.Join(err, v.endTurn())
	}
	return change.Report{}, uncollected{err}
}

// holdLateWork saves the next turn a round trip if the far end has told of no change.
func (v *remoteView) holdLateWork(ctx context.Context, next *turn) (change.Report, error) {
	if v.last == nil || !v.link.IsOpen() || next != nil && v.link.IsQuiet() {
		return change.Report{}, nil
	}
	if _, err := v.link.Pull(ctx, v.near()); err != nil {
		return change.Report{}, nil //nolint:nilerr // It comes with the next turn's changes, if at all.
	}
	return v.mirrorView.holdLateWork(ctx, nil)
}

// endInterrupted waits as long for the remote as the turn that follows would: a new pod may be slow to come.
func (v *remoteView) endInterrupted(ctx context.Context, root string, wanted bool) (change.Report, error) {
	return v.endInterruptedBy(ctx, v.link.Pull, root, wanted)
}

func (v *remoteView) endInterruptedSoon(ctx context.Context, root string, wanted bool) (change.Report, error) {
	return v.endInterruptedBy(ctx, v.link.PullSoon, root, wanted)
}

func (v *remoteView) endInterruptedBy(ctx context.Context, pull func(context.Context, remote.Mirror) ([]string, error), root string, wanted bool) (report change.Report, err error) {
	if v.mirror == nil {
		if v.mirror, err = v.claim(ctx, root); err != nil {
			return report, err
		}
		defer func() { err, v.mirror = cmp.Or(err, v.mirror.Close()), nil }()
	}
	var notes []string
	if wanted && v.mirror.InTurn() {
		switch notes, err = pull(ctx, v.near()); {
		case errors.Is(err, remote.ErrAbandoned):
			return change.Report{Notes: []string{fmt.Sprintf("The last turn was cut short, and %v.", err)}}, v.endTurn()
		case err != nil:
			return report, uncollected{err}
		}
	}
	report, err = v.mirrorView.endInterrupted(ctx, root, wanted)
	report.Notes = append(report.Notes, notes...)
	return report, err
}

func (v *remoteView) close() error {
	if Interrupted(v.opts.StateDir) {
		v.link.Close()
	} else {
		v.link.Release()
	}
	v.far = ""
	return v.mirrorView.close()
}
