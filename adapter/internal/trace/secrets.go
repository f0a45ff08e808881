package trace

import (
	"log/slog"
	"slices"
	"strings"
	"sync"
)

// Secrets are the values that traces and logs mask wherever they appear, besides what looks
// like a secret. The zero value has none. It is safe for concurrent use.
type Secrets struct {
	mu     sync.Mutex
	values []string
	masker *masker // made when first needed, since most runs record nothing
}

// Add adds to the values.
func (s *Secrets) Add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.values, values)))); len(all) > len(s.values) {
		s.values, s.masker = all, nil
	}
}

func (s *Secrets) current() *masker {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.masker == nil {
		s.masker = newMasker(s.values)
	}
	return s.masker
}

// MaskAttr is for the ReplaceAttr of [slog.HandlerOptions].
func (s *Secrets) MaskAttr(_ []string, attr slog.Attr) slog.Attr {
	if kind := attr.Value.Kind(); kind != slog.KindString && kind != slog.KindAny {
		return attr
	}
	masker := s.current()
	lines := strings.Split(masker.text(attr.Value.String()), "\n")
	for i, line := range lines {
		if masked, err := masker.json([]byte(line)); err == nil {
			lines[i] = string(masked)
		}
	}
	return slog.String(attr.Key, strings.Join(lines, "\n"))
}
