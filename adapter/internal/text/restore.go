package text

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf8"
)

const replacement = string(utf8.RuneError)

// restoreBytes undoes the damage of a tool that read base as UTF-8 when it was
// not, and so wrote U+FFFD into result. It leaves those whose bytes are in
// doubt, and then complete is false.
func restoreBytes(base, result string) (restored string, complete bool) {
	if !strings.Contains(result, replacement) || utf8.ValidString(base) {
		return result, true
	}
	r := restorer{before: Lines(withoutBOM(base)), after: Lines(withoutBOM(result)), complete: true}
	zones := align(shapes(r.before), shapes(r.after)).zones()
	r.learn(zones)
	i, j := 0, 0
	for _, z := range append(zones, block{len(r.before), len(r.before), len(r.after), len(r.after)}) {
		for ; j < z.B0; i, j = i+1, j+1 {
			r.restoreLine(j, func(line string) (string, bool) { return r.unchanged(line, bare(r.before[i])) })
		}
		replaced := r.onlyDamagedLine(z)
		for i = z.A1; j < z.B1; j++ {
			r.restoreLine(j, func(line string) (string, bool) { return r.changed(line, replaced) })
		}
	}
	return bomOf(result) + strings.Join(r.after, ""), r.complete
}

type restorer struct {
	before, after []string
	lines, words  originals
	// witnesses maps a word to the one changed and damaged line of before that has it, or to "".
	witnesses map[string]string
	complete  bool
}

func (r *restorer) learn(zones []block) {
	r.lines, r.words, r.witnesses = newOriginals(), newOriginals(), map[string]string{}
	for _, line := range r.before {
		if isDamaged(line) {
			r.lines.add(bare(line))
			for _, word := range damagedWords(line) {
				r.words.add(word)
			}
		}
	}
	for _, z := range zones {
		for _, line := range r.before[z.A0:z.A1] {
			if !isDamaged(line) {
				continue
			}
			for _, word := range words(line) {
				// Numbers are what an edit most often changes.
				if !isDamaged(word) && strings.Trim(word, "0123456789") != "" {
					setOnce(r.witnesses, word, line)
				}
			}
		}
	}
}

func (r *restorer) restoreLine(j int, restore func(line string) (string, bool)) {
	if line := bare(r.after[j]); strings.Contains(line, replacement) {
		restored, ok := restore(line)
		r.after[j] = restored + r.after[j][len(line):]
		r.complete = r.complete && ok
	}
}

// unchanged restores a line that stands where a line of the same shape stood.
func (r *restorer) unchanged(line, original string) (string, bool) {
	switch {
	case line == original:
		return line, true
	case !utf8.ValidString(line):
		return r.changed(line, original)
	case r.lines.contradicts(line, original):
		return line, false
	}
	return original, true
}

// changed restores a line that moved, or else each word of a line that was edited.
// If it is known which line it replaced, that is given.
func (r *restorer) changed(line, replaced string) (string, bool) {
	if original := r.lines.find(line); original != "" && utf8.ValidString(line) {
		return original, true
	}
	candidates, now := damagedWords(r.origin(line, replaced)), damagedWords(line)
	inPlace := slices.EqualFunc(candidates, now, func(original, word string) bool {
		return shape(original) == shape(word) && !r.words.contradicts(word, original)
	})
	var out strings.Builder
	at, n, complete := 0, 0, true
	for start, word := range words(line) {
		if !isDamaged(word) {
			continue
		}
		original := r.words.find(word)
		switch {
		case !utf8.ValidString(word) && !strings.Contains(word, replacement):
			original = word
		case inPlace:
			original = candidates[n]
		}
		if n++; original == "" {
			complete = false
			continue
		}
		out.WriteString(line[at:start] + original)
		at = start + len(word)
	}
	return out.String() + line[at:], complete
}

