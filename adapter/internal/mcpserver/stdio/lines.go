package stdio

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
)

const (
	// MaxMessage bounds a line from the host, in bytes.
	MaxMessage = 64 << 20
	// edge is how much of each end of an oversized message is searched for its id.
	edge = 256
)

// A line is one message from the host.
type line struct {
	data      []byte
	oversized bool // data holds only the two ends
}

// readLine reads up to the next newline, keeping at most limit bytes.
// A last line needs no newline.
func readLine(r *bufio.Reader, limit int) (line, error) {
	var l line
	for {
		part, err := r.ReadSlice('\n')
		l.data = append(l.data, bytes.TrimSuffix(part, []byte("\n"))...)
		if l.oversized = l.oversized || len(l.data) > limit; l.oversized && len(l.data) > 2*edge {
			l.data = append(l.data[:edge:edge], l.data[len(l.data)-edge:]...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case errors.Is(err, io.EOF) && len(l.data) > 0:
			return l, nil
		default:
			return l, err
		}
	}
}

// findID finds the id of a request that cannot be parsed, so that its error
// reaches the call that waits for it. Clients write the id before or after the
// params, with only short strings between it and the brace.
func findID(data []byte) json.RawMessage {
	const (
		id     = `"id"\s*:\s*(0|-?[1-9]\d*|"[\w .:/-]*")\s*`
		member = `"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*`
	)
	if m := regexp.MustCompile(`^\s*\{\s*(?:` + member + `,\s*)*` + id + `,`).FindSubmatch(data[:min(len(data), edge)]); m != nil {
		return m[1]
	}
	if m := regexp.MustCompile(`,\s*` + id + `(?:,\s*` + member + `)*\}\s*$`).FindSubmatch(data[max(0, len(data)-edge):]); m != nil {
		return m[1]
	}
	return nil
}
