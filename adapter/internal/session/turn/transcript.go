package turn

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"acpbridge/adapter/internal/phrase"
)

// flushDelay bounds how much of an answer a killed bridge takes with it.
const flushDelay = 100 * time.Millisecond

// A Span is a stretch of the transcript, in bytes.
type Span struct {
	Offset int64
	Length int64
}

// A transcript appends to a session's Markdown file. Its turn's lock guards it.
type transcript struct {
	file    *os.File
	out     *bufio.Writer // keeps the first error, for close to report
	size    int64
	heading string // to write before anything else, if anything comes
}

func openTranscript(path string) (*transcript, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot write the transcript: %w", err)
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	t := &transcript{file: file, out: bufio.NewWriterSize(file, 16<<10), size: size}
	if size == 0 {
		t.write("<!-- acp-bridge transcript, format 1 -->")
	}
	return t, nil
}

func (t *transcript) write(text string) {
	if t.heading != "" {
		text, t.heading = "\n\n"+t.heading+text, ""
	}
	_, _ = t.out.WriteString(text)
	t.size += int64(len(text))
}

// paragraph writes text after a blank line.
func (t *transcript) paragraph(text string) {
	t.write("\n\n")
	t.write(text)
}

// quote writes a paragraph of the bridge's own.
func (t *transcript) quote(text string) { t.paragraph("> " + strings.ReplaceAll(text, "\n", "\n> ")) }

func (t *transcript) flush() error { return t.out.Flush() }

func (t *transcript) close() error { return errors.Join(t.flush(), t.file.Close()) }

// readSpan returns the whole characters that lie within s, and the length of the file.
func readSpan(path string, s Span) (text string, size int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return "", 0, fmt.Errorf("cannot read the transcript: %w", err)
	}
	defer file.Close()
	if size, err = file.Seek(0, io.SeekEnd); err != nil {
		return "", 0, err
	}
	if s.Offset < 0 || s.Offset > size {
		return "", size, fmt.Errorf("offset %d is outside the transcript, which has %d bytes; start from 0", s.Offset, size)
	}
	// One byte more shows whether the span ends inside a character.
	data := make([]byte, max(0, min(s.Length, size-s.Offset-1)+1))
	if _, err := file.ReadAt(data, s.Offset); err != nil {
		return "", size, err
	}
	return phrase.Prefix(string(data), int(s.Length)), size, nil
}

// ReadTranscript returns at most limit bytes of a transcript from offset, cut at a character
// boundary, and the offset of the rest: 0 if there is none.
func ReadTranscript(path string, offset int64, limit int) (text string, next int64, err error) {
	text, size, err := readSpan(path, Span{offset, int64(max(limit, utf8.UTFMax))})
	if next = offset + int64(len(text)); err != nil || next >= size {
		next = 0
	}
	return text, next, err
}
