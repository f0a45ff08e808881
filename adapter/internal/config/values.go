package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Permissions is the policy that answers an agent's permission requests.
type Permissions string

// The policies.
const (
	Ask          Permissions = "ask"
	ApproveAll   Permissions = "approve-all"
	ApproveReads Permissions = "approve-reads"
	DenyAll      Permissions = "deny-all"
)

// Values lists the policies.
func (Permissions) Values() []string { return names(Ask, ApproveAll, ApproveReads, DenyAll) }

// View says where an agent works: in a copy of the workspace, or in the workspace itself.
type View string

// The views.
const (
	Mirror View = "mirror"
	Direct View = "direct"
)

// Values lists the views.
func (View) Values() []string { return names(Mirror, Direct) }

// Contain says whether agents run inside bubblewrap.
type Contain string

// The settings of containment.
const (
	ContainAuto    Contain = "auto"
	ContainRequire Contain = "require"
	ContainOff     Contain = "off"
)

// Values lists the settings.
func (Contain) Values() []string { return names(ContainAuto, ContainRequire, ContainOff) }

// Edits says what becomes of the changes of a turn that an editor started.
type Edits string

// The fates of an editor's changes.
const (
	EditsApply   Edits = "apply"
	EditsPropose Edits = "propose"
)

// Values lists the fates.
func (Edits) Values() []string { return names(EditsApply, EditsPropose) }

// Result is what a code action produces.
type Result string

// The results of an action.
const (
	ResultEdit        Result = "edit"
	ResultAnswer      Result = "answer"
	ResultDiagnostics Result = "diagnostics"
)

// Values lists the results.
func (Result) Values() []string { return names(ResultEdit, ResultAnswer, ResultDiagnostics) }

func names[T ~string](values ...T) []string {
	out := make([]string, len(values))
	for i, v := range values {
		out[i] = string(v)
	}
	return out
}

// OneOf returns nil if word is among the known ones, and otherwise an error
// that calls it an unknown noun and gives the nearest right one.
func OneOf(noun, word string, known []string) error {
	if slices.Contains(known, word) {
		return nil
	}
	return fmt.Errorf("unknown %s %q; %s", noun, word, advise(word, known))
}

func advise(word string, known []string) string {
	if near := nearest(word, known); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return "use one of: " + strings.Join(known, ", ")
}

// nearest returns the known word that word is a slip for, if there is one.
func nearest(word string, known []string) string {
	word = strings.ToLower(word)
	best, least := "", min(len(word)/3+2, 5)
	for _, k := range known {
		if len(word) > 2*len(k)+2 {
			continue
		}
		if d := levenshtein.ComputeDistance(word, strings.ToLower(k)); d < least {
			best, least = k, d
		}
	}
	return best
}
