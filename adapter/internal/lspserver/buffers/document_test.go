package buffers

import (
	"runtime"
	"testing"
)

func TestFilePath(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("these are paths of Unix")
	}
	for raw, want := range map[string]string{
		"file:///absent/caf%e9":     "/absent/caf\xe9",
		"file:///absent/caf%C3%A9":  "/absent/café",
		"file:///absent/100%25%23":  "/absent/100%#",
		"file:///absent/100%":       "/absent/100%",
		"file:///C:/absent":         "/C:/absent",
		"file://elsewhere/absent/a": "",
		"file://localhost/":         "",
		"file://":                   "",
		"untitled:Untitled-1":       "",
	} {
		if got := FilePath(raw); got != want {
			t.Errorf("%q: got %q, want %q", raw, got, want)
		}
	}
}
