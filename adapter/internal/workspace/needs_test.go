package workspace_test

import (
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"acpbridge/adapter/internal/test/testkit"
)

// owners has the test that each fixture's directory belongs to.
var owners sync.Map

// skipUnlessPossible skips the test that owns dir if this system cannot have an entry of a tree.
func skipUnlessPossible(dir, name, content string) {
	var need testkit.Need
	switch {
	case strings.HasPrefix(content, "-> "):
		need = testkit.Links
	case strings.HasPrefix(content, "+x "):
		need = testkit.Modes
	case !utf8.ValidString(name) || strings.ContainsAny(name, "\t\n\"*?<>|:\\"):
		need = testkit.Names
	default:
		return
	}
	for ; !testkit.Has(need) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if owner, ok := owners.Load(dir); ok {
			testkit.Needs(owner.(testing.TB), need)
		}
	}
}
