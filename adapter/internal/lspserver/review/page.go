package review

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/lspserver/buffers"
	"acpbridge/adapter/internal/lspserver/conversation"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/text"
)

// Why a page is not shown, or not acted on.
var (
	ErrNoChanges  = errors.New("there are no changes to show")
	ErrEditedPage = errors.New("edits to the diff cannot be applied; see Show changes")
)

const (
	// maxCurrent is how many pages are kept current. An older one stays as it is.
	maxCurrent = 8
	// maxViews is how many of its texts a page is known by. An edit may be on its way, or be undone.
	maxViews = 4
)

// A Topic says what a page is about. The zero Topic is the changes that are held, or else those last applied.
type Topic struct {
	Turn    int // as in a [change.Selection]
	History bool
}

// A Page is a document of changes that stays current. The tracker's lock guards it.
type Page struct {
	session, path string
	topic         Topic
	since         int // it does not go back to a turn before this one
	content       content
	views         []*View    // the first, and the latest few
	buffer        buffers.ID // that it has been in
	native        bool       // the editor shows it in a diff editor of its own
	sending       bool       // an edit to its buffer is under way
}

func (p *Page) latest() *View { return p.views[len(p.views)-1] }

// IsHistory reports whether the page lists turns, and so has no diff.
func (p *Page) IsHistory() bool { return p.topic.History }

