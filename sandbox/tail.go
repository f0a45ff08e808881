package sandbox

import (
	"strings"
	"sync"
	"unicode/utf8"
)

// A tail keeps the end of a stream, in at most twice its limit of memory.
type tail struct {
	limit int

	mu   sync.Mutex
	data []byte
	cut  bool
}

func (t *tail) add(p []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	if len(t.data) > 2*t.limit {
		t.data = append(t.data[:0], t.data[len(t.data)-t.limit:]...)
		t.cut = true
	}
}

// text returns at most limit bytes of valid UTF-8, and whether earlier text was
// dropped. Unless the stream has ended, it leaves a half-written character for
// the next call.
func (t *tail) text(ended bool) (text string, cut bool) {
	t.mu.Lock()
	text, cut = string(t.data), t.cut
	t.mu.Unlock()

	if cut {
		text = fromBoundary(text)
	}
	for i := len(text) - 1; !ended && i >= max(0, len(text)-utf8.UTFMax); i-- {
		if !utf8.FullRuneInString(text[i:]) {
			text = text[:i]
			break
		}
	}
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) > t.limit {
		return fromBoundary(text[len(text)-t.limit:]), true
	}
	return text, cut
}

// fromBoundary drops what is left of a character that was cut from the front.
func fromBoundary(s string) string {
	for i := 1; i < utf8.UTFMax && s != "" && !utf8.RuneStart(s[0]); i++ {
		s = s[1:]
	}
	return s
}
