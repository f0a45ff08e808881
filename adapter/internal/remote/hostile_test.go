//go:build unix

package remote

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"testing"

	"acpbridge/adapter/internal/remote/tree"
	"acpbridge/adapter/internal/remote/wire"
	"acpbridge/adapter/internal/workspace/disk"
)

// scriptVariable names the entry of badAnswers that the far program is to give to a pull.
const scriptVariable = "FAR_SCRIPT"

// badAnswers are what a far end must not get through, by a part of the error.
var badAnswers = map[string]func(*wire.Stream){
	`"tree/project/../../../.gitconfig", which lies outside`: func(s *wire.Stream) {
		sendChanges(s, tree.TextItem("tree/project/../../../.gitconfig", "bad"))
	},
	`"remotes/box/slot", which lies outside`: func(s *wire.Stream) { sendChanges(s, tree.TextItem("remotes/box/slot", "bad")) },
	"which leads through a link": func(s *wire.Stream) {
		sendChanges(s, tree.Item{Name: "tree/project/home", Kind: tree.Link, Target: "../../.."}, tree.TextItem("tree/project/home/.gitconfig", "bad"))
	},
	"which is over 64 MiB": func(s *wire.Stream) {
		sendChanges(s, tree.Item{
			Name: "tree/project/large", Kind: tree.File, Stamp: disk.Stamp{Size: disk.MaxFile + 1},
			Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(make([]byte, disk.MaxFile+1))), nil },
		})
	},
	"a message of over 32 MiB":     func(s *wire.Stream) { _, _ = s.Write([]byte{wire.TagStdout, 0xff, 0xff, 0xff, 0xff}) },
	"a stream that cannot be read": func(s *wire.Stream) { _, _ = io.WriteString(s.Body(), "not compressed") },
}

// sendChanges sends a harmless change, and then these.
func sendChanges(s *wire.Stream, items ...tree.Item) {
	items = append([]tree.Item{tree.TextItem("tree/project/a", "changed")}, items...)
	_, err := new(tree.Index).Compare(nil, items).Send(s.Body(), true)
	_ = s.Reply(wire.Pulled{}, err)
}

func playFarEnd(script string) {
	in := bufio.NewReader(os.Stdin)
	_, _ = wire.ReadGreeting(in, wire.NearEnd, io.Discard)
	_ = wire.Greet(os.Stdout, wire.FarEnd, "test")
	for conn := wire.Far(in, os.Stdout); ; {
		stream, err := conn.Accept()
		if err != nil {
			return
		}
		switch op, _, _ := wire.ReadFrame(stream); wire.Op(op) {
		case wire.OpOpen:
			_ = stream.Reply(wire.Opened{Base: "/far/slot/mirror", Version: "another"}, nil)
			_ = new(tree.Index).Send(stream)
		case wire.OpPull:
			badAnswers[script](stream)
		}
		stream.Close()
	}
}

func TestAHostileFarEndChangesNothing(t *testing.T) {
	for want := range badAnswers {
		t.Run(want, func(t *testing.T) {
			p := newPair(t)
			p.here("echo old > a")
			honest := p.opts.Remote.Command
			p.opts.Remote.Command = append(p.opts.Remote.Command, scriptVariable+"="+want)
			p.relink()
			_, err := p.link.Pull(t.Context(), p.mirror)
			if p.expectError(err, "nothing was taken from box", want); !errors.Is(err, ErrAbandoned) {
				t.Errorf("%v has lost its kind", err)
			}
			p.expect(p.here("ls . ../..; cat a; git config user.name"), ".: a ../..: remotes tree old Near")

			p.opts.Remote.Command = honest
			p.relink()
			p.push()
			p.expect(p.there("cat a"), "old")
		})
	}
}
