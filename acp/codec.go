package acp

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// MaxMessage is the size in bytes of the largest message, in either direction.
const MaxMessage = 64 << 20

// object is a JSON object on its way to the agent.
type object = map[string]any

// codec encodes what is sent. Refusing an oversized message here fails one call
// and leaves the connection up.
type codec struct{}

func (codec) Marshal(v any) ([]byte, error) {
	const envelope = 256 // room for the method and the id
	data, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if len(data) > MaxMessage-envelope {
		return nil, fmt.Errorf("%d bytes is %w", len(data), ErrTooLarge)
	}
	return data, err
}

func (codec) Unmarshal(data []byte, v any) error { return decode(data, v) }

// decode fails on a value of the wrong type. It is for requests, where a
// misread field could do harm.
func decode(data []byte, v any) error {
	return json.Unmarshal(data, v, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

func newDecoder(data []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// salvage decodes what it can, leaving fields of the wrong type zero. It
// reports whether data is JSON at all.
func salvage[T any](data []byte, v *T) bool {
	if decode(data, v) == nil {
		return true
	}
	*v = *new(T)
	utf8, names := jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)
	_ = json.Unmarshal(data, v, utf8, names, jsonv1.ReportErrorsWithLegacySemantics(true)) // These semantics go on after an error.
	return jsontext.Value(data).IsValid(utf8, names)
}

// A list is a JSON array, or the one element that stands in its place. It is
// nil only if it is left out.
type list[T any] []T

func (l *list[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	switch dec.PeekKind() {
	case 'n':
		*l = list[T]{}
		return dec.SkipValue()
	case '[':
		return json.UnmarshalDecode(dec, (*[]T)(l))
	default:
		*l = make(list[T], 1)
		return json.UnmarshalDecode(dec, &(*l)[0])
	}
}

// An integer is a JSON number, with or without quotes.
type integer int64

func (n *integer) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	var f float64
	err := json.UnmarshalDecode(dec, &f, json.StringifyNumbers(dec.PeekKind() == '"'))
	const exact = 1 << 53
	*n = integer(min(max(f, -exact), exact))
	return err
}

// A flag is a capability: true, or an object.
type flag bool

func (f *flag) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	*f = dec.PeekKind() == 't' || dec.PeekKind() == '{'
	return dec.SkipValue()
}
