package client

import (
	"context"
	"errors"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"acpbridge/adapter/internal/text"
)

// A Verdict is the editor's response to an edit.
type Verdict int

// The verdicts.
const (
	Silent   Verdict = iota
	Accepted         // which means little: Neovim says so of an edit that it skips
	Refused
	NotNow // refused while a completion is open
)

// ApplyEdit asks the editor to make edits in one document. A label would stall Neovim.
// It has no deadline but ctx's: a busy editor refuses late, and only a refusal allows another try.
func (c *Client) ApplyEdit(ctx context.Context, document uri.URI, version int32, edits []text.Edit) Verdict {
	params := protocol.ApplyWorkspaceEditParams{Edit: c.WorkspaceEdit(document, version, edits)}
	var result struct {
		Applied       bool
		FailureReason string
	}
	_, err := c.conn.Call(ctx, protocol.MethodWorkspaceApplyEdit, &params, &result)
	switch _, answered := errors.AsType[*jsonrpc2.Error](err); {
	case err != nil && (!answered || ctx.Err() != nil):
		return Silent
	case result.Applied:
		return Accepted
	case result.FailureReason != "" && result.FailureReason == c.notNow:
		return NotNow
	}
	return Refused
}

// WorkspaceEdit returns edits in the form that the editor takes.
func (c *Client) WorkspaceEdit(document uri.URI, version int32, edits []text.Edit) protocol.WorkspaceEdit {
	var plain []protocol.TextEdit
	versioned := &protocol.TextDocumentEdit{}
	versioned.TextDocument.URI, versioned.TextDocument.Version = document, &version
	for _, e := range edits {
		edit := protocol.TextEdit{Range: WireRange(e.Range), NewText: e.Text}
		plain, versioned.Edits = append(plain, edit), append(versioned.Edits, &edit)
	}
	if c.Versioned {
		return protocol.WorkspaceEdit{DocumentChanges: []protocol.DocumentChange{versioned}}
	}
	return protocol.WorkspaceEdit{Changes: map[uri.URI][]protocol.TextEdit{document: plain}}
}

// DiagnosticSource marks our own diagnostics.
const DiagnosticSource = "acp"

// A Diagnostic is a finding of a review, or a notice such as a question.
type Diagnostic struct {
	Range         text.Range
	Severity      protocol.DiagnosticSeverity
	Code, Message string
}

// Publish replaces a document's diagnostics.
func (c *Client) Publish(document uri.URI, diagnostics []Diagnostic) {
	params := protocol.PublishDiagnosticsParams{URI: document, Diagnostics: []protocol.Diagnostic{}}
	for _, d := range diagnostics {
		params.Diagnostics = append(params.Diagnostics, protocol.Diagnostic{
			Range: WireRange(d.Range), Severity: d.Severity, Code: protocol.String(d.Code),
			Source: protocol.NewOptional(DiagnosticSource), Message: protocol.String(d.Message),
		})
	}
	c.Notify(protocol.MethodTextDocumentPublishDiagnostics, &params)
}

// WireRange returns a range as the protocol has it.
func WireRange(r text.Range) protocol.Range {
	return protocol.Range{
		Start: protocol.Position{Line: uint32(r.Start.Line), Character: uint32(r.Start.Character)},
		End:   protocol.Position{Line: uint32(r.End.Line), Character: uint32(r.End.Character)},
	}
}
