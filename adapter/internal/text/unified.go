package text

import (
	"fmt"
	"strings"
)

const contextLines = 3

// Unified returns the difference between a and b in the unified format, or ""
// if there is none. The names are written as they are given.
func Unified(oldName, newName, a, b string) string {
	if a == b {
		return ""
	}
	before, after := Lines(a), Lines(b)
	var out strings.Builder
	fmt.Fprintf(&out, "--- %s\n+++ %s\n", oldName, newName)
	for hunks := Diff(before, after); len(hunks) > 0; {
		n := 1
		for n < len(hunks) && hunks[n].A0-hunks[n-1].A1 <= 2*contextLines {
			n++
		}
		writeSection(&out, hunks[:n], before, after)
		hunks = hunks[n:]
	}
	return out.String()
}

// writeSection writes hunks that are close enough to share one header.
func writeSection(out *strings.Builder, hunks []Hunk, a, b []string) {
	first, last := hunks[0], hunks[len(hunks)-1]
	lead, trail := min(contextLines, first.A0), min(contextLines, len(a)-last.A1)
	fmt.Fprintf(out, "@@ -%s +%s @@\n", lineSpan(first.A0-lead, last.A1+trail), lineSpan(first.B0-lead, last.B1+trail))
	at := first.A0 - lead
	for _, h := range hunks {
		writeMarked(out, ' ', a[at:h.A0])
		writeMarked(out, '-', a[h.A0:h.A1])
		writeMarked(out, '+', b[h.B0:h.B1])
		at = h.A1
	}
	writeMarked(out, ' ', a[at:at+trail])
}

func lineSpan(from, to int) string {
	switch to - from {
	case 0:
		return fmt.Sprintf("%d,0", from)
	case 1:
		return fmt.Sprint(to)
	}
	return fmt.Sprintf("%d,%d", from+1, to-from)
}

func writeMarked(out *strings.Builder, mark byte, lines []string) {
	for _, line := range lines {
		out.WriteByte(mark)
		out.WriteString(line)
		if !strings.HasSuffix(line, "\n") {
			out.WriteString("\n\\ No newline at end of file\n")
		}
	}
}
