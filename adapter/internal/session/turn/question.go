package turn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"acpbridge/adapter/internal/phrase"
)

// QuestionTimeout is how long a question waits before it is rejected.
const QuestionTimeout = 10 * time.Minute

// ErrStaleQuestion means that an answer came too late, or names no question.
var ErrStaleQuestion = errors.New("no such request is waiting")

// A Question is a request for permission, or for information, that waits for an answer.
type Question struct {
	ID     string `json:"id"`               // unique in the session
	Title  string `json:"title"`            // one line
	Detail string `json:"detail,omitempty"` // the whole command, the diff, the plan, or the agent's message
	URL    string `json:"url,omitempty"`    // a page that the agent wants the user to visit
	// Schema, a flat JSON Schema object, describes the values that the agent asks for.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Options, if there are any, are what allowing must choose from. With a Schema too, values may be given instead.
	Options []Option `json:"options,omitempty"`

	Kind QuestionKind `json:"-"`
	// Grant names what Answer.Session would allow for the session. It is empty if that cannot be done.
	Grant string `json:"-"`
	// Offset is where the transcript has a plan, or a command too long for the title; else 0.
	Offset int64 `json:"-"`
	// Open ends when the question is answered, by anybody, or withdrawn.
	Open context.Context `json:"-"`
}

// A QuestionKind says what a question is about.
type QuestionKind int

// The kinds of question.
const (
	PermissionQuestion QuestionKind = iota // an edit, a fetch or another tool
	CommandQuestion
	PlanQuestion // a change of mode, usually to carry out the plan in Detail
	ChoiceQuestion
	FormQuestion
	VisitQuestion
)

// An Option is one answer that the agent offers.
type Option struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

// Label returns the option's name, and its description if it has one.
func (o Option) Label() string {
	if o.Description == "" {
		return o.Name
	}
	return o.Name + " (" + o.Description + ")"
}

// While returns a context that ends with ctx, or when the question is no longer open.
func (q *Question) While(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(q.Open, cancel)
	return ctx, func() { stop(); cancel() }
}

// An Answer settles a Question.
type Answer struct {
	Allow   bool
	Session bool   // also allow the same command for the rest of the session
	Option  string // the id, or else the name, of one of the question's options
	Values  map[string]any
	By      string // who answered and how, for the transcript
}

// check refuses an answer that does not fit the question, and returns the option that it chooses.
func (q *Question) check(a Answer) (Option, error) {
	switch {
	case !a.Allow:
		return Option{}, nil
	case a.Option == "" && (len(q.Options) == 0 || q.Schema != nil && len(a.Values) > 0):
		return Option{}, q.checkValues(a, true)
	case len(q.Options) == 0:
		return Option{}, fmt.Errorf("request %s has no options; leave out the option", q.ID)
	}
	i := slices.IndexFunc(q.Options, func(o Option) bool { return o.ID == a.Option })
	if i < 0 {
		i = slices.IndexFunc(q.Options, func(o Option) bool { return strings.EqualFold(o.Name, a.Option) })
	}
	if i >= 0 {
		return q.Options[i], q.checkValues(a, false)
	}
	choices := make([]string, len(q.Options))
	for i, o := range q.Options {
		choices[i] = fmt.Sprintf("%q (%s)", o.ID, o.Name)
	}
	return Option{}, fmt.Errorf("request %s needs one of its options: %s; or reject it", q.ID, phrase.Some(choices, 20))
}

func (q *Question) optionNames() (names []string) {
	for _, o := range q.Options {
		names = append(names, o.Name)
	}
	return names
}

func (q *Question) optionLabels() (labels []string) {
	for _, o := range q.Options {
		labels = append(labels, o.Label())
	}
	return labels
}

// checkValues refuses to accept a form whose values do not fit it.
func (q *Question) checkValues(a Answer, whole bool) error {
	// A schema that cannot be used requires nothing: the agent judges the values.
	var form jsonschema.Schema
	if json.Unmarshal(q.Schema, &form) != nil {
		return nil
	}
	for _, field := range form.Required {
		if _, ok := a.Values[field]; !ok && whole {
			return fmt.Errorf("request %s needs a value for %q; send it in values, or reject the request", q.ID, field)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.Values)) {
		field := form.Properties[name]
		if field == nil {
			return fmt.Errorf("request %s has no field %q; send only those of its schema", q.ID, phrase.Title(name))
		}
		if resolved, err := field.Resolve(nil); err == nil {
			if err := resolved.Validate(a.Values[name]); err != nil {
				return fmt.Errorf("the value for %q does not fit request %s: %s", phrase.Title(name), q.ID, phrase.Title(err.Error()))
			}
		}
	}
	return nil
}
