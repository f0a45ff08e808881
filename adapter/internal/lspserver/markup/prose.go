package markup

import (
	"strings"

	"acpbridge/adapter/internal/lazy"
	"acpbridge/adapter/internal/phrase"
)

const (
	// containers matches the marks of the lists that a line is in.
	containers = `^(?:[ \t]*(?:[-+*]|\d{1,9}[.)])[ \t])*[ \t]*`
	// blanks matches what shows as a space or as nothing.
	blanks = `[\t\pZ\p{Cf}\pM\x{115f}\x{1160}\x{2800}\x{3164}\x{ffa0}]*`
)

var (
	fenceLine   = lazy.Regexp("(" + containers + ")(```+|~~~+)(.*)")
	headingLine = lazy.Regexp("(" + containers + `)(#{1,3})([ \t]|$)`)
	markedLine  = lazy.Regexp("(" + containers + `)(>|\[(?:[^\]\\]|\\.)*\\?(\]:|$))`) // a quote, or a link's definition
	underline   = lazy.Regexp(`^([ \t]*)(=+|-+)[ \t]*$`)
	lookAlike   = lazy.Regexp("^(" + blanks + ")(#" + blanks + "#" + blanks + `You\b|>` + blanks + `\*\*)`)

	inlineMark = lazy.Regexp("`+|\\\\.|<[aA](?:[ \t/]|$)|<[a-zA-Z/!?]|!\\[|\\]\\((?:[^\\s()`<\\\\]*\\))?")
	ticks      = lazy.Regexp("`+")

	linkStart  = lazy.Regexp(`\]\(\s*(?:$|[^\s)]*(?::\S|&#?\w+;|\\))`)
	safeLink   = lazy.Regexp(`^\]\((?:https?://|[\w/-]*\.[\w./-]+:\d)`)
	editorLink = lazy.Regexp(`(?i)(<|\]:\s*)(command|vscode[\w-]*|javascript):([^:])`)
)

// visibleWords is [Visible] for words, in which the joiners of emoji and of some scripts are at home.
func visibleWords(s string) string {
	s = strings.ReplaceAll(s, "\r\n", "\n")
	var out strings.Builder
	for {
		i := strings.IndexAny(s, "\u200c\u200d")
		if i < 0 {
			return out.String() + Visible(s)
		}
		end := i + len("\u200d")
		out.WriteString(Visible(s[:i]) + s[i:end])
		s = s[end:]
	}
}

// unlink breaks each link of a line that may lead elsewhere than to the web or to a file. It is for
// code too, since editors differ on where code ends.
func unlink(line string) string {
	if !strings.ContainsAny(line, "]<") {
		return line
	}
	parts := strings.Split(line, "](")
	for i := 1; i < len(parts); i++ {
		if link := "](" + parts[i]; linkStart().MatchString(link) && !safeLink().MatchString(link) {
			parts[i] = "] (" + parts[i]
		} else {
			parts[i] = link
		}
	}
	return editorLink().ReplaceAllString(strings.Join(parts, ""), "$1$2 :$3")
}

// A paragraph is read line by line, to tell its code from the rest.
type paragraph struct {
	inDoubt bool // editors may differ on what is code in the rest of it
}

// untag keeps a line's HTML and images as text, unless they are surely in code.
func (p *paragraph) untag(line string) string {
	var out strings.Builder
	for done := 0; ; {
		at := inlineMark().FindStringIndex(line[done:])
		if at == nil {
			return out.String() + line[done:]
		}
		start, end := done+at[0], done+at[1]
		out.WriteString(line[done:start])
		switch mark := line[start:end]; {
		case mark[0] == '`' && !p.inDoubt:
			length := codeLength(line[end:], mark)
			word := line[done:start]
			word = word[strings.LastIndexAny(word, " \t")+1:] // An address can take in a backtick.
			if p.inDoubt = length == 0 || strings.ContainsAny(word, "<:."); !p.inDoubt {
				end += length
			}
		case mark == "](":
			p.inDoubt = true
		case mark[0] == '<' && (len(mark) > 2 || strings.EqualFold(line[start:], "<a")):
			out.WriteString("&lt;") // VS Code finds such a link behind a backslash too.
			start++
		case mark[0] == '<' || mark[0] == '!':
			out.WriteByte('\\')
		}
		out.WriteString(line[start:end])
		done = end
	}
}

