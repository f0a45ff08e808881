package client

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"go.lsp.dev/jsonrpc2"
)

// MaxMessage is the size of the largest message that is read.
const MaxMessage = 64 << 20

// ErrTooLarge is why a larger one is skipped.
var ErrTooLarge = jsonrpc2.Errorf(jsonrpc2.InvalidRequest, "a message over %d MiB was skipped; close the largest file", MaxMessage>>20)

// A stream frames LSP messages. Unlike the library's own, it outlives a message that it cannot read.
type stream struct {
	jsonrpc2.Stream // writes
	in              *bufio.Reader
	// skipped is told of each message that could not be read, and whether that may have changed a buffer.
	skipped func(err error, mayBeChange bool)
}

func newStream(in io.Reader, out *outbox, skipped func(error, bool)) *stream {
	writeOnly := struct {
		io.Reader
		io.WriteCloser
	}{nil, out}
	return &stream{jsonrpc2.NewHeaderStream(writeOnly), bufio.NewReader(in), skipped}
}

func (s *stream) Read(ctx context.Context) (jsonrpc2.Message, int64, error) {
	for ctx.Err() == nil {
		length, err := s.readHeader()
		if err != nil {
			return nil, 0, err
		}
		if length > MaxMessage {
			s.refuse(ctx, ErrTooLarge, true)
			if _, err := io.CopyN(io.Discard, s.in, length); err != nil {
				return nil, 0, err
			}
			continue
		}
		body := make([]byte, length)
		if _, err := io.ReadFull(s.in, body); err != nil {
			return nil, 0, err
		}
		msg, err := jsonrpc2.DecodeMessage(body)
		if err == nil {
			return msg, length, nil
		}
		s.refuse(ctx, fmt.Errorf("%w: a malformed message was skipped: %w", jsonrpc2.ErrParse, err), bytes.Contains(body, []byte("didChange")))
	}
	return nil, 0, ctx.Err()
}

// readHeader returns the length of the next body. It passes over whatever precedes a header.
func (s *stream) readHeader() (int64, error) {
	length := int64(-1)
	for {
		line, err := s.in.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return 0, err
		}
		line = bytes.ToLower(bytes.TrimSpace(line))
		if len(line) == 0 && length >= 0 {
			return length, nil
		}
		if _, value, ok := bytes.Cut(line, []byte("content-length:")); ok {
			if length, err = strconv.ParseInt(string(bytes.TrimSpace(value)), 10, 64); err != nil || length < 0 {
				length = -1
				s.skipped(fmt.Errorf("a message with the length %q was skipped", value), true)
			}
		}
	}
}

func (s *stream) refuse(ctx context.Context, err error, mayBeChange bool) {
	s.skipped(err, mayBeChange)
	// A write that fails has broken the outbox, which ends the server.
	_, _ = s.Write(ctx, jsonrpc2.NewResponse(jsonrpc2.ID{}, nil, err))
}
