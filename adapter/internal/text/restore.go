package text

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

const replacement = string(utf8.RuneError)

// word matches U+FFFD and bytes that are not UTF-8 too, which regexp takes for it.
var word = regexp.MustCompile(`[\pL\pN\x{FFFD}]+`)

// restoreBytes undoes the damage of a tool that read base as UTF-8 when it was
// not, and so wrote U+FFFD into result. Lines that are otherwise the same get
// their bytes back, and so do such words on the other lines.
func restoreBytes(base, result string) string {
	if !strings.Contains(result, replacement) || utf8.ValidString(base) {
		return result
	}
	words := damagedWords(base)
	before, after := Lines(base), Lines(result)
	key := func(line string) string { return damaged(bare(line)) }
	i, j := 0, 0
	end := Hunk{len(before), len(before), len(after), len(after)}
	for _, h := range append(Diff(mapLines(before, key), mapLines(after, key)), end) {
		for ; j < h.B0; i, j = i+1, j+1 {
			if utf8.ValidString(after[j]) {
				after[j] = bare(before[i]) + after[j][len(bare(after[j])):]
			}
		}
		for i = h.A1; j < h.B1; j++ {
			after[j] = word.ReplaceAllStringFunc(after[j], func(w string) string {
				if original := words[damaged(w)]; original != "" && utf8.ValidString(w) {
					return original
				}
				return w
			})
		}
	}
	return strings.Join(after, "")
}

// damagedWords maps the damaged form of each word that has one to the word, or
// to "" where several words share a form.
func damagedWords(s string) map[string]string {
	words := map[string]string{}
	for line := range strings.Lines(s) {
		if utf8.ValidString(line) {
			continue
		}
		for _, w := range word.FindAllString(line, -1) {
			form := damaged(w)
			if other, seen := words[form]; seen && other != w {
				words[form] = ""
			} else if form != w {
				words[form] = w
			}
		}
	}
	return words
}

// damaged writes one U+FFFD for each run of bad bytes and of U+FFFD, since
// decoders differ in how many they write.
func damaged(s string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(s, replacement, "\xff"), replacement)
}
