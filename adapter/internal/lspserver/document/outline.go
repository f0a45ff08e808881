package document

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"acpbridge/adapter/internal/lazy"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/text"
)

// questionLead names the session too, since each numbers its own questions.
func questionLead(agent, session, id string) string {
	return fmt.Sprintf("> **%s asks** (%s in %s)", markup.Inline(agent), id, session)
}

func promptHeading(turn int) string { return fmt.Sprintf("%s (turn %d)", Heading, turn) }

func agentHeading(agent string) string { return "## " + markup.Inline(agent) }

func heldLead(session string) string { return "> **Held** in " + session + ":" }

var changesLine = lazy.Regexp(`^> \*\*Changes\*\* in turn (\d+) of (\w+)$`)

// An Outline says where the bridge's parts stand in a document as the user has it. Lines count from 0.
type Outline struct {
	Heading int // -1 if it has been deleted
	Changes []Changes
	Folds   []Fold
	leads   []lead
}

// Changes is the list of what one turn changed.
type Changes struct {
	First, Last int
	Session     string
	Turn        int
}

// A Fold is a section, or one of the bridge's paragraphs.
type Fold struct {
	First, Last int
	IsOutput    bool // it is a tool's, and seldom needed
}

type lead struct {
	line int
	text string
}

// HeadingLine returns the line of the last [Heading], or -1.
func HeadingLine(doc *text.Document) int {
	line := doc.LineCount() - 1
	for line >= 0 && !isHeading(doc.Line(line)) {
		line--
	}
	return line
}

var toolLine = lazy.Regexp(`^> \*\*(Read|Edit|Delete|Move|Search|Run|Fetch|Think|Tool|Subagent)\*\*`)

// OutlineOf reads a document.
func OutlineOf(doc *text.Document) Outline {
	o := Outline{Heading: HeadingLine(doc)}
	var open markup.Fence
	section := -1
	for i := 0; i <= o.Heading; i++ {
		switch line := doc.Line(i); {
		case open.IsOpen() && i < o.Heading:
			open = open.After(line)
		case strings.HasPrefix(line, "## "):
			if section >= 0 {
				o.fold(Fold{First: section, Last: i - 2})
			}
			section, o.leads = i, append(o.leads, lead{i, line})
		case strings.HasPrefix(line, ">"):
			first := i
			for strings.HasPrefix(doc.Line(i+1), ">") {
				i++
			}
			o.leads = append(o.leads, lead{first, line})
			o.fold(Fold{first, i, toolLine().MatchString(line)})
			if m := changesLine().FindStringSubmatch(line); m != nil {
				number, _ := strconv.Atoi(m[1]) // One that is too large names no turn.
				o.Changes = append(o.Changes, Changes{first, i, m[2], number})
			}
		default:
			open = open.After(line)
		}
	}
	return o
}

func (o *Outline) fold(f Fold) {
	if f.Last > f.First {
		o.Folds = append(o.Folds, f)
	}
}

// Question returns the line of a question, or else of the heading.
func (o Outline) Question(agent, session, id string) int {
	return o.lineOf(questionLead(agent, session, id))
}

// Held returns the line that tells of a session's held changes, or else that of the heading.
func (o Outline) Held(session string) int { return o.lineOf(heldLead(session)) }

// Answer returns the line on which an agent's part of a turn begins, or else that of the heading.
func (o Outline) Answer(agent string, turn int) int {
	for i, l := range slices.Backward(o.leads) {
		if i > 0 && o.leads[i-1].text == promptHeading(turn) && l.text == agentHeading(agent) {
			return l.line
		}
	}
	return o.Heading
}

func (o Outline) lineOf(start string) int {
	for _, l := range slices.Backward(o.leads) {
		if strings.HasPrefix(l.text, start) {
			return l.line
		}
	}
	return o.Heading
}

var (
	link     = lazy.Regexp(`\[[^\]]*\]\(([^\s)]+)\)`)
	fileName = lazy.Regexp("@\"([^\"]+)\"|@?((?:[A-Za-z]:)?[^\\s:#@`'\"()\\[\\]<>,;*]+)(?:(?::|#L)(\\d+))?")
)

// A Reference is a path or a URI, and a line in it that counts from 1, or 0.
type Reference struct {
	Name string
	Line int
}

// ReferenceAt returns what a line of text refers to at a byte offset. It may be any word.
func ReferenceAt(line string, offset int) Reference {
	for _, m := range link().FindAllStringSubmatchIndex(line, -1) {
		if target := line[m[2]:m[3]]; m[0] <= offset && offset < m[1] {
			if strings.HasPrefix(target, "file:") {
				return Reference{Name: target}
			}
			line, offset = target, 0
			break
		}
	}
	for _, m := range fileName().FindAllStringSubmatchIndex(line, -1) {
		switch {
		case offset < m[0] || offset > m[1]:
		case m[2] >= 0:
			return Reference{Name: line[m[2]:m[3]]}
		case m[6] >= 0:
			number, _ := strconv.Atoi(line[m[6]:m[7]]) // One that is too large is the last line.
			return Reference{line[m[4]:m[5]], number}
		default:
			return Reference{Name: strings.TrimRight(line[m[4]:m[5]], ".?!")}
		}
	}
	return Reference{}
}
