package change

import "strings"

// A Code tells apart the reasons that the program acts on.
type Code uint8

// The codes. Most reasons are only shown, and have the code Other.
const (
	Other       Code = iota
	SameLines        // the user changed the same lines
	WithAnother      // nothing is wrong with this change, but another is held
	AfterTurn        // it was made between turns, and joins the next
)

// wordings has the text with which the reasons of each code begin. A reason is stored and
// sent as its text alone, so these must stay as they are.
var wordings = map[Code]string{
	SameLines:   "you changed the same lines",
	WithAnother: "held together with ",
	AfterTurn:   "it was written after its turn had ended",
}

// A Reason says why a change is not applied. The zero Reason gives none.
type Reason struct {
	Code Code
	Text string
}

// Because returns a reason that is only shown.
func Because(text string) Reason { return Reason{Other, text} }

// Reason returns the usual reason with this code.
func (c Code) Reason() Reason { return Reason{c, wordings[c]} }

// HeldWith returns the reason of the changes that are held for the sake of the named one.
func HeldWith(name string) Reason { return Reason{WithAnother, wordings[WithAnother] + name} }

// IsZero reports whether there is no reason.
func (r Reason) IsZero() bool { return r.Text == "" }

func (r Reason) String() string { return r.Text }

// MarshalText implements [encoding.TextMarshaler].
func (r Reason) MarshalText() ([]byte, error) { return []byte(r.Text), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (r *Reason) UnmarshalText(text []byte) error {
	*r = Parse(string(text))
	return nil
}

// Parse returns the reason that was stored or sent as text.
func Parse(text string) Reason {
	for code, wording := range wordings {
		if strings.HasPrefix(text, wording) {
			return Reason{code, text}
		}
	}
	return Because(text)
}
