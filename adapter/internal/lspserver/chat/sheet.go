package chat

import (
	"slices"
	"strings"

	"acpbridge/adapter/internal/lspserver/document"
	"acpbridge/adapter/internal/text"
)

// maxPast is how far back an undo, or a completion in Helix, is told from the user's own edit.
const maxPast = 64

// A sheet tells the user's part of a document from the server's, so that only the server's is ever
// replaced. It does no I/O.
type sheet struct {
	drawn string // the history as the server last drew it; the user's edits are what differs from it
	past  []version
	text  string // the document, as it was last seen
	file  string // the digest that its file had then

	stale     string   // the outdated text that the buffer was opened with, until it has got the newer one
	recalled  string   // that newer one
	removals  []*sent  // prompts that still stand in the draft
	additions []string // paragraphs for the draft
	restores  bool     // what the user has deleted of the history is to come back
}

// A sent is a prompt that has been sent. It leads to those after it.
type sent struct {
	text string
	next *sent
}

// A version is a history that the document has had, and what the server had drawn of it.
type version struct{ digest, drawn string }

// inFile returns the document that no buffer has: the file, if that has been saved since, else the last text.
func (s *sheet) inFile(file string) string {
	if sum := digest(file); file != "" && sum != s.file {
		if draft := s.prompt(s.text); draft != "" && !strings.Contains(document.Split(file).Draft, draft) {
			s.additions = append(s.additions, draft) // Whoever saved the file may never have seen it.
		}
		s.text, s.file = file, sum
	}
	s.stale, s.recalled = "", ""
	return s.text
}

// opened takes the text of a new buffer. An editor that has no unsaved text of its own has read the
// file, which lacks what was typed and not saved.
func (s *sheet) opened(buffer, file string) {
	if last := s.inFile(file); document.Split(buffer) == document.Split(file) && document.Split(buffer) != document.Split(last) {
		s.stale, s.recalled = buffer, last
	}
}

// inBuffer returns the document that a buffer stands for.
func (s *sheet) inBuffer(buffer, file string) string {
	s.text, s.file = s.withRecalled(buffer).Into(buffer), digest(file)
	return s.text
}

func (s *sheet) withRecalled(buffer string) document.Parts {
	now := document.Split(buffer)
	if s.recalled != "" {
		was, last := document.Split(s.stale), document.Split(s.recalled)
		now.History = text.Overlay(was.History, now.History, last.History)
		if now.Draft == was.Draft {
			now.Draft = last.Draft
		} else if last.Prompt() != "" {
			now = now.With(last.Prompt())
		}
	}
	return now
}

// prompt returns what is yet to be sent of a text's draft.
func (s *sheet) prompt(current string) string {
	parts := document.Split(current)
	for _, prompt := range s.removals {
		parts = parts.Without(prompt.text)
	}
	return parts.Prompt()
}

// notice forgets the sent prompts that a buffer's draft no longer has, so that the same words can be written again.
func (s *sheet) notice(buffer string) {
	parts := document.Split(buffer)
	s.removals = slices.DeleteFunc(s.removals, func(prompt *sent) bool {
		was := parts
		parts = parts.Without(prompt.text)
		return parts == was
	})
}

// waits reports whether the draft is to change, which the user has asked for.
func (s *sheet) waits() bool { return len(s.removals)+len(s.additions) > 0 || s.recalled != "" }

// A revision is the next text of a document.
type revision struct {
	text, drawn string
	before      version
	removals    []*sent
	additions   int
	restores    bool
}

// revise returns what the current text becomes with a new drawing of the history.
func (s *sheet) revise(current, drawn string) revision {
	parts := s.withRecalled(current)
	was, base := parts.History, s.drawnOf(parts.History)
	if s.restores {
		parts.History = text.Union(base, was)
	}
	parts.History = text.Overlay(base, parts.History, drawn)
	for _, prompt := range s.removals {
		parts = parts.Without(prompt.text)
	}
	for _, paragraph := range s.additions {
		parts = parts.With(paragraph)
	}
	if parts.History != was {
		s.remember(version{digest(parts.History), drawn}) // Now, since it may land without being confirmed.
	}
	return revision{parts.Into(current), drawn, version{digest(was), base}, slices.Clone(s.removals), len(s.additions), s.restores}
}

func (s *sheet) remember(v version) {
	if !slices.Contains(s.past, v) {
		s.past = append(slices.Delete(s.past, 0, max(0, len(s.past)-maxPast)), v)
	}
}

// drawnNow returns what the server has drawn of the last text, which may have an edit that is not yet confirmed.
func (s *sheet) drawnNow() string { return s.drawnOf(document.Split(s.text).History) }

func (s *sheet) drawnOf(history string) string {
	sum := digest(history)
	for _, v := range slices.Backward(s.past) {
		if v.digest == sum {
			return v.drawn
		}
	}
	return s.drawn
}

// commit records that the document has got a revision.
func (s *sheet) commit(r revision) {
	s.drawn, s.stale, s.recalled = r.drawn, "", ""
	s.removals = slices.DeleteFunc(s.removals, func(prompt *sent) bool { return slices.Contains(r.removals, prompt) })
	s.additions, s.restores = s.additions[r.additions:], s.restores && !r.restores
}
