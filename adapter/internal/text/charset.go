package text

import (
	"errors"
	"strings"
	"unicode/utf8"
)

// The reasons why a change would damage a file's encoding. Each reads as a reason to hold that file.
var (
	ErrBytesReplaced  = errors.New("the file is not UTF-8, and the agent replaced some of its characters with U+FFFD")
	ErrBytesDropped   = errors.New("the file is not UTF-8, and the agent dropped some of its characters or wrote ? for them")
	ErrMixedEncodings = errors.New("it would mix UTF-8 and another encoding in one file")
	ErrTranscoded     = errors.New("it changes the file's encoding")
	ErrNotForBuffer   = errors.New("it changes text that is not UTF-8, which cannot be sent to an editor: close the file, then apply")
)

// KeepBytes gives result back what a tool changes in base without meaning to:
// the BOM, the line endings, and bytes that are not UTF-8, where it is certain
// which bytes a U+FFFD stands for. Both may be any file's content.
//
// An error says why the change should not be applied unasked. The text is then
// still the best that could be made of result.
func KeepBytes(base, result string) (string, error) {
	switch {
	case base == result || base == "" || result == "":
		return result, nil
	case utf16Mark(base) != "" || utf16Mark(result) != "":
		return result, checkUTF16(base, result)
	case IsBinary(base) || IsBinary(result):
		if wasDecoded(base, result) {
			return result, ErrBytesReplaced
		}
		return result, nil
	}
	restored, complete := restoreBytes(base, result)
	kept, _ := mergeLines(method{reconcile, markAgent}, base, base, restored)
	if !complete {
		return kept, ErrBytesReplaced
	}
	return kept, checkEncoding(base, kept)
}

// CheckBuffer returns ErrNotForBuffer if the change from base to result cannot
// be made in a buffer that holds current. An editor takes only UTF-8, and shows a
// file in another encoding decoded, so that only its ASCII lines match the file's.
func CheckBuffer(base, current, result string) error {
	if utf8.ValidString(base) && utf8.ValidString(result) {
		return nil
	}
	for _, e := range Edits(base, result, UTF8) {
		if !utf8.ValidString(e.Text) {
			return ErrNotForBuffer
		}
	}
	if utf8.ValidString(current) {
		for removed, added := range replacements(base, result) {
			if !utf8.ValidString(removed) || !utf8.ValidString(added) {
				return ErrNotForBuffer
			}
		}
	}
	return nil
}

// wasDecoded reports whether result is what a lossy decoder leaves of bytes like those of base.
func wasDecoded(base, result string) bool {
	return strings.Contains(result, replacement) && utf8.ValidString(result) && !utf8.ValidString(base)
}

const littleEndian, bigEndian = "\xff\xfe", "\xfe\xff"

func utf16Mark(s string) string {
	if mark := s[:min(2, len(s))]; mark == littleEndian || mark == bigEndian {
		return mark
	}
	return ""
}

func checkUTF16(base, result string) error {
	switch {
	case wasDecoded(base, result):
		return ErrBytesReplaced
	case utf16Mark(base) != utf16Mark(result):
		return ErrTranscoded
	case len(result)%2 != len(base)%2, endsInNarrowLine(result) && !endsInNarrowLine(base):
		return ErrMixedEncodings
	}
	return nil
}

// endsInNarrowLine reports whether a UTF-16 text ends in a newline of one byte, as after "echo >>".
func endsInNarrowLine(s string) bool {
	return strings.HasSuffix(s, "\n") && (utf16Mark(s) == littleEndian || !strings.HasSuffix(s, "\x00\n"))
}

// checkEncoding returns an error if result is not in the encoding of base, or has lost characters of it.
func checkEncoding(base, result string) error {
	baseIsValid, resultIsValid := utf8.ValidString(base), utf8.ValidString(result)
	switch {
	case baseIsValid && (resultIsValid || isASCII(base)):
		return nil
	case baseIsValid && isMostlyUTF8(result):
		return ErrMixedEncodings
	case baseIsValid:
		return ErrTranscoded
	case dropsBytes(base, result):
		return ErrBytesDropped
	case isMostlyUTF8(base) || !addsUTF8(base, result):
		return nil
	case resultIsValid:
		return ErrTranscoded
	}
	return ErrMixedEncodings
}

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf })
}

// isMostlyUTF8 tells UTF-8 with a few stray bytes from another encoding, parts of which are valid by chance.
func isMostlyUTF8(s string) bool {
	lead := 0
	for i, r := range s {
		if r == utf8.RuneError && !strings.HasPrefix(s[i:], replacement) {
			lead--
		} else if r >= utf8.RuneSelf {
			lead++
		}
	}
	return lead > 0 || bomOf(s) != ""
}

// addsUTF8 reports whether result has a new word in UTF-8 that is not ASCII.
func addsUTF8(base, result string) bool {
	isUTF8 := func(word string) bool { return !isASCII(word) && utf8.ValidString(word) }
	known := map[string]bool{}
	for _, word := range words(base) {
		if isUTF8(word) {
			known[word] = true
		}
	}
	// The edits are searched too, for text that was joined to a word in the other encoding.
	texts := []string{result}
	for _, e := range Edits(base, result, UTF8) {
		texts = append(texts, e.Text)
	}
	for _, s := range texts {
		for _, word := range words(s) {
			if isUTF8(word) && !known[word] {
				return true
			}
		}
	}
	return false
}

// dropsBytes reports whether a changed line, or a word of one, comes back without
// its bytes that are not UTF-8, or with "?" for them. Some decoders do that.
func dropsBytes(base, result string) bool {
	for before, after := range replacements(base, result) {
		damaged := map[string]bool{}
		removed := linesAndFields(before)
		for _, s := range removed {
			if !utf8.ValidString(s) {
				damaged[strings.ToValidUTF8(s, "")] = true
				for _, decoded := range decodings(s) {
					damaged[strings.ReplaceAll(decoded, replacement, "?")] = true
				}
			}
		}
		for _, s := range removed {
			delete(damaged, s)
		}
		for _, s := range linesAndFields(after) {
			if s != "" && damaged[s] {
				return true
			}
		}
	}
	return false
}

func linesAndFields(s string) []string {
	parts := strings.Fields(s)
	for line := range strings.Lines(s) {
		parts = append(parts, bare(line))
	}
	return parts
}
