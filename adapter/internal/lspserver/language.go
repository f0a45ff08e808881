package lspserver

import (
	"context"
	"fmt"
	"os"
	"strings"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"acpbridge/adapter/internal/lspserver/action"
	"acpbridge/adapter/internal/lspserver/buffers"
	"acpbridge/adapter/internal/lspserver/chat"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/lspserver/conversation"
	"acpbridge/adapter/internal/lspserver/document"
	"acpbridge/adapter/internal/lspserver/project"
	"acpbridge/adapter/internal/text"
)

// This file has the language features of the conversation document. They give nothing elsewhere.

type positionParams struct {
	TextDocument buffers.Ref
	Position     text.Position
}

// readChat calls read with the text of a conversation document, and returns nil if the URI is no open one's.
func (s *server) readChat(ref buffers.Ref, read func(*text.Document)) *chat.Chat {
	b, _ := s.buffers.Find(ref.URI)
	c := s.chats.At(b.Path)
	if c != nil {
		s.buffers.Read(b.ID, read)
	}
	return c
}

func lineUpTo(doc *text.Document, p text.Position) string {
	return doc.Slice(text.Range{Start: text.Position{Line: p.Line}, End: p})
}

func (s *server) completion(ctx context.Context, p *positionParams) (any, error) {
	var line string
	var inDraft, opensDraft bool
	c := s.readChat(p.TextDocument, func(doc *text.Document) {
		heading := document.HeadingLine(doc)
		if inDraft = heading >= 0 && heading < p.Position.Line; inDraft {
			above := doc.Slice(text.Range{Start: text.Position{Line: heading + 1}, End: text.Position{Line: p.Position.Line}})
			line, opensDraft = lineUpTo(doc, p.Position), strings.TrimSpace(above) == ""
		}
	})
	if !inDraft {
		return nil, nil
	}
	var typed int
	var found []chat.Completion
	s.client.Aside(ctx, func() { typed, found = c.Complete(line, opensDraft) })
	start := text.NewDocument(line[:len(line)-typed], s.client.Encoding).Span(0, 0).End
	replaced := client.WireRange(text.Range{Start: text.Position{Line: p.Position.Line, Character: start.Character}, End: p.Position})
	list := &protocol.CompletionList{IsIncomplete: true, Items: []protocol.CompletionItem{}}
	for i, item := range found {
		filter := item.Text
		if word := line[len(line)-typed:]; !strings.HasPrefix(filter, word) {
			filter = word + filter // An editor would drop what matches only further in.
		}
		list.Items = append(list.Items, protocol.CompletionItem{
			Label: item.Text, Kind: item.Kind, Detail: protocol.NewOptional(item.Detail), FilterText: protocol.NewOptional(filter),
			SortText: protocol.NewOptional(fmt.Sprintf("%03d", i)), TextEdit: &protocol.TextEdit{Range: replaced, NewText: item.Text},
		})
	}
	return list, nil
}

// definition follows a path, with its line if it has one.
func (s *server) definition(_ context.Context, p *positionParams) (any, error) {
	var ref document.Reference
	c := s.readChat(p.TextDocument, func(doc *text.Document) {
		ref = document.ReferenceAt(doc.Line(p.Position.Line), len(lineUpTo(doc, p.Position)))
	})
	if c == nil || ref.Name == "" {
		return nil, nil
	}
	path := buffers.FilePath(ref.Name)
	if path == "" {
		path = s.projects.Project(c.Place, project.Recent).Path(ref.Name)
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, nil //nolint:nilerr // The word is no path.
	}
	at := text.Position{Line: max(0, min(ref.Line, 1<<30)-1)}
	return &protocol.Location{URI: uri.File(path), Range: client.WireRange(text.Range{Start: at, End: at})}, nil
}

func (s *server) outlineOf(ref buffers.Ref) (c *chat.Chat, outline *document.Outline) {
	c = s.readChat(ref, func(doc *text.Document) { outline = new(document.OutlineOf(doc)) })
	return c, outline
}

func (s *server) foldingRanges(_ context.Context, p *positionParams) (any, error) {
	_, outline := s.outlineOf(p.TextDocument)
	if outline == nil {
		return nil, nil
	}
	ranges := []protocol.FoldingRange{}
	for _, f := range outline.Folds {
		r := protocol.FoldingRange{StartLine: uint32(f.First), EndLine: uint32(f.Last)}
		if f.IsOutput {
			r.Kind = protocol.FoldingRangeKindRegion
		}
		ranges = append(ranges, r)
	}
	return ranges, nil
}

func (s *server) codeLenses(_ context.Context, p *positionParams) (any, error) {
	c, outline := s.outlineOf(p.TextDocument)
	if outline == nil {
		return nil, nil
	}
	lenses := []protocol.CodeLens{}
	for _, b := range action.Buttons(&action.Situation{
		State: s.conversations.Snapshot(), Scope: conversation.Scope{Place: c.Place}, Project: s.projects.Project(c.Place, project.Recent),
		URI: p.TextDocument.URI, Outline: outline,
	}) {
		at := text.Position{Line: b.Line}
		lenses = append(lenses, protocol.CodeLens{Range: client.WireRange(text.Range{Start: at, End: at}), Command: b.Command})
	}
	return lenses, nil
}
