package review

import (
	"fmt"
	"strings"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/lspserver/buffers"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/text"
)

// A mark's message has so much of the old text. Hover and the diff page have more.
const (
	maxOldLines   = 12
	maxOldColumns = 200
)

// key names a hunk among those of all sessions.
func key(session, hunk string) string { return session + "/" + hunk }

// passageOf returns the mark of a hunk, unless its file has no lines to put one on.
func passageOf(session, agent string, f change.FileDiff, h change.Hunk) (_ buffers.Passage, ok bool) {
	lines := max(1, len(text.Lines(f.After)))
	if h.Whole {
		return buffers.Passage{
			Key: key(session, h.ID), End: lines, Underline: buffers.FirstLine, Message: agent + " " + describeWhole(f),
		}, f.Kind != change.Deleted && !f.Binary
	}
	was, now := changedLines(h.Old, h), changedLines(h.New, h)
	p := buffers.Passage{
		Key: key(session, h.ID), Start: h.New.Start + h.Lead, End: h.New.End - h.Trail,
		Exact: text.SameButForSpacing(strings.Join(was, ""), strings.Join(now, "")),
	}
	switch {
	case len(was) == 0:
		p.Message = fmt.Sprintf("%s added this (+%d)", agent, len(now))
	case len(now) > 0:
		added, removed := text.Stat(h.Old.Text, h.New.Text)
		p.Message = fmt.Sprintf("%s replaced this (+%d -%d). It was:\n%s", agent, added, removed, quote(was))
	default:
		where := "above"
		if h.Trail == 0 && h.Lead > 0 {
			where = "below"
		}
		// What was removed lasts as long as the lines around it stay together.
		p.Start, p.End, p.Underline = max(p.Start-1, 0), min(p.End+1, lines), buffers.LastLine
		p.Message = fmt.Sprintf("%s removed %s %s:\n%s", agent, phrase.Count(len(was), "line"), where, quote(was))
	}
	return p, true
}

func describeWhole(f change.FileDiff) string {
	switch f.Kind {
	case change.Created:
		return fmt.Sprintf("added this file (+%d)", f.Added)
	case change.Renamed:
		return fmt.Sprintf("renamed this file from %s (+%d -%d)", markup.OneLine(f.From, maxOldColumns), f.Added, f.Removed)
	case change.ModeChanged:
		return "set this file's mode"
	}
	return fmt.Sprintf("replaced this file (+%d -%d)", f.Added, f.Removed)
}

// changedLines returns one side of a hunk without its context.
func changedLines(side change.Passage, h change.Hunk) []string {
	lines := text.Lines(side.Text)
	return lines[h.Lead : len(lines)-h.Trail]
}

func quote(lines []string) string {
	var quoted []string
	for _, line := range lines[:min(len(lines), maxOldLines)] {
		line = strings.TrimRight(strings.TrimPrefix(line, text.BOM), "\r\n")
		quoted = append(quoted, markup.Visible(phrase.Clip(line, maxOldColumns)))
	}
	if more := len(lines) - len(quoted); more > 0 {
		quoted = append(quoted, "(and "+phrase.Count(more, "more line")+")")
	}
	return strings.Join(quoted, "\n")
}
