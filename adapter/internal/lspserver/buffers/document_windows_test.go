package buffers

import (
	"net/url"
	"path/filepath"
	"strings"
	"testing"
)

func TestEachEditorsSpellingOfADriveNamesOneFile(t *testing.T) {
	want := filepath.Join(RealPath(t.TempDir()), "a b.txt")
	drive, rest := want[:1], (&url.URL{Path: filepath.ToSlash(want[2:])}).EscapedPath()
	for _, start := range []string{drive + ":", strings.ToLower(drive) + ":", strings.ToLower(drive) + "%3A", drive + "%3a"} {
		raw := "file:///" + start + rest
		if got := FilePath(raw); got != want {
			t.Errorf("%s: got %q, want %q", raw, got, want)
		}
		if got, want := IDOf(raw), IDOf("file://localhost/"+drive+":"+rest); got != want {
			t.Errorf("%s has the ID %s, want %s", raw, got, want)
		}
	}
	if got := FilePath("file:///no/drive"); got != "" {
		t.Errorf("a URI without a drive names %q", got)
	}
}
