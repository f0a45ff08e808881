// Package store keeps the records of sessions, and the locks by which bridges share them.
package store

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/robustio"

	"acpbridge/adapter/internal/phrase"
)

const (
	idLength = 6
	idDigits = "abcdefghijklmnopqrstuvwxyz0123456789"

	recordFile     = "session.jsonl"
	transcriptFile = "transcript.md"

	// maxRecords is the size past which a record file is cut down to its last line.
	maxRecords = 64 << 10
)

// ErrUnknown means that an id names no session.
var ErrUnknown = errors.New("unknown session")

// A Store is the directory that holds one directory for each session.
type Store struct{ dir string }

// New touches nothing yet.
func New(dir string) Store { return Store{dir} }

// Transcript returns the path of a session's transcript.
func (st Store) Transcript(id string) string { return st.Path(id, transcriptFile) }

// Events returns the path of a session's event log.
func (st Store) Events(id string) string { return st.Path(id, "events.jsonl") }

// Path returns a session's directory, or a file in it.
func (st Store) Path(id string, file ...string) string {
	return filepath.Join(st.dir, id, filepath.Join(file...))
}

// NewRecord returns an empty record in the current format.
func NewRecord() *Record { return &Record{Format: format} }

// Create gives a new session its id and its directory. Its record is not yet saved.
func (st Store) Create(rec *Record) error {
	err := os.MkdirAll(st.dir, 0o700)
	for err == nil || errors.Is(err, fs.ErrExist) {
		id := strings.ToLower(rand.Text()[:idLength])
		if err = os.Mkdir(st.Path(id), 0o700); err == nil {
			rec.ID = id
			return nil
		}
	}
	return fmt.Errorf("cannot store a new session: %w", err)
}

// Find returns an error unless id names a stored session. Every id from outside passes here
// before it becomes part of a path.
func (st Store) Find(id string) error {
	if validID(id) {
		if _, err := os.Stat(st.Path(id)); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%w %q: list the sessions to find its id", ErrUnknown, phrase.Title(id))
}

func validID(id string) bool { return len(id) == idLength && strings.Trim(id, idDigits) == "" }

// IDs lists the sessions.
func (st Store) IDs() ([]string, error) {
	entries, err := os.ReadDir(st.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot list the sessions: %w", err)
	}
	var ids []string
	for _, entry := range entries {
		if entry.IsDir() && validID(entry.Name()) {
			ids = append(ids, entry.Name())
		}
	}
	return ids, nil
}

// Load returns the last whole line of the session's record file.
func (st Store) Load(id string) (*Record, error) {
	path := st.Path(id, recordFile)
	line, err := lastLine(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read session %s: %w", id, err)
	}
	var rec Record
	err = json.Unmarshal(line, &rec)
	switch {
	case rec.Format > format:
		return nil, fmt.Errorf("session %s has format %d, from a newer acp-bridge; upgrade to open it", id, rec.Format)
	case err != nil:
		return nil, fmt.Errorf("session %s is damaged, and can only be deleted: %s: %w", id, path, err)
	case rec.Format < 1 || rec.ID != id:
		return nil, fmt.Errorf("session %s is damaged, and can only be deleted: %s is not its record", id, path)
	}
	return &rec, nil
}

// A Revision tells one saving of a session's record from another.
type Revision struct{ size, modified int64 }

// Revision does not read the record, which may be large.
func (st Store) Revision(id string) (Revision, error) {
	info, err := os.Stat(st.Path(id, recordFile))
	if err != nil {
		return Revision{}, err
	}
	return Revision{info.Size(), info.ModTime().UnixNano()}, nil
}

// lastLine returns the last whole line of a file, and reads little more than that.
func lastLine(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	for window := int64(2 << 10); err == nil; window *= 4 {
		tail := make([]byte, min(window, size))
		if _, err = file.ReadAt(tail, size-int64(len(tail))); err != nil {
			break
		}
		whole := tail[:max(0, bytes.LastIndexByte(tail, '\n'))]
		if start := bytes.LastIndexByte(whole, '\n'); start >= 0 || window >= size {
			return whole[start+1:], nil
		}
	}
	return nil, err
}

// Save appends the record as a line, which is cheaper than replacing the file and leaves the
// previous line in force if it is cut short. The caller holds the session's lease.
func (st Store) Save(rec *Record) error {
	rec.Updated = time.Now().UTC()
	return st.write(rec)
}

func (st Store) write(rec *Record) error {
	line, err := json.Marshal(rec)
	if err == nil {
		err = appendLine(st.Path(rec.ID, recordFile), append(line, '\n'))
	}
	if err != nil {
		return fmt.Errorf("cannot store session %s: %w", rec.ID, err)
	}
	st.logSave(rec.ID)
	return nil
}

// appendLine adds a line to a file. It replaces the file instead if that is large, or ends in a
// line that was cut short.
func appendLine(path string, line []byte) error {
	if file, err := os.OpenFile(path, os.O_RDWR, 0); err == nil {
		last := make([]byte, 1)
		if at, err := file.Seek(-1, io.SeekEnd); err == nil && at < maxRecords {
			if _, err := file.Read(last); err == nil && last[0] == '\n' {
				_, err := file.Write(line)
				return errors.Join(err, file.Close())
			}
		}
		file.Close()
	}
	if err := os.WriteFile(path+".new", line, 0o600); err != nil {
		return err
	}
	return robustio.Rename(path+".new", path) // which on Windows waits for a reader
}

// Unfinished reports whether a turn has begun since the record's last one ended.
func (st Store) Unfinished(rec *Record) bool {
	if rec.IsFormat1() { // Only turns wrote to its transcript.
		return st.TranscriptSize(rec.ID) > rec.Transcribed
	}
	return rec.Turns > rec.Last.Turn
}

// TranscriptSize returns 0 if there is no transcript.
func (st Store) TranscriptSize(id string) int64 {
	info, err := os.Stat(st.Transcript(id))
	if err != nil {
		return 0
	}
	return info.Size()
}

// BeginTurn counts a turn and saves the record.
func (st Store) BeginTurn(rec *Record) error {
	rec.Turns++
	return st.Save(rec)
}

// RemoveRecord begins a session's removal: without its record, nobody can run a turn in it.
func (st Store) RemoveRecord(id string) error {
	return os.RemoveAll(st.Path(id, recordFile))
}

// Remove deletes all that is stored of a session.
func (st Store) Remove(id string) error {
	defer st.logSave(id)
	return os.RemoveAll(st.Path(id))
}
