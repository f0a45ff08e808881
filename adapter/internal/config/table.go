package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A document is a TOML file whose faults are collected as it is read, so that
// one run names them all, each with its line.
type document struct {
	name   string
	source []byte
	tables []*table
	faults []fault
}

type fault struct {
	path []string
	err  error
}

// A table gives typed access to one TOML table. A getter leaves its target
// alone if the key is absent, and any key that no getter asked for is unknown.
type table struct {
	doc    *document
	path   []string
	values map[string]any
	known  []string
}

// parseDocument checks the syntax and returns the top table.
func parseDocument(name string, data []byte) (*table, error) {
	source, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	source = bytes.ReplaceAll(source, []byte("\r\n"), []byte("\n")) // also inside multi-line strings
	var values map[string]any
	if err := toml.Unmarshal(source, &values); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			return nil, fmt.Errorf("%s:%d: not valid TOML: %s", name, line, explain(syntax, source))
		}
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	doc := &document{name: name, source: source}
	return doc.open(nil, values), nil
}

// explain adds the cure for the usual slips, and names a character that came with pasted
// text, such as a curly quote or a no-break space. The parser would name its first byte.
func explain(err *toml.DecodeError, source []byte) string {
	cause := strings.TrimPrefix(err.Error(), "toml: ")
	number, column := err.Position()
	lines := strings.Split(string(source), "\n")
	if number > len(lines) || column > len(lines[number-1]) {
		return cause
	}
	before, rest := lines[number-1][:column-1], lines[number-1][column-1:]
	r, size := utf8.DecodeRuneInString(rest)
	switch _, value, inValue := strings.Cut(before, "="); {
	case size > 1:
		return fmt.Sprintf("unexpected character %#U; use plain spaces and straight quotes", r)
	case strings.Contains(value+string(r), `\`):
		return cause + `; put a Windows path in single quotes, as in 'C:\bin\agent.exe'`
	case inValue && !strings.ContainsAny(value+rest, `"'`):
		return cause + "; put text in quotes"
	}
	return cause
}

func (d *document) open(path []string, values map[string]any) *table {
	t := &table{doc: d, path: path, values: values}
	d.tables = append(d.tables, t)
	return t
}

const maxFaults = 10

// err reports the faults, in the file's order. It asks unknown what to say
// about each key that was not read.
func (d *document) err(unknown func(t *table, key string) error) error {
	for _, t := range d.tables {
		slices.Sort(t.known)
		for _, key := range t.keys() {
			if _, known := slices.BinarySearch(t.known, key); !known && len(d.faults) < maxFaults {
				d.faults = append(d.faults, fault{t.at(key), unknown(t, key)})
			}
		}
	}
	if len(d.faults) == 0 {
		return nil
	}
	offsets := keyOffsets(d.source)
	slices.SortStableFunc(d.faults, func(a, b fault) int { return cmp.Compare(offsets.of(a.path), offsets.of(b.path)) })
	var errs []error
	for _, f := range d.faults[:min(len(d.faults), maxFaults)] {
		line := 1 + bytes.Count(d.source[:offsets.of(f.path)], []byte("\n"))
		errs = append(errs, fmt.Errorf("%s:%d: %w", d.name, line, f.err))
	}
	return errors.Join(errs...)
}

func (t *table) at(key string) []string { return append(slices.Clone(t.path), key) }

func (t *table) keys() []string { return slices.Sorted(maps.Keys(t.values)) }

func (t *table) has(key string) bool { return t.values[key] != nil }

func (t *table) fail(key, format string, args ...any) {
	t.doc.faults = append(t.doc.faults, fault{t.at(key), fmt.Errorf("%s: %w", plain(key), fmt.Errorf(format, args...))})
}

// plain returns key as it is written in TOML, which is safe to show.
func plain(key string) string {
	if validName(key) {
		return key
	}
	return fmt.Sprintf("%q", key)
}

// get stores the key's value if it is a T, which want describes.
func get[T any](t *table, key string, target *T, want string) bool {
	t.known = append(t.known, key)
	if !t.has(key) {
		return false
	}
	value, ok := t.values[key].(T)
	if !ok {
		t.fail(key, "must be %s", want)
		return false
	}
	*target = value
	return true
}

func (t *table) text(key string, target *string) bool {
	return get(t, key, target, "a string in quotes")
}

func (t *table) flag(key string, target *bool) {
	get(t, key, target, "true or false, without quotes")
}

func (t *table) count(key string, target *int) {
	const want = "a whole number from 1 to 10000, without quotes"
	var n int64
	if !get(t, key, &n, want) {
		return
	}
	if n < 1 || n > 10000 {
		t.fail(key, "must be %s", want)
		return
	}
	*target = int(n)
}

func (t *table) duration(key string, target *time.Duration) {
	const want = `a positive duration with its unit, in quotes, such as "90s", "10m" or "1h"`
	var s string
	if !get(t, key, &s, want) {
		return
	}
	d, err := time.ParseDuration(s)
	if err != nil || d <= 0 {
		t.fail(key, "must be %s", want)
		return
	}
	*target = d
}

type enum interface {
	~string
	Values() []string
}

func choice[T enum](t *table, key string, target *T) {
	var s string
	if !t.text(key, &s) {
		return
	}
	if err := OneOf("value", s, (*target).Values()); err != nil {
		t.fail(key, "%w", err)
		return
	}
	*target = T(s)
}

// list returns a list of strings, each of which passed check, if there is one.
func (t *table) list(key string, check func(string) error) []string {
	const want = `a list of strings, such as ["a", "b"]`
	var items []any
	get(t, key, &items, want)
	var out []string
	for _, item := range items {
		s, ok := item.(string)
		if !ok {
			t.fail(key, "must be %s", want)
			return nil
		}
		if check != nil {
			if err := check(s); err != nil {
				t.fail(key, "%w", err)
				return nil
			}
		}
		out = append(out, s)
	}
	return out
}

// table returns the table under key; an absent one is empty.
func (t *table) table(key string) *table {
	var values map[string]any
	get(t, key, &values, "a table")
	return t.doc.open(t.at(key), values)
}

// tables returns the list of tables under key.
func (t *table) tables(key string) []*table {
	const want = `a list of tables, such as [{ name = "a" }]`
	var items []any
	get(t, key, &items, want)
	var out []*table
	for i, item := range items {
		values, ok := item.(map[string]any)
		if !ok {
			t.fail(key, "must be %s", want)
			return nil
		}
		out = append(out, t.doc.open(append(t.at(key), index(i)), values))
	}
	return out
}

// pairs returns the table of strings under key, or nil.
func (t *table) pairs(key string) map[string]string {
	inner := t.table(key)
	if len(inner.values) == 0 {
		return nil
	}
	out := make(map[string]string)
	for _, name := range inner.keys() {
		var value string
		inner.text(name, &value)
		out[name] = value
	}
	return out
}
