package buffers

import (
	"acpbridge/adapter/internal/text"
)

// A Location is a range of a document.
type Location struct {
	Document ID
	text.Range
}

// SharesLine reports whether two locations have a line in common.
func (l Location) SharesLine(other Location) bool {
	first, last := l.Lines()
	otherFirst, otherLast := other.Lines()
	return l.Document == other.Document && first <= otherLast && otherFirst <= last
}

func (l *Location) move(changed ID, shift text.Shift) {
	if l.Document == changed {
		l.Range = shift.Move(l.Range)
	}
}

// A Mark is a location that moves with its text, until it is dropped.
type Mark struct{ at Location }

// Mark returns a mark at a location. If that is in a snapshot, the mark is where its text has gone since.
func (s *Store) Mark(at Location, in *Snapshot) *Mark {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b := s.buffers[at.Document]; b != nil && in != nil {
		for _, shift := range shifts(in.Content.Text, b.doc.Text(), s.client.Encoding) {
			at.move(b.ID, shift)
		}
	}
	m := &Mark{at}
	s.marks[m] = true
	return m
}

// Locate returns where a mark is now.
func (s *Store) Locate(m *Mark) Location {
	s.mu.Lock()
	defer s.mu.Unlock()
	return m.at
}

// Drop lets a mark stay where it is.
func (s *Store) Drop(m *Mark) { s.locked(func() { delete(s.marks, m) }) }

// Cursor returns where the user last was, as far as the editor has told.
func (s *Store) Cursor() Location {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cursor
}

// MoveCursor notes where the user is.
func (s *Store) MoveCursor(to Location) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cursor = to
	s.publish()
}
