package acp

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// maxFalseStarts bounds the work on a line that is full of braces.
const maxFalseStarts = 32

// separate finds the messages in a line that holds other output too, because
// the agent or one of its children printed something without ending the line.
// It returns no messages for a line that is one JSON value, such as a log entry
// that quotes a message.
func separate(line []byte) (messages []jsontext.Value, stray [][]byte) {
	taken := 0
	for at, falseStarts := 0, 0; falseStarts < maxFalseStarts; {
		i := bytes.IndexByte(line[at:], '{')
		if i < 0 {
			break
		}
		start := at + i
		at = start + 1
		if bytes.HasSuffix(bytes.TrimRight(line[taken:start], " "), []byte(`":`)) || !bytes.HasPrefix(bytes.TrimLeft(line[at:], " "), []byte(`"`)) {
			continue // It is a member of a broken object, or no object.
		}
		value, err := newDecoder(line[start:]).ReadValue()
		if err != nil {
			falseStarts++
			continue
		}
		at = start + len(value)
		if len(value) < len(line) && isMessage(value) {
			messages, stray = append(messages, line[start:at]), append(stray, line[taken:start])
			taken = at
		}
	}
	return messages, append(stray, line[taken:])
}

func isMessage(value []byte) bool {
	var m struct {
		Version string `json:"jsonrpc"`
	}
	return decode(value, &m) == nil && m.Version != ""
}

// isLogEntry recognises an object that only mentions the protocol.
func isLogEntry(line []byte) bool {
	var members map[string]jsontext.Value
	return decode(line, &members) == nil && members["jsonrpc"] == nil
}
