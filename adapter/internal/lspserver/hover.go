package lspserver

import (
	"context"

	"go.lsp.dev/protocol"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/lspserver/buffers"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/lspserver/review"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/text"
)

// maxHover is how much of a page a hover holds.
const maxHover = 16 << 10

type hoverParams struct {
	TextDocument buffers.Ref
	Position     text.Position
}

// hover shows a question on the line of its diagnostic, a hunk on its mark, and an answer on the lines that were asked about.
func (s *server) hover(ctx context.Context, p *hoverParams) (any, error) {
	b, _ := s.buffers.Find(p.TextDocument.URI)
	here := buffers.Location{Document: b.ID, Range: text.Range{Start: p.Position, End: p.Position}}
	state := s.conversations.Snapshot()
	marked := s.review.Hover(s.review.FocusOn(b, nil, &here.Range))
	var page string
	switch asking, t := state.Asking(), state.AnsweredAt(here); {
	case b.ID == "":
	case len(asking) > 0 && s.buffers.NoticeLine().SharesLine(here):
		page = asking[0].QuestionPage()
	case marked != "" && (t == nil || !t.HasWords()):
		page = marked
	case t == nil:
	case state.HolderOf(t) != nil && state.HolderOf(t).AwaitsDecision():
		s.client.Aside(ctx, func() {
			held, _ := s.opts.Pool.Changes(t.Session, change.Selection{})
			page = markup.Paragraphs(t.Page(), markup.Fenced("diff", review.HeldView(held).Text))
		})
	case t.HasWords():
		page = t.Page()
		if marked != "" {
			page = markup.Paragraphs(marked, page)
		}
	}
	if page == "" {
		return nil, nil
	}
	if len(page) > maxHover {
		page = phrase.Clip(page, maxHover) + "\n\n(This is cut. A code action shows it whole.)"
	}
	return &protocol.Hover{Contents: &protocol.MarkupContent{Kind: protocol.MarkupKindMarkdown, Value: page}}, nil
}
