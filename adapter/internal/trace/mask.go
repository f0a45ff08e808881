package trace

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const mask = "***"

// minSecret keeps a value such as "1" or "true" from being masked everywhere.
const minSecret = 6

// A masker finds secrets in three ways: by their known values, by their shape,
// and by the name of the member that holds them.
type masker struct {
	known  *strings.Replacer
	shapes *regexp.Regexp // its groups are kept
	names  *regexp.Regexp
}

func newMasker(secrets []string) *masker {
	// Longest first, or a secret that begins with another would keep its end.
	secrets = slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, s := range secrets {
		if len(s) >= minSecret {
			pairs = append(pairs, s, mask)
		}
	}
	const name = `(?i:api[-_]?key|secret(?:[-_]?(?:access[-_]?)?key)?|passw(?:or)?d|passphrase|credentials?|authorization|cookie|` +
		`(?:access|auth|refresh|session|id|api|bearer)[-_]?token|_token|private[-_]?key)`
	return &masker{
		known: strings.NewReplacer(pairs...),
		names: regexp.MustCompile(name + `$`),
		shapes: regexp.MustCompile(strings.Join([]string{
			`\b((?:Bearer|Basic) )[\w.~+/=-]{12,}`,
			`((?:` + name + `|[?&](?:key|token))=["']?)[^\s&"']{6,}`,
			`(://[^/\s:@]*:)[^/\s@]+(@)`,
			`\b(?:sk-|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AIza|AKIA|ASIA)[\w-]{16,}`,
			`\beyJ[\w-]+\.eyJ[\w-]+\.[\w-]+`,
			`-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY-----|$)`,
		}, "|")),
	}
}

func (m *masker) text(s string) string {
	return m.shapes.ReplaceAllString(m.known.Replace(s), "${1}${2}${3}"+mask+"${4}")
}

// json returns a compact copy of one JSON value, with its members in their order.
func (m *masker) json(message []byte) (jsontext.Value, error) {
	lenient := []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}
	if !jsontext.Value(message).IsValid(lenient...) {
		return nil, errors.New("not JSON")
	}
	var out bytes.Buffer
	dec := jsontext.NewDecoder(bytes.NewReader(message), lenient...)
	enc := jsontext.NewEncoder(&out, lenient...)
	for {
		token, err := dec.ReadToken()
		if errors.Is(err, io.EOF) {
			return bytes.TrimSpace(out.Bytes()), nil
		}
		if err != nil {
			return nil, err
		}
		if token.Kind() == '"' {
			token = jsontext.String(m.member(dec, token.String()))
		}
		if err := enc.WriteToken(token); err != nil {
			return nil, err
		}
	}
}

// member masks the string that dec has just read.
func (m *masker) member(dec *jsontext.Decoder, s string) string {
	if kind, n := dec.StackIndex(dec.StackDepth()); kind == '{' && n%2 == 1 {
		return s // a member's name
	}
	at := dec.StackPointer()
	name := at.LastToken()
	isSetting := strings.Contains(string(at), "/env/") || strings.Contains(string(at), "/headers/")
	if isSetting && name != "name" || m.names.MatchString(name) {
		return mask
	}
	return m.text(s)
}
