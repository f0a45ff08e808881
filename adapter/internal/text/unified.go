package text

import (
	"fmt"
	"iter"
	"strings"
)

const contextLines = 3

// Unified returns the difference between a and b in the unified format, or ""
// if there is none. The names are written as they are given.
func Unified(oldName, newName, a, b string) string {
	if a == b {
		return ""
	}
	var out strings.Builder
	fmt.Fprintf(&out, "--- %s\n+++ %s\n", oldName, newName)
	for c := range compare(a, b) {
		out.Grow(c.unifiedSize())
		for blocks := range c.sections() {
			c.writeSection(&out, blocks)
		}
	}
	return out.String()
}

// sections yields the blocks that are close enough to share one header.
func (c comparison) sections() iter.Seq[[]block] {
	return func(yield func([]block) bool) {
		for rest := c.blocks; len(rest) > 0; {
			n := 1
			for n < len(rest) && rest[n].A0-rest[n-1].A1 <= 2*contextLines {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// withContext returns the lines that a section shows.
func (c comparison) withContext(section []block) block {
	first, last := section[0], section[len(section)-1]
	lead, trail := min(contextLines, first.A0), min(contextLines, c.a.len()-last.A1)
	return block{first.A0 - lead, last.A1 + trail, first.B0 - lead, last.B1 + trail}
}

// unifiedSize returns about how many bytes the sections take, so that a long diff is not copied as it grows.
func (c comparison) unifiedSize() (size int) {
	const header = 40
	for section := range c.sections() {
		shown := c.withContext(section)
		size += header + len(c.a.span(shown.A0, shown.A1)) + shown.A1 - shown.A0
		for _, h := range section {
			size += len(c.b.span(h.B0, h.B1)) + h.B1 - h.B0
		}
	}
	return size
}

func (c comparison) writeSection(out *strings.Builder, section []block) {
	shown := c.withContext(section)
	fmt.Fprintf(out, "@@ -%s +%s @@\n",
		lineSpan(c.lineA+shown.A0, c.lineA+shown.A1), lineSpan(c.lineB+shown.B0, c.lineB+shown.B1))
	at := shown.A0
	for _, h := range section {
		writeMarked(out, ' ', c.a.span(at, h.A0))
		writeMarked(out, '-', c.a.span(h.A0, h.A1))
		writeMarked(out, '+', c.b.span(h.B0, h.B1))
		at = h.A1
	}
	writeMarked(out, ' ', c.a.span(at, shown.A1))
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

func writeMarked(out *strings.Builder, mark byte, lines string) {
	for line := range strings.Lines(lines) {
		out.WriteByte(mark)
		out.WriteString(line)
		if !strings.HasSuffix(line, "\n") {
			out.WriteString("\n\\ No newline at end of file\n")
		}
	}
}