// codeLength returns how much of a line is code and its closing marks, or 0 if that is not sure: a table's cell can end first.
func codeLength(rest, marks string) int {
	for done := 0; ; {
		at := ticks().FindStringIndex(rest[done:])
		if at == nil {
			return 0
		}
		if done += at[1]; at[1]-at[0] != len(marks) {
			continue
		}
		if code := strings.ToLower(rest[:done]); strings.Contains(code, "|") || strings.Contains(code, "href") {
			return 0
		}
		return done
	}
}

// Inline makes any text a part of a line.
func Inline(s string) string { return new(paragraph).untag(unlink(visibleWords(phrase.Flatten(s)))) }

// Code returns a text as inline code.
func Code(s string) string {
	s = unlink(Visible(phrase.Flatten(s)))
	if s != "" && !strings.Contains(s, "`") {
		return "`" + s + "`"
	}
	marks, _, _ := strings.Cut(Fenced("", s), "\n")
	return marks + " " + s + " " + marks
}

const literalIndent = ">     "

// Literal returns a text as code, to follow a line that starts with ">". No line of it can pass for such a line.
func Literal(s string) string {
	if strings.TrimSpace(s) == "" {
		return ""
	}
	var block strings.Builder
	block.WriteString("\n>")
	for line := range strings.SplitSeq(Visible(strings.Trim(strings.ReplaceAll(s, "\r\n", "\n"), "\n")), "\n") {
		block.WriteString("\n" + strings.TrimRight(literalIndent+unlink(line), " \t"))
	}
	return block.String()
}

// A Fence is the start of a block of code. The zero Fence is none.
type Fence struct {
	indent int // in columns
	marks  string
}

// IsOpen reports whether there is a block.
func (f Fence) IsOpen() bool { return f.marks != "" }

// After returns the block that is open after one more line.
func (f Fence) After(line string) Fence {
	switch {
	case f.IsOpen():
		if bare := strings.Trim(line, " \t\r\n"); !strings.HasPrefix(bare, f.marks) || strings.Trim(bare, f.marks[:1]) != "" || indentOf(line) >= f.indent+4 {
			return f
		}
	case strings.Contains(line, "```") || strings.Contains(line, "~~~"):
		if m := fenceLine().FindStringSubmatch(line); m != nil && (m[2][0] != '`' || !strings.Contains(m[3], "`")) {
			return Fence{columns(m[1]), m[2]}
		}
	}
	return Fence{}
}

// String returns a line that opens or closes the block.
func (f Fence) String() string { return strings.Repeat(" ", f.indent) + f.marks }

func indentOf(line string) int { return columns(line[:len(line)-len(strings.TrimLeft(line, " \t"))]) }

func columns(s string) (n int) {
	for _, c := range s {
		if n++; c == '\t' {
			n += (4 - n%4) % 4
		}
	}
	return n
}

// Prose returns Markdown that somebody else wrote, with all that is the bridge's taken out of its reach:
// its headings are lowered, its quotes and HTML are text, its code ends with it, and no link runs a command.
func Prose(s string) string {
	var lines []string
	var open Fence
	var current paragraph
	followsText := false
	for line := range strings.SplitSeq(strings.TrimRight(visibleWords(s), " \t\n"), "\n") {
		line = unlink(line)
		isBlank := strings.Trim(line, " \t") == ""
		if open.After(line) == open && !isBlank && indentOf(line) < open.indent {
			lines, open = append(lines, open.String()), Fence{} // In a list, such a line ends the code.
		}
		if !followsText {
			current = paragraph{}
		}
		next := open.After(line)
		switch {
		case open.IsOpen() && !next.IsOpen():
			line = open.String()
		case open.IsOpen():
			line = unlike(line)
		case next.IsOpen():
			if followsText && (next.indent > 3 || next.indent != indentOf(line)) {
				lines = append(lines, "") // Else it might go on with the text.
			}
		default:
			line = current.untag(escapeStart(line, followsText))
		}
		lines, open, followsText = append(lines, line), next, !isBlank && !open.IsOpen() && !next.IsOpen()
	}
	if open.IsOpen() {
		lines = append(lines, open.String())
	}
	return strings.Join(lines, "\n")
}

// unlike keeps a line from looking like the user's heading or one of the bridge's lines.
func unlike(line string) string {
	if !strings.ContainsAny(line, "#>") {
		return line
	}
	return lookAlike().ReplaceAllString(line, `$1\$2`)
}

func escapeStart(line string, followsText bool) string {
	if followsText {
		line = underline().ReplaceAllString(line, `$1\$2`)
	}
	if !strings.ContainsAny(line, "#>[") {
		return line
	}
	return headingLine().ReplaceAllString(markedLine().ReplaceAllString(unlike(line), `$1\$2`), "$1###$2$3")
}
