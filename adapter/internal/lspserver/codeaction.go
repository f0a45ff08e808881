package lspserver

import (
	"context"
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"acpbridge/adapter/internal/lspserver/action"
	"acpbridge/adapter/internal/lspserver/buffers"
	"acpbridge/adapter/internal/lspserver/project"
	"acpbridge/adapter/internal/text"
)

type codeActionParams struct {
	TextDocument buffers.Ref
	Range        text.Range
	Context      struct {
		Diagnostics action.Problems
		Only        []string
		TriggerKind protocol.CodeActionTriggerKind
	}
}

// codeAction lists what can be done at a range. It starts nothing.
func (s *server) codeAction(ctx context.Context, p *codeActionParams) (any, error) {
	o := s.originAt(p.TextDocument.URI)
	sit := &action.Situation{
		Scope: o.Scope, Project: s.projectNear(o.Place, project.Recent), URI: o.document, OnPage: o.page != nil, OldPage: o.oldPage,
		ByHand: p.Context.TriggerKind != protocol.CodeActionTriggerKindAutomatic, Lags: s.client.EditsOnDemand,
	}
	_, sit.Outline = s.outlineOf(p.TextDocument)
	if b, open := s.buffers.Find(o.document); open {
		sit.InFile = !s.isOwn(b)
		s.buffers.Read(b.ID, func(doc *text.Document) {
			sit.At = buffers.Location{Document: b.ID, Range: s.selection(doc, p.Range)}
			if comment, found := action.CommentAt(doc, sit.At.Range); found {
				sit.Comment, sit.CommentLines = &comment, buffers.Location{Document: b.ID, Range: doc.Span(comment.First, comment.Last)}
			}
		})
		s.buffers.MoveCursor(sit.At)
		sit.Problems = p.Context.Diagnostics.With(s.buffers.FindingsAt(sit.At))
		sit.PutBack, sit.PutBackMarkers = s.buffers.OfferRemoved(b.ID)
	}
	if sit.State = s.conversations.Snapshot(); sit.ByHand && (sit.Holds() || !s.conversations.IsSearched()) {
		s.client.Aside(ctx, s.conversations.Refresh)
		sit.State = s.conversations.Snapshot()
	}

	sit.Review = s.reviewAt(&o, sit.State, p.Range)

	menu := []protocol.CommandOrCodeAction{}
	for _, a := range action.Menu(sit) {
		switch {
		case !wanted(*a.Kind, p.Context.Only):
		case s.client.TakesLiterals:
			menu = append(menu, &a)
		case a.Edit == nil:
			menu = append(menu, &a.Command)
		}
	}
	return menu, nil
}

func wanted(kind protocol.CodeActionKind, only []string) bool {
	return len(only) == 0 || slices.ContainsFunc(only, func(o string) bool { return o == "" || strings.HasPrefix(string(kind)+".", o+".") })
}

// selection returns the range that the user has selected, which is empty for a bare cursor.
func (s *server) selection(doc *text.Document, r text.Range) text.Range {
	r = doc.Clamp(r)
	if s.client.BlockCursor && r.End.Line-r.Start.Line <= 1 {
		if under := []rune(doc.Slice(r)); len(under) == 1 || string(under) == "\r\n" {
			r.End = r.Start
		}
	}
	return r
}
