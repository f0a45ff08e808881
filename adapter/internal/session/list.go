package session

import (
	"errors"
	"io/fs"
	"math"
	"slices"
	"time"

	"acpbridge/adapter/internal/session/store"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/workspace"
)

// A Summary describes a stored session.
type Summary struct {
	ID      string      `json:"session"`
	Agent   string      `json:"agent"`
	Dir     string      `json:"cwd"`
	Title   string      `json:"title"`
	Status  turn.Status `json:"status"`
	Held    int         `json:"held,omitempty"` // files, or if there are none, changes to git
	Updated time.Time   `json:"updated"`
}

// A Page is the start of the list of sessions.
type Page struct {
	Sessions []Summary
	Older    int      // how many more there are
	Warnings []string // one for each damaged session
}

// List returns the sessions of all bridges that lie within the roots, newest first, and a warning for each damaged one.
func (p *Pool) List() (sessions []Summary, warnings []string) {
	page := p.Newest(math.MaxInt)
	return page.Sessions, page.Warnings
}

// Newest is List for the first n sessions, and reads only their records.
func (p *Pool) Newest(n int) (page Page) {
	entries, err := p.listed()
	if err == nil && p.awaitsCollection(entries, n) {
		<-p.collected
		entries, err = p.listed()
	}
	if err != nil {
		return Page{Warnings: []string{err.Error()}}
	}
	for _, e := range entries {
		if e.Readable && len(page.Sessions) >= n {
			page.Older++
			continue
		}
		switch rec, err := p.store.Load(e.ID); {
		case errors.Is(err, fs.ErrNotExist): // It is being made, or deleted.
		case err != nil:
			page.Warnings = append(page.Warnings, err.Error())
		case len(page.Sessions) < n && checkRoots(p.opts.Config, rec.Dir, rec.File) == nil:
			page.Sessions = append(page.Sessions, p.summary(rec))
		}
	}
	slices.SortStableFunc(page.Sessions, func(a, b Summary) int { return b.Updated.Compare(a.Updated) })
	return page
}

// Summary describes one session.
func (p *Pool) Summary(id string) (Summary, error) {
	rec, err := p.load(id)
	if err != nil {
		return Summary{}, err
	}
	return p.summary(rec), nil
}

func (p *Pool) summary(rec *store.Record) Summary {
	return Summary{rec.ID, rec.Agent, rec.Dir, rec.Title, p.status(rec), rec.Held, rec.Updated}
}

// listed returns the entries that are not known to lie outside the roots.
func (p *Pool) listed() ([]store.Entry, error) {
	entries, err := p.index.Entries()
	if len(p.opts.Config.Roots) == 0 {
		return entries, err
	}
	outside := map[[2]string]bool{} // most sessions share their place with others
	return slices.DeleteFunc(slices.Clone(entries), func(e store.Entry) bool {
		place := [2]string{e.Dir, e.File}
		if _, known := outside[place]; !known {
			outside[place] = checkRoots(p.opts.Config, e.Dir, e.File) != nil
		}
		return e.Readable && outside[place]
	}), err
}

// awaitsCollection reports whether collectGarbage has yet to remove a session, or to recover one of the first n.
func (p *Pool) awaitsCollection(entries []store.Entry, n int) bool {
	select {
	case <-p.collected:
		return false
	default:
	}
	return slices.ContainsFunc(entries, isExpired) ||
		slices.ContainsFunc(entries[:min(n, len(entries))], func(e store.Entry) bool {
			return workspace.Interrupted(p.store.Path(e.ID)) || p.store.Lease(e.ID).Taken()
		})
}
