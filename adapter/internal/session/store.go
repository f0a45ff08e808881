package session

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
)

const (
	format   = 1 // of records and transcripts
	idLength = 6
	idDigits = "abcdefghijklmnopqrstuvwxyz0123456789"

	recordFile     = "session.jsonl"
	transcriptFile = "transcript.md"

	// maxRecords is the size past which a record file is cut down to its last line.
	maxRecords = 64 << 10
)

// A record is what is stored of a session, beside its transcript and its changes.
type record struct {
	Format  int       `json:"format"`
	ID      string    `json:"id"`
	Agent   string    `json:"agent"`
	Dir     string    `json:"dir"`
	File    string    `json:"file,omitempty"`
	Title   string    `json:"title"`
	Updated time.Time `json:"updated"`

	Direct         bool `json:"direct,omitempty"`
	ReadOnlyShares bool `json:"read_only_shares,omitempty"`

	Conversation string   `json:"conversation,omitempty"` // the agent's own id for the session
	Deletable    bool     `json:"deletable,omitempty"`    // the agent can delete the conversation
	Counted      Usage    `json:"counted,omitzero"`       // the conversation's totals, where the agent reports only those
	Settings     settings `json:"settings,omitzero"`
	Questions    int      `json:"questions,omitempty"` // asked so far; numbers the next one

	// Transcribed is the transcript's length when Last ended. A longer transcript means that
	// a turn is running, or that its bridge died.
	Transcribed int64  `json:"transcribed"`
	Last        Result `json:"last"`   // without its answer
	Answer      span   `json:"answer"` // where the transcript has that
	Held        int    `json:"held,omitempty"`
}

// A store is the directory that holds one directory for each session.
type store struct{ dir string }

func (st store) path(id string, file ...string) string {
	return filepath.Join(st.dir, id, filepath.Join(file...))
}

// create makes the directory of a new session and returns its id.
func (st store) create() (string, error) {
	err := os.MkdirAll(st.dir, 0o700)
	for err == nil || errors.Is(err, fs.ErrExist) {
		id := strings.ToLower(rand.Text()[:idLength])
		if err = os.Mkdir(st.path(id), 0o700); err == nil {
			return id, nil
		}
	}
	return "", fmt.Errorf("cannot store a new session: %w", err)
}

// find returns an error unless id names a stored session. Every id from outside passes here
// before it becomes part of a path.
func (st store) find(id string) error {
	if validID(id) {
		if _, err := os.Stat(st.path(id)); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%w %q: list the sessions to find its id", ErrUnknownSession, oneLine(id))
}

func validID(id string) bool { return len(id) == idLength && strings.Trim(id, idDigits) == "" }

func (st store) ids() ([]string, error) {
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

// load returns the last whole line of the session's record file.
func (st store) load(id string) (*record, error) {
	path := st.path(id, recordFile)
	line, err := lastLine(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read session %s: %w", id, err)
	}
	var rec record
	err = json.Unmarshal(line, &rec)
	switch {
	case rec.Format > format:
		return nil, fmt.Errorf("session %s has format %d, from a newer acp-bridge; upgrade to open it", id, rec.Format)
	case err != nil:
		return nil, fmt.Errorf("session %s is damaged, and can only be deleted: %s: %w", id, path, err)
	case rec.Format != format || rec.ID != id:
		return nil, fmt.Errorf("session %s is damaged, and can only be deleted: %s is not its record", id, path)
	}
	return &rec, nil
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

// save appends the record as a line, which is cheaper than replacing the file and leaves the
// previous line in force if it is cut short. The caller holds the session's claim.
func (st store) save(rec *record) error {
	rec.Updated = time.Now().UTC()
	line, err := json.Marshal(rec)
	if err == nil {
		err = appendLine(st.path(rec.ID, recordFile), append(line, '\n'))
	}
	if err != nil {
		return fmt.Errorf("cannot store session %s: %w", rec.ID, err)
	}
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
	return os.Rename(path+".new", path)
}

// unfinished reports whether a turn has begun since the record's last one ended, and the
// transcript's length.
func (st store) unfinished(rec *record) (size int64, ok bool) {
	info, err := os.Stat(st.path(rec.ID, transcriptFile))
	if err != nil {
		return 0, false
	}
	return info.Size(), info.Size() > rec.Transcribed
}
