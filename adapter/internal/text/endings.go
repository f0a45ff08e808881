package text

import "strings"

// BOM is the UTF-8 byte order mark.
const BOM = "\ufeff"

// Ending returns the line ending that most lines of s have: "\r\n" or "\n".
func Ending(s string) string {
	if 2*strings.Count(s, "\r\n") > strings.Count(s, "\n") {
		return "\r\n"
	}
	return "\n"
}

// Same reports whether a and b differ at most in their BOM, line endings and
// final newline, which editors change on their own.
func Same(a, b string) bool {
	return a == b || strings.TrimSuffix(plain(a), "\n") == strings.TrimSuffix(plain(b), "\n")
}

// plain returns s with no BOM and with "\n" for every line ending.
func plain(s string) string {
	return strings.ReplaceAll(withoutBOM(s), "\r\n", "\n")
}

func bomOf(s string) string {
	if strings.HasPrefix(s, BOM) {
		return BOM
	}
	return ""
}

func withoutBOM(s string) string { return strings.TrimPrefix(s, BOM) }

func lacksFinalNewline(s string) bool {
	return withoutBOM(s) != "" && !strings.HasSuffix(s, "\n")
}

// sameEndings reports whether a and b have one line ending throughout.
func sameEndings(a, b string) bool {
	crlf := strings.Count(a, "\r\n") + strings.Count(b, "\r\n")
	return crlf == 0 || crlf == strings.Count(a, "\n")+strings.Count(b, "\n")
}
