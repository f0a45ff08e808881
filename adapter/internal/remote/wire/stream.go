package wire

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/hashicorp/yamux"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/remote/tree"
	"acpbridge/sandbox"
)

const (
	maxFrame     = 32 << 20 // room for a file or a terminal's output of 16 MiB
	maxErrorText = 8 << 10
)

// The tags of the frames that answer a call. The frame that makes one has its [Op].
const (
	TagReply  = 'R'
	TagStdout = '1'
	TagStderr = '2'
	tagError  = 'E'
)

// A Stream is one call: a frame with the request, one with the reply or an error, and for some
// calls raw bytes after either. A frame is a tag, a length and that many bytes.
type Stream struct {
	raw     *yamux.Stream
	release func() bool
}

func (s *Stream) Read(p []byte) (int, error) { return s.raw.Read(p) }

func (s *Stream) Write(p []byte) (int, error) { return s.raw.Write(p) }

// CloseWrite gives the other end an io.EOF.
func (s *Stream) CloseWrite() error { return s.raw.Close() }

// ErrInterrupted is what a stream gives after [Stream.Interrupt].
var ErrInterrupted error = yamux.ErrTimeout

// Interrupt makes all reads and writes fail that would have to wait.
func (s *Stream) Interrupt() { _ = s.raw.SetDeadline(time.Now()) }

// Close ends the call.
func (s *Stream) Close() {
	s.release()
	s.raw.Close()
}

// WriteFrame may not be called concurrently.
func (s *Stream) WriteFrame(tag byte, data []byte) error {
	if len(data) > maxFrame {
		return fmt.Errorf("a message of over %d MiB cannot be sent", maxFrame>>20)
	}
	frame := binary.BigEndian.AppendUint32([]byte{tag}, uint32(len(data)))
	_, err := s.Write(append(frame, data...))
	return err
}

// ReadFrame takes memory only as the bytes arrive.
func ReadFrame(r io.Reader) (tag byte, data []byte, err error) {
	var head [5]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint32(head[1:])
	if size > maxFrame {
		return 0, nil, fmt.Errorf("%w a message of over %d MiB", tree.ErrRefused, maxFrame>>20)
	}
	var body bytes.Buffer
	_, err = io.CopyN(&body, r, int64(size))
	return head[0], body.Bytes(), err
}

func (s *Stream) writeMessage(tag byte, message any) error {
	data, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return s.WriteFrame(tag, data)
}

// Reply answers the call with a value, or with err if that is not nil.
func (s *Stream) Reply(value any, err error) error {
	if err == nil {
		return s.writeMessage(TagReply, value)
	}
	failure := Error{Text: err.Error()}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		failure.Cause = pathErr.Err.Error()
	}
	for name, kind := range errorKinds() {
		if errors.Is(err, kind) {
			failure.Kind = name
		}
	}
	return s.writeMessage(tagError, failure)
}

// ReadReply reads the answer to a call into value. The other end's failure is an [*Error].
func ReadReply(r io.Reader, value any) error {
	tag, data, err := ReadFrame(r)
	if err != nil {
		return err
	}
	return decodeReply(tag, data, value)
}

func decodeReply(tag byte, data []byte, value any) error {
	var failure Error
	switch {
	case tag == TagReply && json.Unmarshal(data, value) == nil:
		return nil
	case tag == tagError && json.Unmarshal(data, &failure) == nil:
		failure.Text, failure.Cause = phrase.Clip(failure.Text, maxErrorText), phrase.Title(failure.Cause)
		return &failure
	}
	return fmt.Errorf("%w an answer that cannot be read", tree.ErrRefused)
}

// ErrGone means that the far end no longer has the mirror that a turn ran in.
var ErrGone = errors.New("its mirror is gone")

// errorKinds are the errors that keep their identity on the way.
func errorKinds() map[string]error {
	return map[string]error{
		"gone": ErrGone, "stale": tree.ErrStale, "missing": fs.ErrNotExist, "not installed": config.ErrNotInstalled,
		"outside": sandbox.ErrOutside, "too large": sandbox.ErrTooLarge, "not regular": sandbox.ErrNotRegular, "no terminal": sandbox.ErrNoTerminal,
	}
}

// An Error is a call's failure at the far end.
type Error struct {
	Text  string
	Cause string // the text without its path, if it is about a file
	Kind  string
}

func (e *Error) Error() string { return e.Text }

func (e *Error) Unwrap() error { return errorKinds()[e.Kind] }

// Body returns a writer whose bytes go in frames, so that a reply can follow or cut them short.
func (s *Stream) Body() io.Writer { return bodyWriter{s} }

type bodyWriter struct{ stream *Stream }

func (w bodyWriter) Write(p []byte) (int, error) { return len(p), w.stream.WriteFrame(TagStdout, p) }

// A Body reads the frames that come before a reply. It gives io.EOF once it has the reply, and
// the other end's error if it gets that.
type Body struct {
	From   io.Reader
	Reply  any       // gets the reply
	Stderr io.Writer // gets the frames of standard error; may be nil

	rest []byte
	err  error
}

func (b *Body) Read(p []byte) (int, error) {
	for len(b.rest) == 0 && b.err == nil {
		b.next()
	}
	if len(b.rest) == 0 {
		return 0, b.err
	}
	n := copy(p, b.rest)
	b.rest = b.rest[n:]
	return n, nil
}

func (b *Body) next() {
	tag, data, err := ReadFrame(b.From)
	switch {
	case errors.Is(err, io.EOF):
		b.err = io.ErrUnexpectedEOF
	case err != nil:
		b.err = err
	case tag == TagStdout:
		b.rest = data
	case tag == TagStderr && b.Stderr != nil:
		_, _ = b.Stderr.Write(data)
	default:
		b.err = cmp.Or(decodeReply(tag, data, b.Reply), io.EOF)
	}
}
