package conversation

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"go.lsp.dev/protocol"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/lazy"
	"acpbridge/adapter/internal/lspserver/buffers"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/text"
)

const maxFindings = 100

// updateFindings publishes the findings of a review and returns their number, or -1 for any other turn.
// It drops those that the turn has fixed.
func (l *List) updateFindings(req *Request, asked buffers.Location, result turn.Result) int {
	switch {
	case result.Status != turn.Done || req.Buffer == nil || l.buffers.Snapshot(req.Buffer.ID) == nil:
	case req.Action.Result == config.ResultDiagnostics:
		// What an earlier review found in the rest of the file still stands.
		l.buffers.DropFindings(asked.Document, func(f client.Diagnostic) bool {
			return asked.Empty() || asked.SharesLine(buffers.Location{Document: asked.Document, Range: f.Range})
		})
		return l.buffers.AddFindings(req.Buffer, parseFindings(result.Answer, req.FileName, req.Buffer.Content.Text, l.client.Encoding), maxFindings)
	case result.Changes.Has(change.Applied):
		l.buffers.DropFindings(asked.Document, func(f client.Diagnostic) bool { return slices.Contains(req.Fixes, f.Message) })
	}
	return -1
}

// findingLine matches "FILE:LINE: SEVERITY: message", under the Markdown that models add to it.
var findingLine = lazy.Regexp("(?i)^\\s*(?:[-*+]\\s+|\\d+[.)]\\s+)?[*`]*(?:(.+?):|lines? )(\\d+)(?:[-–](\\d+))?(?::\\d+)?[*`]*(?::|\\s+[-–—])[*`]*\\s+" +
	"(?:[*\\[]*(error|warning|info|hint)[*\\]]*:[*]*\\s+)?(\\S.*)")

// parseFindings returns the findings that an answer has for one file, on the lines of its content.
func parseFindings(answer, file, content string, encoding text.Encoding) []client.Diagnostic {
	doc := text.NewDocument(content, encoding)
	var findings []client.Diagnostic
	for line := range strings.Lines(answer) {
		m := findingLine().FindStringSubmatch(strings.TrimSpace(phrase.Clip(line, 4*markup.MaxLine)))
		if m == nil || m[1] != "" && !names(m[1], file) {
			continue
		}
		first, _ := strconv.Atoi(m[2])
		last, _ := strconv.Atoi(m[3])
		if first < 1 || first > doc.LineCount() {
			continue
		}
		at := doc.Span(first-1, min(max(first, last), doc.LineCount())-1)
		at.Start.Character = len(doc.Line(first-1)) - len(strings.TrimLeft(doc.Line(first-1), " \t"))
		findings = append(findings, client.Diagnostic{Range: at, Severity: severity(m[4]), Code: "review", Message: m[5]})
		if len(findings) == maxFindings {
			break
		}
	}
	return findings
}

// names reports whether a path in an answer, which may be absolute or only a base name, means file.
func names(written, file string) bool {
	written = path.Clean(strings.ReplaceAll(written, `\`, "/"))
	isAbsolute := path.IsAbs(written) || strings.Contains(written, ":/")
	return written == file || written == path.Base(file) || isAbsolute && strings.HasSuffix(written, "/"+file)
}

func severity(word string) protocol.DiagnosticSeverity {
	switch strings.ToLower(word) {
	case "error":
		return protocol.DiagnosticSeverityError
	case "info":
		return protocol.DiagnosticSeverityInformation
	case "hint":
		return protocol.DiagnosticSeverityHint
	}
	return protocol.DiagnosticSeverityWarning
}
