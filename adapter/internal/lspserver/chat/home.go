package chat

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"github.com/rogpeppe/go-internal/robustio"

	"acpbridge/adapter/internal/lspserver/document"
	"acpbridge/adapter/internal/lspserver/project"
)

// A home is a document's directory. The document's file belongs to the editor while that has it open,
// so the server keeps its own copy beside it.
type home struct {
	path      string // of the document
	lock      *flock.Flock
	guestPath string // where this server keeps its copy while another has the lock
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

	isGuest bool
}

func digest(s string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(s))) }

func homeOf(path string) *home {
	dir := filepath.Dir(path)
	return &home{path: path, lock: flock.New(filepath.Join(dir, "lock")), guestPath: filepath.Join(dir, guestPrefix+rand.Text()+".json")}
}

const (
	keptName    = "state.json"
	guestPrefix = "guest-"
)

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

// claim reports whether the home is this server's, and makes it so if it is free. The editor can open a document
// that is another's: after a reload the last server may not have left yet, and a user can open any file.
func (h *home) claim() bool {
	locked, _ := h.lock.TryLock()
	return locked
}

func (h *home) release() { _ = h.lock.Close() } // The lock also ends with the process.

func (h *home) keptPath() string { return filepath.Join(filepath.Dir(h.path), keptName) }

// file returns the document as the disk has it, or "".
func (h *home) file() string {
	data, _ := os.ReadFile(h.path)
	return string(data)
}

// load returns what was stored, if anything was. The event logs have all but the user's own words.
func (h *home) load() kept { return load(h.keptPath()) }

func load(path string) (k kept) {
	data, _ := os.ReadFile(path)
	if json.Unmarshal(data, &k) != nil {
		return kept{}
	}
	return k
}

// collect takes in what guests have written and not sent, if the home is this server's.
func (h *home) collect(k *kept) {
	if !h.claim() {
		return
	}
	dir := filepath.Dir(h.path)
	entries, _ := os.ReadDir(dir) // What cannot be read now stays for the next server.
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), guestPrefix) {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		guest := load(path)
		for _, words := range append(guest.Unsent, document.Split(guest.Text).Prompt()) {
			if !strings.Contains(document.Split(k.Text).Draft, words) && !slices.Contains(k.Unsent, words) {
				k.Unsent = append(k.Unsent, words)
			}
		}
		if h.store(*k) == nil {
			_ = os.Remove(path) // If it stays, it adds nothing the next time.
		}
	}
}

func (h *home) store(k kept) error {
	data, err := json.Marshal(k)
	switch {
	case err != nil:
		return err
	case k.isGuest:
		return replaceFile(h.guestPath, data)
	}
	if err = replaceFile(h.keptPath(), data); err == nil {
		_ = os.Remove(h.guestPath) // There seldom is one.
	}
	return err
}

func replaceFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return robustio.Rename(path+".new", path) // which on Windows waits for a reader
}
