// Package text works on the text of files: positions, line endings, diffs and
// three-way merges. It does no I/O, and accepts any bytes, not only UTF-8.
package text

import (
	"slices"
	"strings"
)

// Lines splits s after each "\n". The lines keep their endings.
func Lines(s string) []string {
	return slices.AppendSeq(make([]string, 0, strings.Count(s, "\n")+1), strings.Lines(s))
}

// IsBinary reports whether s has a NUL near its start, which is git's test.
func IsBinary(s string) bool {
	return strings.Contains(s[:min(len(s), 8000)], "\x00")
}

// bare returns a line without its ending.
func bare(line string) string {
	if body, ok := strings.CutSuffix(line, "\n"); ok {
		return strings.TrimSuffix(body, "\r")
	}
	return line
}

// bareLines returns the lines of s without their endings and its BOM.
func bareLines(s string) []string { return mapLines(Lines(strings.TrimPrefix(s, BOM)), bare) }

func mapLines(lines []string, f func(string) string) []string {
	mapped := make([]string, len(lines))
	for i, line := range lines {
		mapped[i] = f(line)
	}
	return mapped
}
