package instruction

import (
	"strings"

	"acpbridge/adapter/internal/lazy"
)

// A piece is one line's share of a comment. Its offsets count bytes of that line.
type piece struct {
	line       int
	start, end int    // the comment, delimiters included
	from, to   int    // its words
	words      string // the text from from to to
	opener     string // the delimiter before the words, if this line has it
	closed     bool   // the closing delimiter is on this line
	alone      bool   // no code precedes it
}

// newPiece trims the space around the words.
func newPiece(text string, p piece) piece {
	inner := text[p.from:p.to]
	p.words = strings.TrimSpace(inner)
	p.from += strings.Index(inner, p.words)
	p.to = p.from + len(p.words)
	p.alone = blank(text[:p.start])
	return p
}

// blockClosers maps each opener of a block comment to its closer.
var blockClosers = map[string]string{
	"/*": "*/", "/**": "*/", "/*!": "*/", "{/*": "*/}", "{{/*": "*/}}", "{{!": "}}", "{{!--": "--}}",
	"<!--": "-->", "(*": "*)", "(**": "*)", "{-": "-}", "{#": "#}", "--[[": "]]", "<#": "#>", "<%#": "%>",
	"#=": "=#", "#|": "|#", "@*": "*@", `"""`: `"""`, "'''": "'''",
}

var (
	blockOpener = lazy.Regexp(`^(?:\{{0,2}/\*|/\*[*!]|\{\{!(?:--)?|<!--|\(\*\*?\s|\{-|\{#|--\[\[|<%?#|#[=|]|@\*|"""|''')`)
	// After code, a comment needs a delimiter that few languages use for anything else.
	lineOpener = lazy.Regexp(`^(?://+!?|#+|--+|;+|%+|!)`)
	// At the start of a line, there are also those of Vim script, BASIC, batch files, reStructuredText and Haddock.
	leadingOpener = lazy.Regexp(`^(?://+!?|-- [|^]|(?:#+'?|--+|;+|%+|!|"|'|(?i:@?rem)|::|\.\.)(?:\s|$|AI[:?]))`)
)

// openBlock returns the opener of the block comment with which s starts, or "".
func openBlock(s string) string {
	if s == "" || !strings.ContainsRune(`/{<(-#@"'`, rune(s[0])) {
		return ""
	}
	opener := strings.TrimSpace(blockOpener().FindString(s))
	if opener == "/*" && (strings.HasPrefix(s, "/**") || strings.HasPrefix(s, "/*!")) && !strings.HasPrefix(s, "/**/") {
		return s[:3]
	}
	return opener
}

// commentOn returns the comment that starts on a line, without knowing the language.
// Where several places could be its start, it takes the last, so that no code counts as comment.
func commentOn(src Source, line int) (p piece, ok bool) {
	text := src.Line(line)
	if len(text) > maxLineLength {
		return piece{}, false
	}
	i := indent(text)
	if opener := leadingOpener().FindString(text[i:]); opener != "" && openBlock(text[i:]) == "" && !isCode(text[i:]) {
		opener = strings.TrimSpace(strings.TrimSuffix(strings.TrimSuffix(opener, "AI:"), "AI?"))
		return newPiece(text, piece{line: line, start: i, end: len(text), from: i + len(opener), to: len(text), opener: opener}), true
	}
	for ; i < len(text); i++ {
		spaced := i == 0 || text[i-1] == ' ' || text[i-1] == '\t'
		if opener := openBlock(text[i:]); opener != "" {
			block := blockPiece(text, piece{line: line, start: i, from: i + len(opener), opener: opener}, blockClosers[opener])
			if hasMarker(block.words) && (block.closed || spaced) || !block.closed && block.alone {
				return block, true
			}
			if block.closed {
				i = block.end - 1
			}
		} else if end := stringEnd(text, i); end > i {
			i = end
		} else if opener := trailingOpener(text[i:], spaced); opener != "" && (i == 0 || text[i-1] != ':') {
			p, ok = newPiece(text, piece{line: line, start: i, end: len(text), from: i + len(opener), to: len(text), opener: opener}), true
			if leadMarker().MatchString(p.words) {
				break
			}
			i += len(opener) - 1
		}
	}
	return p, ok
}

