package acp

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

// An agent that dies while it writes has not sent a malformed message.
func TestOutputMayEndAnywhere(t *testing.T) {
	const output = `{"jsonrpc":"2.0","method":"m"}` + "\n" + `{"jsonrpc":"2.0","id":1,"result":{}}`
	for n := range len(output) + 1 {
		f := newFrameReader(iotest.OneByteReader(strings.NewReader(output[:n])), func([]byte) {}, func(line []byte) {
			t.Errorf("%s is called malformed", line)
		})
		messages := 0
		_, _, err := f.next()
		for ; err == nil; _, _, err = f.next() {
			messages++
		}
		want := min(n/strings.Index(output, "\n"), 1) + n/len(output)
		if messages != want || !errors.Is(err, io.EOF) {
			t.Errorf("%s gave %d messages and %v, want %d and EOF", output[:n], messages, err, want)
		}
	}
}
