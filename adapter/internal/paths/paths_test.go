//go:build unix

package paths

import "testing"

func TestRel(t *testing.T) {
	for _, test := range []struct {
		dir, path, rel string
		within         bool
	}{
		{"/a/b", "/a/b", ".", true},
		{"/a/b", "/a/b/c/..d", "c/..d", true},
		{"/a/b", "/a/bc", "../bc", false},
		{"/a/b", "/a/b/../c", "../c", false},
		{"", "", ".", false},
	} {
		if rel, within := Rel(test.dir, test.path); rel != test.rel || within != test.within {
			t.Errorf("Rel(%q, %q) = %q, %v; want %q, %v", test.dir, test.path, rel, within, test.rel, test.within)
		}
	}
}

func TestTooWide(t *testing.T) {
	for dir, want := range map[string]bool{"/": true, "/home": true, "/home/me": true, "/home/me/project": false, "/srv": false} {
		if got := TooWide(dir, "/home/me"); got != want {
			t.Errorf("TooWide(%q) = %v", dir, got)
		}
	}
}