func trailingOpener(s string, spaced bool) string {
	if !strings.ContainsRune("/#-;%!", rune(s[0])) {
		return ""
	}
	opener := lineOpener().FindString(s)
	rest := s[len(opener):]
	if strings.HasPrefix(opener, "//") || spaced && (indent(rest) > 0 || leadMarker().MatchString(rest)) {
		return opener
	}
	return ""
}

// isCode reports whether a line that starts like a comment is a heading, a directive or a string.
func isCode(s string) bool {
	switch s[0] {
	case '#':
		return strings.Contains(s, "<!--") || directive().MatchString(s)
	case '"', '\'':
		return stringEnd(s, 0) > 0 && strings.Count(s, s[:1])%2 == 0
	}
	return false
}

var directive = lazy.Regexp(`^#\s+(?:define|include|if|ifn?def|elif|else|endif|pragma|undef)\b.*/[/*]`)

// blockPiece completes a piece of a block comment, which ends at the closer or with the line.
func blockPiece(text string, p piece, closer string) piece {
	p.to, p.end = len(text), len(text)
	if i := strings.Index(text[p.from:], closer); i >= 0 {
		p.to, p.closed = p.from+i, true
		p.end = p.to + len(closer)
	}
	return newPiece(text, p)
}

// stringEnd returns the offset of the quote that closes a string opened at i, or i if none opens there.
func stringEnd(s string, i int) int {
	quote := s[i]
	if quote != '"' && quote != '\'' && quote != '`' {
		return i
	}
	for j := i + 1; j < len(s); j++ {
		switch {
		case s[j] == '\\':
			j++
		case s[j] != quote:
		case quote == '\'' && j+1 < len(s) && 'a' <= s[j+1] && s[j+1] <= 'z':
			return i // an apostrophe, or a lifetime in Rust
		default:
			return j
		}
	}
	return i
}

// commentAround returns the whole comment to which a line belongs: a block, or a run of line comments.
func commentAround(src Source, line int) []piece {
	p, ok := commentOn(src, line)
	switch {
	case ok && p.closed:
		return []piece{p}
	case ok && blockClosers[p.opener] == "":
		return lineComments(src, p)
	}
	for first := line; first >= max(0, line-maxLines); first-- {
		if p, ok := commentOn(src, first); ok && opensBlock(src, p) {
			if block := blockFrom(src, p); len(block) > line-first {
				return block
			}
			break
		}
	}
	return nil
}

func lineComments(src Source, p piece) []piece {
	continues := func(line int) (piece, bool) {
		q, ok := commentOn(src, line)
		return q, ok && q.alone && q.opener == p.opener && max(line-p.line, p.line-line) <= maxLines
	}
	run := []piece{p}
	if !p.alone {
		return run
	}
	for q, ok := continues(p.line - 1); ok; q, ok = continues(q.line - 1) {
		run = append([]piece{q}, run...)
	}
	for q, ok := continues(p.line + 1); ok; q, ok = continues(q.line + 1) {
		run = append(run, q)
	}
	return run
}

// opensBlock reports whether p starts a block that goes on below.
// Triple quotes close as they open, so they count only where a docstring stands.
func opensBlock(src Source, p piece) bool {
	closer := blockClosers[p.opener]
	if closer == "" || p.closed {
		return false
	}
	return closer != p.opener || p.line == 0 || hasMarker(p.words) || strings.HasSuffix(strings.TrimSpace(src.Line(p.line-1)), ":")
}

// blockFrom returns the block that first opens, or nil if it is not closed.
func blockFrom(src Source, first piece) []piece {
	block := []piece{first}
	closer := blockClosers[first.opener]
	for line := first.line + 1; line < min(src.LineCount(), first.line+2*maxLines); line++ {
		text := src.Line(line)
		p := piece{line: line, start: indent(text), from: indent(text)}
		if rest := text[p.from:]; strings.HasPrefix(rest, "*") && !strings.HasPrefix(rest, closer) {
			p.from++
		}
		p = blockPiece(text, p, closer)
		if block = append(block, p); p.closed {
			return block
		}
	}
	return nil
}

func indent(s string) int { return len(s) - len(strings.TrimLeft(s, " \t")) }

func blank(s string) bool { return indent(s) == len(s) }
