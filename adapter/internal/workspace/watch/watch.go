// Package watch learns from the system which entries of a directory tree have changed.
//
// It starts no goroutine. The system queues an event before the call that caused it returns, and the
// queue is read when somebody asks, so no answer leaves out a change that was made before the question.
// Wherever that cannot be promised, the answer is that everything has changed.
//
// The system reports no write through a memory mapping until the file is closed, and none through
// a hard link in a directory that is not watched.
package watch

import (
	"sync"

	"acpbridge/adapter/internal/workspace/disk"
)

// maxPending bounds the events that are kept for a subscription that does not ask.
const maxPending = 1 << 16

// A Group has one watcher for each root that has subscriptions. The zero value is ready, and is safe for concurrent use.
type Group struct {
	mu       sync.Mutex
	watchers map[string]*watcher
	budget   budget
}

// A Subscription follows one root. It is safe for concurrent use. The nil value watches nothing.
type Subscription struct {
	group   *Group
	watcher *watcher
	pending *Changes // guarded by the watcher's lock, as is events
	events  int
}

// Subscribe follows the directory at a real path, whichever one is there. A nil group gives nil.
func (g *Group) Subscribe(root string) *Subscription {
	if g == nil {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.watchers == nil {
		g.watchers = map[string]*watcher{}
	}
	if g.watchers[root] == nil {
		g.watchers[root] = &watcher{root: root, budget: &g.budget, subscriptions: map[*Subscription]bool{}}
	}
	s := &Subscription{group: g, watcher: g.watchers[root], pending: Everything()}
	s.watcher.subscribe(s)
	return s
}

// Close ends the subscription, and the watcher with its last one.
func (s *Subscription) Close() {
	if s != nil {
		s.group.unsubscribe(s)
	}
}

func (g *Group) unsubscribe(s *Subscription) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if wasLast := s.watcher.unsubscribe(s); wasLast {
		delete(g.watchers, s.watcher.root)
	}
}

// Take returns what has changed since the last Take. Wherever that is [Changes.All], the
// directories are no longer known to be watched, and each needs a new call of Watch.
func (s *Subscription) Take() *Changes {
	if s == nil {
		return Everything()
	}
	return s.watcher.take(s)
}

// Quiet reports whether Take would return no change.
func (s *Subscription) Quiet() bool { return s != nil && s.watcher.quiet(s) }

// Watch has the later changes to the entries of a directory reported, and says whether they will be.
// The directory's path is from the root. It is to be read only afterwards.
func (s *Subscription) Watch(dir disk.Folder) bool { return s != nil && s.watcher.watch(dir) }

// A watcher shares the events of one root among its subscriptions.
type watcher struct {
	root   string
	budget *budget

	mu            sync.Mutex
	subscriptions map[*Subscription]bool
	source        *source // nil while there are no events to be had
	exhausted     bool    // the tree has more directories than may be watched
}

func (w *watcher) subscribe(s *Subscription) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.subscriptions[s] = true
}

func (w *watcher) unsubscribe(s *Subscription) (wasLast bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	wasLast = w.subscriptions[s] && len(w.subscriptions) == 1
	if delete(w.subscriptions, s); wasLast {
		w.stop()
	}
	return wasLast
}

func (w *watcher) take(s *Subscription) *Changes {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.poll(); w.source == nil && !w.exhausted {
		w.source = openSource(w.root, w.budget)
		w.report(".")
	}
	if w.source == nil {
		return Everything()
	}
	taken := s.pending
	s.pending, s.events = &Changes{}, 0
	return taken
}

func (w *watcher) quiet(s *Subscription) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.poll()
	return w.source != nil && s.pending.Empty()
}

func (w *watcher) watch(dir disk.Folder) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.source == nil {
		return false
	}
	ok, exhausted := w.source.add(dir)
	if exhausted { // other programs need watches too, and a part of the tree saves little
		w.exhausted = true
		w.stop()
	}
	return ok
}

// poll hands out the events that are queued.
func (w *watcher) poll() {
	if w.source != nil && !w.source.read(w.report) {
		w.stop()
	}
}

func (w *watcher) report(path string) {
	for s := range w.subscriptions {
		if s.events++; s.events > maxPending {
			s.pending.Add(".")
		}
		s.pending.Add(path)
	}
}

func (w *watcher) stop() {
	if w.source != nil {
		w.source.close()
		w.source = nil
	}
}
