package trace

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
)

// entries returns each entry as "dir content".
func entries(t *testing.T, log string) []string {
	t.Helper()
	var out []string
	for line := range strings.Lines(log) {
		var e struct {
			Dir, Text string
			Message   json.RawMessage
			Omitted   int
		}
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		if e.Omitted > 0 {
			e.Text = fmt.Sprint(e.Omitted, " bytes")
		}
		out = append(out, e.Dir+" "+string(e.Message)+e.Text)
	}
	return out
}

func TestTapLeavesTheTrafficAsItIs(t *testing.T) {
	const in = "Welcome!\n\n{\"z\": 1.0, \"a\": \"hunter2!\"}\r\n{\"cut"
	var log, sent strings.Builder
	r, w := New(&log, &Secrets{values: []string{"hunter2!"}}).Tap("agent", iotest.OneByteReader(strings.NewReader(in)), &sent)
	fmt.Fprint(w, `{"id":`)
	fmt.Fprint(w, "1}\n[2]\n")
	got, err := io.ReadAll(r)
	if err != nil || string(got) != in || sent.String() != "{\"id\":1}\n[2]\n" {
		t.Errorf("read %q, %v; sent %q", got, err, sent.String())
	}
	want := []string{`out {"id":1}`, `out [2]`, `in Welcome!`, `in {"z":1.0,"a":"***"}`, `in {"cut`}
	if diff := cmp.Diff(want, entries(t, log.String())); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTapLSP(t *testing.T) {
	const in = "Content-Length: 9\r\nContent-Type: x\r\n\r\n{\n\"a\":1\n}content-length:2\r\n\r\n{}"
	for _, wrap := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.DataErrReader} {
		var log strings.Builder
		r, _ := New(&log, &Secrets{}).TapLSP("editor", wrap(strings.NewReader(in)), nil)
		if _, err := io.ReadAll(r); err != nil {
			t.Fatal(err)
		}
		if got := entries(t, log.String()); !cmp.Equal(got, []string{`in {"a":1}`, `in {}`}) {
			t.Errorf("got %q", got)
		}
	}
}

func TestHugeMessageIsOnlyCounted(t *testing.T) {
	var log strings.Builder
	_, w := New(&log, &Secrets{}).Tap("agent", nil, io.Discard)
	fmt.Fprint(w, strings.Repeat("x", maxMessage+1)+"\n1\n")
	if got := entries(t, log.String()); !cmp.Equal(got, []string{"out 8388609 bytes", "out 1"}) {
		t.Errorf("got %.100q", got)
	}
}

func TestFullDiskDoesNotDisturbTheTraffic(t *testing.T) {
	closed, full := io.Pipe()
	closed.Close()
	trace := New(full, &Secrets{})
	var sent strings.Builder
	_, w := trace.Tap("agent", nil, &sent)
	if _, err := fmt.Fprint(w, "{}\n"); err != nil || sent.String() != "{}\n" || !errors.Is(trace.Err(), io.ErrClosedPipe) {
		t.Errorf("sent %q, %v; Err() = %v", sent.String(), err, trace.Err())
	}
}

func TestMask(t *testing.T) {
	m := newMasker([]string{"secret-one", "secret-one-longer", "with\"quote", "1"})
	filler := strings.Repeat("a", 20)
	for in, want := range map[string]string{
		`{"text":"secret-one-longer, secret-one, with\"quote, 1"}`:       `{"text":"***, ***, ***, 1"}`,
		`{"env":[{"name":"A","value":"b"}],"headers":{"X":"y"}}`:         `{"env":[{"name":"A","value":"***"}],"headers":{"X":"***"}}`,
		`{"apiKey":"k","content":{"password":"p"},"refresh_token":"t"}`:  `{"apiKey":"***","content":{"password":"***"},"refresh_token":"***"}`,
		`{"progressToken":"p1","inputTokens":5,"stopReason":"end_turn"}`: `{"progressToken":"p1","inputTokens":5,"stopReason":"end_turn"}`,
		`["https://me:pw@example.com/x?token=abcdefg&b=1"]`:              `["https://me:***@example.com/x?token=***&b=1"]`,
		`["GITHUB_TOKEN=abcdefg ls"]`:                                    `["GITHUB_TOKEN=*** ls"]`,
		`["Bearer ` + filler + ` and sk-` + filler + `."]`:               `["Bearer *** and ***."]`,
		`["a\n-----BEGIN EC PRIVATE KEY-----\nAAAA\n"]`:                  `["a\n***"]`,
	} {
		if got, err := m.json([]byte(in)); err != nil || string(got) != want {
			t.Errorf("%s\n got %s, %v\nwant %s", in, got, err, want)
		}
	}
}
