package mcpserver

import (
	"context"
	"fmt"

	"acpbridge/adapter/internal/phrase"

	"github.com/mark3labs/mcp-go/mcp"
)

// A transcriptForm is one page of a conversation.
type transcriptForm struct {
	Session    string `json:"session"`
	Text       string `json:"text"`
	NextOffset int64  `json:"next_offset,omitempty"`
}

func (c *call) transcript(context.Context) (*mcp.CallToolResult, error) {
	offset := int64(c.args.Offset)
	text, next, err := c.Pool.Transcript(c.args.Session, offset, maxResult)
	if err != nil {
		return nil, c.explain(err)
	}
	f := &transcriptForm{Session: c.args.Session}
	fit(f, maxResult, part{whole: len(text), set: func(n int) {
		if f.Text, f.NextOffset = phrase.Prefix(text, n), next; n < len(text) {
			f.NextOffset = offset + int64(len(f.Text))
		}
	}})
	return toolResult(f, false), nil
}

func (f *transcriptForm) text() string {
	var p page
	p.WriteString(f.Text)
	if f.NextOffset > 0 {
		p.next(invocation("agent_transcript", f.Session, fmt.Sprintf(`"offset": %d`, f.NextOffset)))
	} else {
		p.paragraph("[End of the transcript of session %s.]", f.Session)
	}
	return p.String()
}
