package chat

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"acpbridge/adapter/internal/lspserver/document"
	"acpbridge/adapter/internal/lspserver/project"
)

// A home is a document's directory. The document's file belongs to the editor while that has it open,
// so the server keeps its own copy beside it.
type home struct {
	path string // of the document
	lock *flock.Flock
}

// kept is that copy, with all else that the next server needs to go on.
type kept struct {
	Place    project.Place `json:"place"`
	Sessions []string      `json:"sessions,omitempty"`
	Agent    string        `json:"agent,omitempty"`
	Followed string        `json:"followed,omitempty"`
	Unsent   []string      `json:"unsent,omitempty"`
	Drawn    string        `json:"drawn"`
	Text     string        `json:"text"`
	File     string        `json:"file"` // the digest that the document's file had
}

func digest(s string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(s))) }

func homeOf(path string) *home {
	return &home{path: path, lock: flock.New(filepath.Join(filepath.Dir(path), "lock"))}
}

func homeDir(parent string, at project.Place, n int) string {
	return filepath.Join(parent, fmt.Sprintf("%s-%d", digest(at.Dir+"\x00"+at.File), n))
}

// claimHome returns the first of a place's homes that no other editor is using.
func claimHome(parent string, at project.Place) (*home, error) {
	for n := 1; ; n++ {
		dir := homeDir(parent, at, n)
		h := homeOf(filepath.Join(dir, at.Name()+document.Suffix))
		var free bool
		err := os.MkdirAll(dir, 0o700)
		if err == nil {
			free, err = h.lock.TryLock()
		}
		if err != nil {
			return nil, fmt.Errorf("cannot keep the conversation: %w", err)
		}
		if free {
			return h, nil
		}
	}
}

// joinHome returns the home of a document that the editor has chosen.
func joinHome(path string) *home {
	h := homeOf(path)
	_, _ = h.lock.TryLock() // After a reload the last server may not have left yet.
	return h
}

func (h *home) release() { _ = h.lock.Close() } // The lock also ends with the process.

func (h *home) keptPath() string { return filepath.Join(filepath.Dir(h.path), "state.json") }

// file returns the document as the disk has it, or "".
func (h *home) file() string {
	data, _ := os.ReadFile(h.path)
	return string(data)
}

// load returns what was stored, if anything was. The event logs have all but the user's own words.
func (h *home) load() (k kept) {
	data, _ := os.ReadFile(h.keptPath())
	if json.Unmarshal(data, &k) != nil {
		return kept{}
	}
	return k
}

func (h *home) store(k kept) error {
	data, err := json.Marshal(k)
	if err != nil {
		return err
	}
	return replaceFile(h.keptPath(), data)
}

func replaceFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
