package lspserver

import (
	"path"
	"regexp"
	"strconv"
	"strings"

	"go.lsp.dev/protocol"

	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/text"
)

const maxFindings = 100

// A finding is one remark of a review.
type finding struct {
	at       text.Range
	severity protocol.DiagnosticSeverity
	message  string
}

// findingLine matches "FILE:LINE: SEVERITY: message", under the Markdown that models add to it.
var findingLine = regexp.MustCompile("(?i)^\\s*(?:[-*+]\\s+|\\d+[.)]\\s+)?[*`]*(?:(.+?):|lines? )(\\d+)(?:[-–](\\d+))?(?::\\d+)?[*`]*(?::|\\s+[-–—])[*`]*\\s+" +
	"(?:[*\\[]*(error|warning|info|hint)[*\\]]*:[*]*\\s+)?(\\S.*)")

// parseFindings returns the findings that an answer has for one file, on the lines of its content.
func parseFindings(answer, file, content string, encoding text.Encoding) []finding {
	doc := text.NewDocument(content, encoding)
	var findings []finding
	for line := range strings.Lines(answer) {
		m := findingLine.FindStringSubmatch(strings.TrimSpace(phrase.Clip(line, 4*maxQuotedLine)))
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
		if findings = append(findings, finding{at, severity(m[4]), m[5]}); len(findings) == maxFindings {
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

// moveFindings moves findings with their text, and drops those whose text is gone.
func moveFindings(findings []finding, shift text.Shift) []finding {
	kept := findings[:0]
	for _, f := range findings {
		was := f.at
		if f.at = shift.Move(was); was.Empty() || !f.at.Empty() {
			kept = append(kept, f)
		}
	}
	return kept
}
