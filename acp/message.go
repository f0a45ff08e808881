package acp

import (
	"hash/crc64"
	"strings"
)

const maxMessages = 1024

// A digest stands for the text of a message so far, without keeping it.
type digest struct {
	length int
	sum    uint64
}

func (d digest) plus(text string) digest {
	return digest{d.length + len(text), crc64.Update(d.sum, crc64.MakeTable(crc64.ECMA), []byte(text))}
}

func (d digest) begins(text string) bool {
	return len(text) >= d.length && digest{}.plus(text[:d.length]) == d
}

// reportMessage emits a chunk, or what a whole message adds to the chunks before it.
// It skips empty chunks, which agents send to carry usage.
func (t *turn) reportMessage(e Event, u *wireUpdate) {
	if u.Content == nil {
		return
	}
	e.MessageID = u.MessageID
	key := string(e.Kind) + " " + e.MessageID
	said, repeated := t.seen.messages[key], 0
	if !strings.HasSuffix(u.Kind, "_chunk") {
		if said.begins(joinText(u.Content)) {
			repeated = said.length
		} else {
			e.Replaces, said = true, digest{}
		}
	}
	for i := range u.Content {
		text := u.Content[i].text()
		skipped := min(repeated, len(text))
		repeated -= skipped
		if e.Text, e.Block = text[skipped:], u.Content[i].block(); e.Text != "" {
			t.emit(e)
			e.Replaces, said = false, said.plus(e.Text)
		}
	}
	if e.Replaces {
		t.emit(e) // The message was cleared.
	}
	if len(t.seen.messages) == maxMessages {
		clear(t.seen.messages)
	}
	if e.MessageID != "" {
		t.seen.messages[key] = said
	}
}
