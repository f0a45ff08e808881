package store

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// maxSavedLog is the size past which the log of saved sessions is begun anew.
	maxSavedLog = 32 << 10
	// minUncached is how many records a scan must have read for the cache to be worth writing.
	minUncached = 16
)

// An Entry is what it takes to choose and order a session without reading its record. It is stored as it is.
type Entry struct {
	ID        string
	Dir, File string
	Updated   int64 // in nanoseconds, as is Modified
	Readable  bool  // if not, it is damaged, or is being made or deleted

	// The status of the record's file, or else of the session's directory.
	Modified, Size int64
}

// LastUsed returns when the session was last changed.
func (e Entry) LastUsed() time.Time { return time.Unix(0, e.Modified) }

// An Index lists a store's sessions without reading every record. It is safe for concurrent use.
//
// At first it takes each entry from a cache, provided that the record's file has the status that
// it had then. From there on it looks only at the sessions that the log of saves names, and at
// those that have come or gone. Neither file needs a lock, and both may be deleted.
type Index struct {
	store Store

	mu      sync.Mutex
	byID    map[string]Entry // nil before the first look
	sorted  []Entry
	log     string    // as it was at the last look
	dirTime time.Time // likewise
}

// NewIndex touches nothing yet.
func NewIndex(st Store) *Index { return &Index{store: st} }

func (st Store) cacheFile() string { return st.dir + ".index" }
func (st Store) savedLog() string  { return st.dir + ".saved" }

// logSave tells the indexes of all bridges that a session's record has changed.
// If that fails, they order the session by its earlier time.
func (st Store) logSave(id string) {
	file, err := os.OpenFile(st.savedLog(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	line := id + "\n"
	if info, err := file.Stat(); err == nil && info.Size() > maxSavedLog && os.Truncate(st.savedLog(), 0) == nil {
		line = rand.Text() + "\n" + line // so that no reader takes the new log for the old one
	}
	_, _ = file.WriteString(line)
}

// Entries returns the sessions, the newest first. The caller must not change the slice.
func (x *Index) Entries() ([]Entry, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	// These two are read first, so that what happens during the look is seen by the next one.
	data, _ := os.ReadFile(x.store.savedLog()) // without it, all sessions are looked at
	var dirTime time.Time
	if info, err := os.Stat(x.store.dir); err == nil {
		dirTime = info.ModTime()
	}
	saved, continues := strings.CutPrefix(string(data), x.log)
	isFirst, stale := x.byID == nil, strings.Fields(saved)
	for _, e := range x.sorted {
		if !e.Readable {
			stale = append(stale, e.ID)
		}
	}
	switch {
	case isFirst || !continues || !dirTime.Equal(x.dirTime):
		if err := x.scan(isFirst || !continues, stale); err != nil {
			return nil, err
		}
	case len(stale) == 0:
		return x.sorted, nil
	default:
		x.refresh(stale)
	}
	x.log, x.dirTime = string(data), dirTime
	x.sorted = slices.AppendSeq(make([]Entry, 0, len(x.byID)), maps.Values(x.byID))
	slices.SortFunc(x.sorted, func(a, b Entry) int {
		if a.Updated != b.Updated {
			return cmp.Compare(b.Updated, a.Updated)
		}
		return strings.Compare(a.ID, b.ID)
	})
	return x.sorted, nil
}

// scan finds the sessions that have come and gone, and refreshes either all others or the stale ones.
func (x *Index) scan(all bool, stale []string) error {
	ids, err := x.store.IDs()
	if err != nil {
		return err
	}
	known := x.byID
	if known == nil {
		known = x.readCache()
	}
	if x.byID = make(map[string]Entry, len(ids)); all {
		stale = nil
	}
	for _, id := range ids {
		e, ok := known[id]
		if ok {
			x.byID[id] = e
		}
		if all || !ok {
			stale = append(stale, id)
		}
	}
	anyGone := len(x.byID) < len(known) // nothing is to be kept of a deleted session
	if read := x.refresh(stale); read >= minUncached || anyGone {
		x.writeCache()
	}
	return nil
}

// refresh brings some entries up to date, and returns how many records it had to read.
func (x *Index) refresh(ids []string) (read int) {
	for _, id := range ids {
		if !validID(id) {
			continue
		}
		info, err := os.Stat(x.store.Path(id, recordFile))
		if err != nil {
			info, err = os.Stat(x.store.Path(id))
		}
		if errors.Is(err, fs.ErrNotExist) {
			delete(x.byID, id)
			continue
		}
		e := Entry{ID: id, Modified: time.Now().UnixNano()}
		if err == nil {
			e.Modified, e.Size = info.ModTime().UnixNano(), info.Size()
		}
		if old := x.byID[id]; old.Readable && old.Modified == e.Modified && old.Size == e.Size {
			continue
		}
		if rec, err := x.store.Load(id); err == nil {
			e.Dir, e.File, e.Updated, e.Readable = rec.Dir, rec.File, rec.Updated.UnixNano(), true
			read++
		}
		x.byID[id] = e
	}
	return read
}

// readCache returns nothing if the cache is missing or damaged.
func (x *Index) readCache() map[string]Entry {
	var entries []Entry
	data, err := os.ReadFile(x.store.cacheFile())
	if err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&entries) != nil {
		return nil
	}
	byID := make(map[string]Entry, len(entries))
	for _, e := range entries {
		byID[e.ID] = e
	}
	return byID
}

// writeCache replaces the cache. If that fails, the next bridge reads the records.
func (x *Index) writeCache() {
	if len(x.byID) < minUncached {
		_ = os.Remove(x.store.cacheFile())
		return
	}
	var data bytes.Buffer
	temp := x.store.cacheFile() + "." + rand.Text()
	err := gob.NewEncoder(&data).Encode(slices.Collect(maps.Values(x.byID)))
	if err != nil || os.WriteFile(temp, data.Bytes(), 0o600) != nil || os.Rename(temp, x.store.cacheFile()) != nil {
		_ = os.Remove(temp)
	}
}
