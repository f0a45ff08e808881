package lspserver

import (
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"go.lsp.dev/uri"

	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/text"
)

// A spot is a range of a document that moves with its text.
type spot struct {
	document documentID
	text.Range
}

// Why the text of a buffer cannot be trusted with edits. Each ends in its cure.
const (
	doubtMissed  = "the editor's text is out of step; save the file"
	doubtBytes   = "the buffer has bytes that are not UTF-8; close it"
	doubtUnnamed = "the buffer has no name; save it under one"
	doubtCR      = "the buffer has a bare carriage return; close it"
	doubtTwice   = "the file is unsaved in two buffers; close one"
	doubtClosed  = "the buffer was closed"
)

// A buffer is a document that is open in the editor.
type buffer struct {
	id       documentID
	uri      uri.URI // as the editor spells it
	path     string  // the real one, which all spellings share; made up if untitled
	untitled bool
	language string

	doc      *text.Document
	version  int32
	revision int       // counts changes, since versions may repeat
	typedAt  time.Time // the last change that was not our own edit
	doubt    string
	closed   bool

	// LSP has no dirty flag, so the text is compared with its baseline:
	// the file as it was when the buffer was opened or saved, or when the two last agreed.
	baseline, disk file

	editing bool      // an edit is under way
	sent    *sentEdit // the edit that has been sent and not yet seen

	menu      menuGuess   // if the profile has menusBreak
	history   []pastText  // if the profile has menusTakeBack; oldest first
	takenBack []*sentEdit // the edits that a completion removed, and that the user is offered
	offered   string      // the text that the last such offer leads to
	warned    bool        // a diagnostic tells of them, until the file is saved

	findings  []finding
	published []diagnostic
}

// snapshot returns the buffer as turns see it.
func (b *buffer) snapshot() editor.Buffer {
	current := b.doc.Text()
	doubt := b.doubt
	if doubt == "" && strings.Count(current, "\r") != strings.Count(current, "\r\n") {
		doubt = doubtCR // some editors take it for a line break, and some do not
	}
	return editor.Buffer{Path: b.path, Text: current, Dirty: !b.baseline.holds(current), UnsafeReason: doubt}
}

// replace applies one change, and returns how it moved the rest of the text.
// A change without a range is the whole new text.
func (b *buffer) replace(r *text.Range, s string, encoding text.Encoding) []text.Shift {
	if r != nil {
		shift, ok := b.doc.Replace(*r, s)
		if !ok && b.doubt == "" {
			b.doubt = doubtMissed
		}
		return []text.Shift{shift}
	}
	moves := shifts(b.doc.Text(), s, encoding)
	b.doc = text.NewDocument(s, encoding)
	if b.doubt != doubtUnnamed {
		b.doubt = ""
	}
	return moves
}

// shifts returns the moves that take a range of before to its place in after.
func shifts(before, after string, encoding text.Encoding) []text.Shift {
	if before == after {
		return nil
	}
	var moves []text.Shift
	for _, e := range slices.Backward(text.Edits(before, after, encoding)) {
		moves = append(moves, e.Shift(encoding))
	}
	return moves
}

// maxFile is the size of the largest file that is compared with its buffer.
const maxFile = maxMessage

// A file is what the disk held at some time.
type file struct {
	info fs.FileInfo // nil if there was no file to read
	text string
}

func readFile(path string) file {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return file{}
	}
	f, err := os.Open(path)
	if err != nil {
		return file{}
	}
	defer f.Close()
	var content strings.Builder
	content.Grow(int(min(info.Size(), maxFile)))
	if _, err := io.Copy(&content, io.LimitReader(f, maxFile)); err != nil {
		return file{}
	}
	return file{info, content.String()}
}

// reread returns the file as it is now. It reads only if the file looks changed.
func (f file) reread(path string) file {
	if info, err := os.Stat(path); err == nil && f.info != nil && info.Size() == f.info.Size() && info.ModTime().Equal(f.info.ModTime()) {
		return f
	}
	return readFile(path)
}

func (f file) holds(s string) bool { return f.info != nil && text.Same(f.text, s) }
