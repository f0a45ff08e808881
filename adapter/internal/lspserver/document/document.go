// Package document draws a conversation as Markdown, and reads back what the user has made of it. It does no I/O.
//
// A document is a history, the line [Heading], and the user's draft. In the history, only the bridge
// writes headings above level four and lines that start with ">".
package document

import (
	"cmp"
	"strings"
	"unicode"

	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/text"
)

const (
	// Suffix ends the name of a document's file.
	Suffix = ".acp.md"
	// Heading is the line under which the user writes. Sent prompts have other headings,
	// so that deleting this one cannot turn the history into a draft.
	Heading = "## You"

	emptyDraft = "\n" // a line for the cursor
)

// Parts are the text of a document, with "\n" for every line ending.
type Parts struct {
	History string // whole lines
	Draft   string
}

// Split divides a text at its last heading. Without one, all of it is history.
func Split(s string) Parts {
	history, _, draft, found := cut(strings.ReplaceAll(strings.TrimPrefix(s, text.BOM), "\r\n", "\n"))
	if !found {
		return Parts{strings.TrimLeft(strings.TrimRight(history, "\n")+"\n\n", "\n"), emptyDraft}
	}
	return Parts{history, draft}
}

func cut(s string) (history, heading, draft string, found bool) {
	for end := len(s); ; {
		i := strings.LastIndex(s[:end], Heading)
		if i < 0 {
			return s, "", "", false
		}
		line, rest, _ := strings.Cut(s[i:], "\n")
		if (i == 0 || s[i-1] == '\n') && isHeading(line) {
			return s[:i], s[i : len(s)-len(rest)], rest, true
		}
		end = i
	}
}

func isHeading(line string) bool { return strings.TrimRight(line, " \t\r") == Heading }

// Prompt returns what sending the draft would send.
func (p Parts) Prompt() string { return strings.TrimSpace(p.Draft) }

// Into returns the text that was split, changed to these parts. A part that is the same keeps its bytes.
func (p Parts) Into(s string) string {
	was := Split(s)
	history, heading, draft, found := cut(s)
	respell := strings.NewReplacer("\n", text.Ending(s)).Replace
	if found && p == was {
		return s
	}
	if !found || p.History != was.History {
		history = respell(p.History)
	}
	if !found || p.Draft != was.Draft {
		heading, draft = respell(Heading+"\n"), respell(p.Draft)
	}
	return history + heading + draft
}

// Edits returns the edits from one text to another. None moves the heading over the cursor, as a plain
// diff would when a prompt passes from the draft into the history.
func Edits(before, after string, encoding text.Encoding) []text.Edit {
	history, heading, draft, found := cut(before)
	newHistory, newHeading, newDraft, _ := cut(after)
	if !found {
		return text.Edits(before, after, encoding)
	}
	edits := text.Edits(history+heading, newHistory+heading, encoding)
	above := strings.Count(history, "\n")
	for _, e := range text.Edits(heading+draft, newHeading+newDraft, encoding) {
		e.Range.Start.Line += above
		e.Range.End.Line += above
		edits = append(edits, e)
	}
	return edits
}

// Without returns the parts with a prompt taken from the start of the draft. A prompt that has been edited since stays.
func (p Parts) Without(prompt string) Parts {
	if rest, found := strings.CutPrefix(strings.TrimLeftFunc(p.Draft, unicode.IsSpace), prompt); found {
		p.Draft = cmp.Or(strings.TrimLeftFunc(rest, unicode.IsSpace), emptyDraft)
	}
	return p
}

// With returns the parts with a paragraph at the end of the draft, unless it is there already.
func (p Parts) With(paragraph string) Parts {
	if !strings.Contains(p.Draft, paragraph) {
		p.Draft = markup.Paragraphs(p.Draft, paragraph) + "\n" + emptyDraft
	}
	return p
}

// maxQuote is how much of a selection goes into a draft.
const maxQuote = 32 << 10

// Quote returns a selection as a paragraph of a draft.
func Quote(source, language, selected string) string {
	var lines strings.Builder
	for line := range strings.Lines(phrase.Clip(strings.ReplaceAll(selected, "\r\n", "\n"), maxQuote)) {
		if isHeading(strings.TrimSuffix(line, "\n")) {
			lines.WriteString(" ")
		}
		lines.WriteString(strings.ReplaceAll(line, "\r", `\r`))
	}
	return strings.NewReplacer("\n", `\n`, "\r", `\r`).Replace(source) + "\n" + markup.Fenced(language, lines.String())
}

// A Frame is what stands around the turns, and is in no log.
type Frame struct {
	Project string
	Queued  []string // prompts that wait for the running turn
	Unsent  []string // prompts that were queued, and then dropped
	Held    []Held
	Problem string // why an agent or a turn did not start

	Activity                                    string // of the running turn
	Session, Agent, Remote, Model, Mode, Effort string // of the next prompt
}

// Held says why a session's changes wait.
type Held struct{ Session, Reason string }

const welcome = "> Write under the last heading, then choose Send among the code actions.\n" +
	"> `@` names a file or an agent, and `/` starts a command."

// Draw returns the history part of a document.
func (h *History) Draw(f Frame) string {
	parts := append([]string{"# " + markup.Inline(f.Project), cmp.Or(h.earlierLinks(), welcome)}, h.paragraphs()...)
	for _, prompt := range f.Queued {
		parts = append(parts, Heading+" (queued)", markup.Prose(prompt))
	}
	for _, prompt := range f.Unsent {
		parts = append(parts, Heading+" (not sent)", markup.Prose(prompt))
	}
	for _, held := range f.Held {
		parts = append(parts, heldLead(held.Session)+" "+markup.Inline(held.Reason))
	}
	if f.Problem != "" {
		parts = append(parts, "> **Cannot start**"+markup.Literal(f.Problem))
	}
	return markup.Paragraphs(append(parts, f.status())...) + "\n\n"
}

func (f Frame) status() string {
	if f.Agent == "" {
		return ""
	}
	facts := []string{f.Agent}
	for _, fact := range [][2]string{{"on", f.Remote}, {"model", f.Model}, {"mode", f.Mode}, {"effort", f.Effort}, {"session", f.Session}} {
		if fact[1] != "" {
			facts = append(facts, fact[0]+" "+fact[1])
		}
	}
	if f.Activity != "" {
		facts = append(facts, strings.TrimSuffix(f.Activity, "…")+"…")
	}
	return "> To " + markup.Inline(strings.Join(facts, " · "))
}
