package lspserver

import (
	"context"
	"encoding/json"
	"strings"

	"go.lsp.dev/protocol"
	"golang.org/x/text/width"

	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/text"
)

// codec writes the library's types. It reads with encoding/json into types of our own,
// since the library's turn a bad position into a whole-document change and respell URIs.
type codec struct{}

func (codec) Marshal(v any) ([]byte, error)      { return protocol.Marshal(v) }
func (codec) Unmarshal(data []byte, v any) error { return json.Unmarshal(data, v) }

// notify sends a notification. It never blocks, so it may be called with s.mu held.
func (s *server) notify(method string, params any) {
	if err := s.conn.Notify(s.ctx, method, params); err != nil && s.ctx.Err() == nil {
		s.log.Warn("cannot notify the editor", "method", method, "error", err)
	}
}

// call sends a request and waits for its result. It must not be called from the goroutine that reads.
func (s *server) call(ctx context.Context, method string, params, result any) error {
	_, err := s.conn.Call(ctx, method, params, result)
	return err
}

// tell shows the user one line. If that is not the whole message, the whole goes to the editor's log.
func (s *server) tell(level protocol.MessageType, message string) {
	line := oneLine(message, s.profile.columns)
	if line != message {
		s.notify(protocol.MethodWindowLogMessage, &protocol.LogMessageParams{Type: level, Message: message})
	}
	s.notify(protocol.MethodWindowShowMessage, &protocol.ShowMessageParams{Type: level, Message: line})
}

// oneLine makes any text fit in so many columns, with no control character and no Markdown link:
// a longer message stalls Neovim, and a link in one of VS Code's can run a command.
func oneLine(s string, columns int) string {
	s = strings.ReplaceAll(phrase.Flatten(s), "](", "] (")
	const ellipsis = "..."
	used, cut := 0, 0
	for i, r := range s {
		if used <= columns-len(ellipsis) {
			cut = i
		}
		used++
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			used++
		}
		if used > columns {
			return s[:cut] + ellipsis
		}
	}
	return s
}

func wireRange(r text.Range) protocol.Range {
	return protocol.Range{
		Start: protocol.Position{Line: uint32(r.Start.Line), Character: uint32(r.Start.Character)},
		End:   protocol.Position{Line: uint32(r.End.Line), Character: uint32(r.End.Character)},
	}
}

// wireValue encodes one of our own plain values, which cannot fail.
func wireValue(v any) protocol.LSPAny {
	data, _ := json.Marshal(v)
	return data
}
