// Package instruction finds the comments in which a user speaks to an agent, and removes them again.
//
//	// AI: handle the timeout
//	# handle the timeout AI!
//	/* AI? why does this time out, @codex */
//
// It does not know the file's language. Where it cannot tell comment from code, it takes less.
package instruction

import (
	"slices"
	"strings"

	"acpbridge/adapter/internal/lazy"
)

const (
	maxLines      = 40   // how far a comment is followed, up and down
	maxLineLength = 2000 // longer lines are generated, not written
)

// A Source is a text by lines, such as a text.Document.
type Source interface {
	LineCount() int
	// Line returns a line without its ending, or "" if there is no such line.
	Line(i int) string
}

// An Instruction is a comment, or the part of one, that is meant for an agent.
type Instruction struct {
	Text        string // without delimiters or marker
	Question    bool   // it asks for an answer, not a change
	First, Last int    // its lines

	size   int     // its lines of words
	pieces []piece // what to remove
	whole  bool    // the delimiters go too
}

var (
	leadMarker = lazy.Regexp(`^(@[\w.-]+\s+)?AI([:?])`)
	tailMarker = lazy.Regexp(`(?:^|[\s,.;])AI([!?])$`)
	// forTools matches the start of a comment line that a tool reads, or that is a note of its own.
	forTools = lazy.Regexp(`^(?:[a-z-]+:\S|(?:type|noqa|pylint|fmt|pragma|frozen_string_literal):|nolint|eslint-|prettier-|shellcheck |` +
		`@(?:param|returns?|throws|ts-|type|see|deprecated)|:(?:param|return)|TODO|FIXME|NOTE|Deprecated:|SPDX-|Copyright|[+!#/-]\S)`)
)

func hasMarker(words string) bool {
	return leadMarker().MatchString(words) || tailMarker().MatchString(words)
}

// Find returns the first instruction that has a line from first to last.
func Find(src Source, first, last int) (Instruction, bool) {
	for line := max(0, first-maxLines); line <= min(last+maxLines, src.LineCount()-1); line++ {
		if in, ok := markedOn(src, line, maxLines); ok && in.First <= last && in.Last >= first {
			return in, true
		}
	}
	return Instruction{}, false
}

// markedOn returns the instruction whose marker is on a line, with at most so many lines of words.
func markedOn(src Source, line, size int) (Instruction, bool) {
	if text := src.Line(line); !strings.Contains(text, "AI:") && !strings.Contains(text, "AI!") && !strings.Contains(text, "AI?") {
		return Instruction{}, false
	}
	comment := commentAround(src, line)
	at := slices.IndexFunc(comment, func(p piece) bool { return p.line == line && hasMarker(p.words) })
	if at < 0 {
		return Instruction{}, false
	}
	from, to := paragraph(comment, at, src.Line(comment[len(comment)-1].line+1))
	from, to = max(from, at+1-size), min(to, at+size)
	in := Instruction{pieces: comment[from:to], size: to - from}
	in.Text, in.Question = wording(in.pieces)

	hasWords := func(p piece) bool { return p.words != "" }
	switch isBlock := comment[len(comment)-1].closed; {
	case !isBlock:
		in.whole = true
	case !slices.ContainsFunc(comment[:from], hasWords) && !slices.ContainsFunc(comment[to:], hasWords):
		in.pieces, in.whole = comment, true
	}
	in.First, in.Last = in.pieces[0].line, in.pieces[len(in.pieces)-1].line
	return in, in.Text != ""
}

// paragraph returns the lines of a comment that belong with the marker in comment[at].
// A leading marker takes the lines below it, a trailing one the sentence above it.
func paragraph(comment []piece, at int, code string) (from, to int) {
	belongs := func(p piece) bool {
		return p.words != "" && !hasMarker(p.words) && !forTools().MatchString(p.words) && !documents(p.words, code)
	}
	from, to = at, at+1
	if !leadMarker().MatchString(comment[at].words) {
		for from > 0 && belongs(comment[from-1]) && !strings.HasSuffix(comment[from-1].words, ".") {
			from--
		}
		return from, to
	}
	for to < len(comment) && belongs(comment[to]) {
		to++
	}
	return from, to
}

var declared = lazy.Regexp(`^\s*(?:(?:export|pub|public|async|static)\s+)*(?:func(?:\s*\(.*?\))?|function|fn|def|class|type|struct|interface|var|const|let|package)\s+(\w+)`)

// documents reports whether a comment line opens the documentation of the code below, by starting with its name.
func documents(words, code string) bool {
	name := declared().FindStringSubmatch(code)
	if name == nil {
		return false
	}
	for _, article := range []string{"A ", "An ", "The ", "Package "} {
		words = strings.TrimPrefix(words, article)
	}
	return strings.HasPrefix(words, name[1]+" ")
}

func wording(pieces []piece) (text string, question bool) {
	lines := make([]string, len(pieces))
	for i, p := range pieces {
		lines[i] = p.words
	}
	text = strings.Join(lines, "\n")
	if m := tailMarker().FindStringSubmatch(text); m != nil {
		text, question = strings.TrimRight(text[:len(text)-len("AI!")], " ,"), m[1] == "?"
	}
	if m := leadMarker().FindStringSubmatch(text); m != nil {
		text, question = m[1]+strings.TrimSpace(text[len(m[0]):]), question || m[2] == "?"
	}
	return strings.TrimSpace(text), question
}