// NewPage returns a page on a conversation, and its text.
func (t *Tracker) NewPage(c *conversation.Conversation, topic Topic) (*Page, string, error) {
	u := conversation.Update{Conversation: c}
	var err error
	if topic == (Topic{}) {
		if u.Changes, err = conversation.ReadChanges(t.pool, c.ID); err != nil {
			return nil, "", err
		}
	}
	p := &Page{session: c.ID, topic: topic}
	if p.content, err = t.read(p, u); err != nil {
		return nil, "", err
	} else if !topic.History && p.content.diff.IsEmpty() {
		return nil, "", ErrNoChanges
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	p.since, p.views = p.content.diff.Turn, []*View{t.viewOf(p)}
	return p, p.latest().Text, nil
}

// read returns what a page should show. It uses only what does not change of the page.
func (t *Tracker) read(p *Page, u conversation.Update) (c content, err error) {
	agent := markup.Label(u.Conversation.Agent)
	switch {
	case p.topic.History:
		c = content{of: ofHistory, title: agent + ": the turns of session " + u.Conversation.ID}
		c.turns, err = t.pool.Log(u.Conversation.ID)
		for i, logged := range c.turns {
			if title := u.Conversation.TitleOf(logged.Turn); title != "" {
				c.turns[i].Prompt = title
			}
		}
	case p.topic.Turn != 0:
		c = content{of: ofTurns, title: agent + ": the whole session"}
		if p.topic.Turn > 0 {
			c.title = fmt.Sprintf("%s: turn %d", agent, p.topic.Turn)
		}
		c.diff, err = t.pool.Changes(u.Conversation.ID, change.Selection{Turn: p.topic.Turn})
	case !u.Held.IsEmpty():
		c = content{of: ofHeld, title: agent + ": held changes", diff: u.Held}
	case u.Applied.Turn >= p.since:
		c = content{of: ofApplied, title: fmt.Sprintf("%s: turn %d, applied", agent, u.Applied.Turn), diff: u.Applied}
	}
	return c, err
}

func (t *Tracker) viewOf(p *Page) *View {
	if m := t.turns[p.session]; m != nil {
		return p.content.view(m.kept)
	}
	return p.content.view(nil)
}

// Show has the editor show a page that has been written to a file, and keeps it current from then on.
func (t *Tracker) Show(p *Page, path string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p.path, p.native = path, t.client.WantsChanges && len(p.content.diff.Files) > 0
	if t.pages = append(t.pages, p); len(t.pages) > maxCurrent {
		t.pages[0].content = content{}
		t.pages = slices.Delete(t.pages, 0, 1)
	}
	if p.native {
		t.sendChanges(p, true)
	} else {
		t.client.ShowFile(path)
	}
}

// Opened notes that the editor has a page in a buffer.
func (t *Tracker) Opened(p *Page, id buffers.ID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p.buffer = id
	t.deliver(p)
}

func (t *Tracker) renewPages(u conversation.Update) {
	t.mu.Lock()
	pages := slices.DeleteFunc(slices.Clone(t.pages), func(p *Page) bool { return p.session != u.Conversation.ID })
	t.mu.Unlock()
	for _, p := range pages {
		c, err := t.read(p, u)
		if err != nil { // The page stays as it is, and so does what can be done from it.
			t.client.Log.Debug("cannot renew a page", "page", p.path, "error", err)
			continue
		}
		t.mu.Lock()
		t.renew(p, c)
		t.mu.Unlock()
	}
}

// renew gives a page a new content. The caller holds the lock.
func (t *Tracker) renew(p *Page, c content) {
	p.content = c
	v := t.viewOf(p)
	// The text does not tell one binary file from another.
	if v.Text == p.latest().Text && slices.Equal(v.hunks, p.latest().hunks) {
		return
	}
	p.views = append(p.views, v)
	if p.native {
		t.sendChanges(p, false)
	}
	t.deliver(p)
	if len(p.views) > maxViews {
		p.views = slices.Delete(p.views, 1, 2)
	}
}

// deliver brings a page's buffer up to date, or its file if it is in none, unless the user has edited it.
// It never does both, or the editor would warn of a file that has changed under it. The caller holds the lock.
func (t *Tracker) deliver(p *Page) {
	have, want := t.written(p), p.latest()
	if p.sending || have == nil || have.Text == want.Text {
		return
	}
	if _, open := t.buffers.Find(string(p.buffer)); !open {
		if err := os.WriteFile(p.path, []byte(want.Text), 0o600); err != nil {
			t.client.Log.Warn("cannot renew a page", "error", err)
		}
		return
	}
	p.sending = t.client.Go(func() {
		t.buffers.View("").Edit(t.client.Context(), editor.Edit{Path: p.path, Base: have.Text, Result: want.Text})
		t.mu.Lock()
		defer t.mu.Unlock()
		if p.sending = false; p.latest() != want {
			t.deliver(p)
		}
	})
}

// written returns the view whose text a page's buffer has, or its file if it is in none.
// It is nil if the user has edited that. The caller holds the lock.
func (t *Tracker) written(p *Page) *View {
	find := func(s string) *View {
		for _, v := range slices.Backward(p.views) {
			if text.Same(v.Text, s) {
				return v
			}
		}
		return nil
	}
	if b := t.buffers.Snapshot(p.buffer); b != nil {
		// An editor may decode a file in a way of its own.
		if v := find(b.Content.Text); v != nil || b.Edited {
			return v
		}
	}
	saved, err := os.ReadFile(p.path)
	if err != nil {
		return p.views[0]
	}
	return find(string(saved))
}

// shown returns what the user sees of a page, or nil if they have edited it. The caller holds the lock.
func (t *Tracker) shown(p *Page) *View {
	if p.native && p.buffer == "" {
		return p.latest()
	}
	return t.written(p)
}

// mayBeInView is true of a page that has never been opened, since the server is not attached to one in every editor.
func (t *Tracker) mayBeInView(p *Page) bool {
	_, open := t.buffers.Find(string(p.buffer))
	return open || p.buffer == ""
}

// A Sight is what the pages of held changes show at one moment: by session, its last such page.
type Sight map[string]sighting

type sighting struct {
	view   *View
	edited bool
}

// Sight returns what the user may take the held changes to be, when they are not on a page.
func (t *Tracker) Sight() Sight {
	t.mu.Lock()
	defer t.mu.Unlock()
	sight := Sight{}
	for _, p := range t.pages {
		if p.topic != (Topic{}) {
			continue
		}
		switch v := t.shown(p); {
		case v == nil:
			sight[p.session] = sighting{p.latest(), true}
		case !t.mayBeInView(p):
			delete(sight, p.session)
		case p.buffer == "" && !p.native:
			sight[p.session] = sighting{view: p.views[0]} // The editor may not have noticed that the file has changed.
		default:
			sight[p.session] = sighting{view: v}
		}
	}
	return sight
}

// Of returns the view of the changes that a conversation has held since it held none, or nil if there is none.
func (s Sight) Of(c *conversation.Conversation) (*View, error) {
	switch seen := s[c.ID]; {
	case seen.view == nil || seen.view.subject != ofHeld || seen.view.turn < c.HeldSince:
		return nil, nil
	case seen.edited:
		return nil, ErrEditedPage
	default:
		return seen.view, nil
	}
}
