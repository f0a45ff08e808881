package render

import (
	"fmt"

	"acpbridge/adapter/internal/phrase"
)

// A transcriptForm is one page of a conversation.
type transcriptForm struct {
	Session    string `json:"session"`
	Text       string `json:"text"`
	NextOffset int64  `json:"next_offset,omitempty"`
}

// Transcript gives as much of text as fits. It begins at offset, and next follows it.
func Transcript(id, text string, offset, next int64) Result {
	f := &transcriptForm{Session: id}
	fit(f, MaxResult, part{whole: len(text), set: func(n int) {
		if f.Text, f.NextOffset = phrase.Prefix(text, n), next; n < len(text) {
			f.NextOffset = offset + int64(len(f.Text))
		}
	}})
	return resultOf(f, false)
}

func (f *transcriptForm) text() string {
	var p page
	p.WriteString(f.Text)
	if f.NextOffset > 0 {
		p.next(Call("agent_transcript", f.Session, fmt.Sprintf(`"offset": %d`, f.NextOffset)))
	} else {
		p.paragraph("[End of the transcript of session %s.]", f.Session)
	}
	return p.String()
}
