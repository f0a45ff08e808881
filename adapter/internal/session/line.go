package session

import "acpbridge/adapter/internal/phrase"

const maxLine = 120 // characters in a title or an activity

// oneLine makes text fit a title.
func oneLine(text string) string {
	start := phrase.Prefix(text, 16*maxLine)
	line := []rune(phrase.Flatten(start))
	if len(line) > maxLine || len(start) < len(text) {
		return string(line[:min(len(line), maxLine-1)]) + "…"
	}
	return string(line)
}
