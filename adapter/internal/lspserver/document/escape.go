package document

import (
	"regexp"
	"strings"

	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/phrase"
)

// containers matches the marks of the lists that a line is in.
const containers = `^(?:[ \t]*(?:[-+*]|\d{1,9}[.)])[ \t])*[ \t]*`

var (
	fenceLine   = regexp.MustCompile("(" + containers + ")(```+|~~~+)(.*)")
	headingLine = regexp.MustCompile("(" + containers + `)(#{1,3})([ \t]|$)`)
	markedLine  = regexp.MustCompile("(" + containers + `)(>|\[[^\]]*(\]:|$))`) // a quote, or a link's definition
	underline   = regexp.MustCompile(`^([ \t]*)(=+|-+)[ \t]*$`)
	lookAlike   = regexp.MustCompile(`^([ \t]*)(##[ \t]+You\b|> \*\*)`)
	codeOrTag   = regexp.MustCompile("``.*?``|`[^`]*`|\\\\.|<[a-zA-Z/!?]|!\\[")

	colors     = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)
	linkStart  = regexp.MustCompile(`\]\(\s*(?:$|[^\s)]*(?::\S|&#?\w+;|\\))`)
	safeLink   = regexp.MustCompile(`^\]\((?:https?://|[\w/-]*\.[\w./-]+:\d)`)
	editorLink = regexp.MustCompile(`(?i)(<|\]:\s*)(command|vscode[\w-]*|javascript):([^:])`)
)

// visible is [markup.Visible] for words, in which the joiners of emoji and of some scripts are at home.
func visible(s string) string {
	s = strings.ReplaceAll(s, "\r\n", "\n")
	var out strings.Builder
	for {
		i := strings.IndexAny(s, "\u200c\u200d")
		if i < 0 {
			return out.String() + markup.Visible(s)
		}
		end := i + len("\u200d")
		out.WriteString(markup.Visible(s[:i]) + s[i:end])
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
		if link := "](" + parts[i]; linkStart.MatchString(link) && !safeLink.MatchString(link) {
			parts[i] = "] (" + parts[i]
		} else {
			parts[i] = link
		}
	}
	return editorLink.ReplaceAllString(strings.Join(parts, ""), "$1$2 :$3")
}

// untag keeps a line's HTML and images as text, outside its code.
func untag(line string) string {
	if !strings.ContainsAny(line, "<!") {
		return line
	}
	return codeOrTag.ReplaceAllStringFunc(line, func(match string) string {
		if match[0] == '<' || match[0] == '!' {
			return `\` + match
		}
		return match
	})
}

// inline makes any text a part of one of the bridge's lines.
func inline(s string) string { return untag(unlink(visible(phrase.Flatten(s)))) }

// code returns a text as inline code.
func code(s string) string {
	s = unlink(markup.Visible(phrase.Flatten(s)))
	if !strings.Contains(s, "`") {
		return "`" + s + "`"
	}
	ticks, _, _ := strings.Cut(markup.Fenced("", s), "\n")
	return ticks + " " + s + " " + ticks
}

const literalIndent = ">     "

// literal returns a text as code, to follow one of the bridge's lines. No line of it can pass for such a line.
func literal(s string) string {
	if strings.TrimSpace(s) == "" {
		return ""
	}
	var block strings.Builder
	block.WriteString("\n>")
	for line := range strings.SplitSeq(markup.Visible(strings.Trim(strings.ReplaceAll(s, "\r\n", "\n"), "\n")), "\n") {
		block.WriteString("\n" + strings.TrimRight(literalIndent+unlink(line), " \t"))
	}
	return block.String()
}

// A fence is the start of a block of code. The zero fence is none.
type fence struct {
	indent int
	marks  string
}

func openedBy(line string) fence {
	if !strings.Contains(line, "```") && !strings.Contains(line, "~~~") {
		return fence{}
	}
	m := fenceLine.FindStringSubmatch(line)
	if m == nil || m[2][0] == '`' && strings.Contains(m[3], "`") {
		return fence{}
	}
	return fence{len(m[1]), m[2]}
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

func (f fence) closedBy(line string) bool {
	bare := strings.TrimSpace(line)
	return strings.HasPrefix(bare, f.marks) && strings.Trim(bare, f.marks[:1]) == "" && indentOf(line) < f.indent+4
}

func (f fence) closing() string { return strings.Repeat(" ", f.indent) + f.marks }

// prose returns Markdown that somebody else wrote, with all that is the bridge's taken out of its reach:
// its headings are lowered, its quotes and HTML are text, its code ends with it, and no link runs a command.
func prose(s string) string {
	var lines []string
	var open fence
	for line := range strings.SplitSeq(strings.TrimRight(visible(s), " \t\n"), "\n") {
		line = unlink(line)
		if open.marks != "" && !open.closedBy(line) && strings.TrimSpace(line) != "" && indentOf(line) < open.indent {
			lines, open = append(lines, open.closing()), fence{} // In a list, such a line ends the code.
		}
		switch {
		case open.marks != "" && open.closedBy(line):
			line, open = open.closing(), fence{}
		case open.marks != "":
			line = lookAlike.ReplaceAllString(line, `$1\$2`)
		case openedBy(line).marks != "":
			open = openedBy(line)
		default:
			line = proseLine(line, len(lines) > 0 && strings.TrimSpace(lines[len(lines)-1]) != "")
		}
		lines = append(lines, line)
	}
	if open.marks != "" {
		lines = append(lines, open.closing())
	}
	return strings.Join(lines, "\n")
}

func proseLine(line string, followsText bool) string {
	line = markedLine.ReplaceAllString(lookAlike.ReplaceAllString(line, `$1\$2`), `$1\$2`)
	if followsText {
		line = underline.ReplaceAllString(line, `$1\$2`)
	}
	return untag(headingLine.ReplaceAllString(line, "$1###$2$3"))
}

// hiddenAt stands for an "@" in code.
const hiddenAt = "\x00@"

// HideCode returns a prompt in whose blocks of code nothing is a mention: a quoted file may say anything.
func HideCode(prompt string) string {
	var out strings.Builder
	var open fence
	for line := range strings.Lines(prompt) {
		switch {
		case open.marks == "":
			open = openedBy(line)
		case open.closedBy(line):
			open = fence{}
		default:
			line = strings.ReplaceAll(line, "@", hiddenAt)
		}
		out.WriteString(line)
	}
	return out.String()
}

// ShowCode reverses [HideCode].
func ShowCode(prompt string) string { return strings.ReplaceAll(prompt, hiddenAt, "@") }
