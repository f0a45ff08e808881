package paths

import (
	"runtime"
	"testing"
)

func TestOfURI(t *testing.T) {
	for _, test := range []struct{ uri, onUnix, onWindows string }{
		{"file:///a%20b/c", "/a b/c", ""},
		{"file://localhost/a", "/a", ""},
		{"file:///C:/a%20b", "/C:/a b", `C:\a b`},
		{"file:///c%3A/a", "/c:/a", `C:\a`},
		{"file://server/share/a", "", `\\server\share\a`},
		{"file://wsl%24/Ubuntu/a", "", `\\wsl$\Ubuntu\a`},
		{"file://", "", ""},
		{"https://example.com/a", "", ""},
	} {
		got, want := OfURI(test.uri), test.onUnix
		if runtime.GOOS == "windows" {
			want = test.onWindows
		}
		if got != want {
			t.Errorf("%s names %q, want %q", test.uri, got, want)
		}
	}
}
