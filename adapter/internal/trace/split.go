package trace

import (
	"bytes"
	"strconv"
	"strings"
	"sync"
)

// maxMessage is the largest message that is recorded. Of a larger one only the
// size is, since a part of it could not be masked.
const maxMessage = 8 << 20

// A splitter cuts one direction of a stream into messages.
type splitter struct {
	headers bool
	emit    func(message []byte, size int)

	mu     sync.Mutex
	buf    []byte
	size   int // of the current line or body, which buf holds if it is small enough
	length int // from the last Content-Length header
	body   int // bytes of a body still to come
}

func (s *splitter) add(p []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(p) > 0 {
		if s.body > 0 {
			n := min(s.body, len(p))
			s.keep(p[:n])
			if p, s.body = p[n:], s.body-n; s.body == 0 {
				s.flush()
			}
			continue
		}
		line, rest, whole := bytes.Cut(p, []byte("\n"))
		s.keep(line)
		if p = rest; whole {
			s.endLine()
		}
	}
}

// end records what a stream that has ended left unfinished.
func (s *splitter) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flush()
}

func (s *splitter) keep(p []byte) {
	if s.size += len(p); s.size <= maxMessage {
		s.buf = append(s.buf, p...)
	}
}

func (s *splitter) endLine() {
	if !s.headers {
		s.flush()
		return
	}
	name, value, _ := strings.Cut(strings.ToLower(strings.TrimSpace(string(s.buf))), ":")
	switch name {
	case "":
		s.body, s.length = s.length, 0
	case "content-length":
		s.length, _ = strconv.Atoi(strings.TrimSpace(value))
	case "content-type":
	default:
		s.flush()
	}
	s.buf, s.size = nil, 0
}

func (s *splitter) flush() {
	if s.size > maxMessage || len(bytes.TrimSpace(s.buf)) > 0 {
		s.emit(s.buf, s.size)
	}
	s.buf, s.size = nil, 0
}
