package setup

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// quote returns s in double quotes, with control characters written by format.
// TOML, Lua and Emacs Lisp differ only in that.
func quote(s, format string) string {
	var b strings.Builder
	b.WriteByte('"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			b.WriteByte('\\')
			b.WriteRune(r)
		case unicode.IsControl(r):
			fmt.Fprintf(&b, format, r)
		default:
			b.WriteRune(r)
		}
	}
	b.WriteByte('"')
	return b.String()
}

func quoteTOML(s string) string { return quote(s, `\u%04x`) }
func quoteLisp(s string) string { return quote(s, `\u%04x`) }
func quoteLua(s string) string  { return quote(s, `\u{%x}`) }

func quoteShell(s string) (string, error) { return syntax.Quote(s, syntax.LangBash) }

// quotePowerShell doubles the typographic single quotes too, since they also end a string.
func quotePowerShell(s string) string {
	return "'" + regexp.MustCompile(`['‘’‚‛]`).ReplaceAllString(s, "$0$0") + "'"
}
