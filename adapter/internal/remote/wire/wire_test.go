package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/yamux"
)

func TestAGreetingIsFoundAfterABanner(t *testing.T) {
	var line bytes.Buffer
	_ = Greet(&line, FarEnd, "1.2 beta")
	for _, banner := range []string{"", "Welcome!\n", "no newline", "\x00\xff\x1b[1m", "Change your password: soon\n", strings.Repeat("long ", 50_000)} {
		r := bufio.NewReader(strings.NewReader(banner + line.String() + "rest"))
		g, err := ReadGreeting(r, FarEnd, io.Discard)
		if rest, _ := io.ReadAll(r); err != nil || g.Protocol != Protocol || g.Version != "1.2 beta" || string(rest) != "rest" {
			t.Errorf("after %.20q: %+v, %v, and then %q", banner, g, err, rest)
		}
	}
	for said, want := range map[string]string{
		"acp-bridge near end 1 linux/amd64 1\r\n": "leave out -t",
		"acp-bridge far end 1 linux/amd64 1\r\n":  "leave out -t",
		strings.Repeat("y\n", maxBanner):          "over 1 MiB",
	} {
		if _, err := ReadGreeting(bufio.NewReader(strings.NewReader(said)), FarEnd, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gave %v, want %s", said, err, want)
		}
	}
}

func TestSilenceEndsABlockedCall(t *testing.T) {
	a, b := net.Pipe() // Nothing reads b, so writes block too.
	near := newConn(a, a, yamux.Client, 10*time.Millisecond)
	call, err := near.Open(t.Context(), OpInspect, None{})
	if err == nil {
		err = ReadReply(call, &None{})
	}
	if err == nil || !errors.Is(near.Err(), ErrSilent) {
		t.Errorf("the call gave %v, and the connection %v", err, near.Err())
	}
	b.Close()
	near.Wait()
}

func TestAnErrorKeepsItsKind(t *testing.T) {
	a, b := net.Pipe()
	near, far := Near(a, a), Far(b, b)
	defer far.Wait()
	defer near.Wait()
	defer a.Close()
	call, err := near.Open(t.Context(), OpRead, None{})
	if err != nil {
		t.Fatal(err)
	}
	answer, err := far.Accept()
	if err != nil {
		t.Fatal(err)
	}
	_, _ = answer.Body().Write([]byte("a start"))
	_ = answer.Reply(nil, &fs.PathError{Op: "open", Path: "x", Err: fs.ErrNotExist})
	if got, err := io.ReadAll(&Body{From: call, Reply: &None{}}); string(got) != "a start" || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %q and %v", got, err)
	}
}

func FuzzFarOutput(f *testing.F) {
	f.Add([]byte("\nacp-bridge far end 1 linux/amd64 1\n1\x00\x00\x00\x02hi2\x00\x00\x00\x01!R\x00\x00\x00\x02{}"))
	f.Add([]byte("\nacp-bridge far end 1 x 1\nE\x00\x00\x00\x0f{\"Kind\":\"gone\"}"))
	f.Add([]byte("\nacp-bridge far end 1 x 1\nR\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		r := bufio.NewReader(bytes.NewReader(data))
		if _, err := ReadGreeting(r, FarEnd, io.Discard); err != nil {
			return
		}
		rest, _ := io.ReadAll(r)
		var stderr bytes.Buffer
		if out, _ := io.ReadAll(&Body{From: bytes.NewReader(rest), Reply: &Opened{}, Stderr: &stderr}); len(out)+stderr.Len() > len(rest) {
			t.Errorf("%d bytes gave %d", len(rest), len(out)+stderr.Len())
		}
		conn := Near(bytes.NewReader(rest), io.Discard)
		if conn.Wait(); conn.Err() == nil {
			t.Error("the connection outlived its input")
		}
	})
}