// origin returns the line that an edited line was made from, or "" if that is in doubt.
func (r *restorer) origin(line, replaced string) string {
	origin := replaced
	for _, word := range words(line) {
		switch witnessed := r.witnesses[word]; {
		case witnessed == "":
		case origin == "":
			origin = witnessed
		case origin != witnessed:
			return ""
		}
	}
	return origin
}

// onlyDamagedLine returns the damaged line that a zone removes, if it removes one and adds one.
func (r *restorer) onlyDamagedLine(z block) string {
	removed := slices.DeleteFunc(slices.Clone(r.before[z.A0:z.A1]), isIntact)
	added := slices.DeleteFunc(slices.Clone(r.after[z.B0:z.B1]), isIntact)
	if len(removed) != 1 || len(added) != 1 {
		return ""
	}
	return removed[0]
}

// originals finds a line or a word by what a decoder left of it. Where several would do, it holds "".
type originals struct{ byDecoding, byShape map[string]string }

func newOriginals() originals { return originals{map[string]string{}, map[string]string{}} }

func (o originals) add(s string) {
	setOnce(o.byShape, shape(s), s)
	for _, decoded := range decodings(s) {
		setOnce(o.byDecoding, decoded, s)
	}
}

func (o originals) find(damaged string) string {
	if s := o.byDecoding[damaged]; s != "" {
		return s
	}
	return o.byShape[shape(damaged)]
}

// contradicts reports whether the number of U+FFFD in damaged points to another text than original.
func (o originals) contradicts(damaged, original string) bool {
	_, known := o.byDecoding[damaged]
	return known && !slices.Contains(decodings(original), damaged)
}

// setOnce sets m[key] to value, or to "" if it has had another value.
func setOnce(m map[string]string, key, value string) {
	if other, seen := m[key]; seen && other != value {
		value = ""
	}
	m[key] = value
}

// isDamaged reports whether s has U+FFFD, or bytes that a decoder would turn into it.
func isDamaged(s string) bool { return strings.ContainsRune(s, utf8.RuneError) }

func isIntact(s string) bool { return !isDamaged(s) }

// shape writes one U+FFFD for each run of bad bytes and of U+FFFD, since
// decoders differ in how many they write.
func shape(s string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(s, replacement, "\xff"), replacement)
}

func shapes(lines []string) sequence {
	shaped := make([]string, len(lines))
	for i, line := range lines {
		shaped[i] = shape(bare(line))
	}
	return sequenceOf(shaped)
}

// decodings returns what the usual decoders make of s. They write U+FFFD for
// each bad byte, for each run of them, or for each character that breaks off.
func decodings(s string) []string {
	var byCharacter strings.Builder
	for rest := s; rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		for size < len(rest) && !utf8.FullRuneInString(rest[:size+1]) {
			size++
		}
		byCharacter.WriteRune(r)
		rest = rest[size:]
	}
	return []string{string([]rune(s)), strings.ToValidUTF8(s, replacement), byCharacter.String()}
}

// words yields each word of s with its offset. A word is made of letters, digits
// and all that is not ASCII. It takes in a sign such as "\" after a bad byte, since
// in Shift-JIS, GBK and Big5 that can be the second half of a character.
func words(s string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		start, previous := 0, ' '
		for i, r := range s {
			inWord := r >= utf8.RuneSelf || isAlphanumeric(r) || previous == utf8.RuneError && '@' <= r && r <= '~'
			if previous = r; inWord {
				continue
			}
			if start < i && !yield(start, s[start:i]) {
				return
			}
			start = i + 1
		}
		if start < len(s) {
			yield(start, s[start:])
		}
	}
}

func isAlphanumeric(r rune) bool {
	return '0' <= r && r <= '9' || 'A' <= r && r <= 'Z' || 'a' <= r && r <= 'z'
}

func damagedWords(s string) (list []string) {
	for _, word := range words(s) {
		if isDamaged(word) {
			list = append(list, word)
		}
	}
	return list
}
