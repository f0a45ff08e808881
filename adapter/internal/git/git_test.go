package git

import "testing"

func TestIndexHasANameThatTheDiskSpellsWithSeparateAccents(t *testing.T) {
	index := Index{"caf\u00e9/menu", "the\u0301"}
	for name, want := range map[string]bool{"cafe\u0301": true, "cafe\u0301/menu": true, "the\u0301": true, "cafe": false} {
		if got := index.Has(name); got != want {
			t.Errorf("%+q: got %v", name, got)
		}
	}
}
