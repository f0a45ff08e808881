// Package render words the tools' results, as text and as JSON, and shortens both to fit
// any host. It has no state and does no I/O.
package render

import (
	"encoding/json"
	"sort"
	"strconv"
	"strings"
	"unicode"

	"acpbridge/adapter/internal/phrase"
)

const (
	// MaxResult bounds each form of a result, in bytes. The strictest host
	// moves anything over 8 KB to a file.
	MaxResult = 7900
	// MaxLine bounds a note, a title or a step, so that one cannot crowd out the rest.
	MaxLine = 600
)

// A form is a result. Its JSON is the structured content, and its text says the same.
type form interface{ text() string }

// size is the length of the longer form, as the host receives it. JSON replaces
// each invalid byte with a character of three, as the conversion to runes does.
func size(f form) int { return max(len(mustJSON(f)), len(string([]rune(f.text())))) }

// A Result is what a tool returns. Either of its forms is enough alone.
type Result struct {
	Text    string
	JSON    json.RawMessage
	IsError bool
}

func resultOf(f form, isError bool) Result { return Result{f.text(), mustJSON(f), isError} }

// A refusal is the result of a call that could not be carried out. It has no
// status, which would be taken for that of the session's turn.
type refusal struct {
	Error string `json:"error"`
}

func (r *refusal) text() string { return r.Error }

// Error gives the reason why a call was refused.
func Error(err error) Result {
	r := &refusal{}
	fit(r, MaxResult, part{whole: len(err.Error()), set: func(n int) { r.Error = abridge(err.Error(), n) }})
	return resultOf(r, true)
}

// A part is a piece of a form that can be shortened.
type part struct {
	whole int         // its length in bytes or items
	set   func(n int) // puts n of them in the form, with a word on what is left out
	share int         // the percentage of the limit that it may take before the later parts have had theirs; 0 for no bound
}

// fit fills f with as much of its parts as limit allows. They are served in
// order, each up to its share; then what is left goes to them in order again.
func fit(f form, limit int, parts ...part) {
	total := 0
	for _, p := range parts {
		total += p.whole
	}
	if total <= limit {
		for _, p := range parts {
			p.set(p.whole)
		}
		if size(f) <= limit {
			return
		}
	}

	taken := make([]int, len(parts))
	grow := func(i, room int) {
		p, least := parts[i], taken[i]
		fits := func(n int) bool { p.set(n); return size(f) <= room }
		// The whole is tried first: it needs no word on what is left out.
		if p.whole <= room && fits(p.whole) {
			taken[i] = p.whole
			return
		}
		taken[i] += sort.Search(max(0, min(p.whole, room)-least), func(n int) bool { return !fits(least + n + 1) })
		p.set(taken[i])
	}
	for _, p := range parts {
		p.set(0)
	}
	for i, p := range parts {
		room := limit
		if p.share > 0 {
			room = min(limit, size(f)+limit*p.share/100)
		}
		grow(i, room)
	}
	for i, p := range parts {
		if p.share > 0 && taken[i] < p.whole {
			grow(i, limit)
		}
	}
}

// listPart shortens a list from its end, and counts what is left out.
// Items that could never fit are not tried, so a long list costs no more than a short one.
func listPart[S ~[]T, T any](all []T, shown *S, omitted *int, share int) part {
	most := 0
	for room := MaxResult; most < len(all); most++ {
		if room -= len(mustJSON(all[most])); room < 0 {
			break
		}
	}
	return part{whole: most, share: share, set: func(n int) { *shown, *omitted = all[:n], len(all)-n }}
}

// textPart shortens a text from its end, and counts the bytes that are left out.
func textPart(all string, shown *string, omitted *int, share int) part {
	return part{whole: len(all), share: share, set: func(n int) {
		*shown = phrase.Prefix(all, n)
		*omitted = len(all) - len(*shown)
	}}
}

// abridge keeps about n bytes from the two ends of an error, which has its cause
// at the start and its cure, or the agent's last words, at the end.
func abridge(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return phrase.Prefix(s, n/2) + " … " + s[len(phrase.Prefix(s, len(s)-n/2)):]
}

// escaped quotes a name that could otherwise pass for several lines of a result.
func escaped(s string) string {
	if strings.ContainsFunc(s, unicode.IsControl) {
		return strconv.Quote(s)
	}
	return s
}

// mustJSON encodes a value of this package's making.
func mustJSON(v any) json.RawMessage {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}
