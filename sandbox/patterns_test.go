package sandbox

import "testing"

func TestPatterns(t *testing.T) {
	p, err := NewPatterns("*.pem", "secrets/**", "/build", "private/", "./docs/draft-*", "a/**/z")
	if err != nil {
		t.Fatal(err)
	}
	for rel, want := range map[string]bool{
		"k.pem": true, "x/y/.k.PEM": true, "k.pem/inner": true, "k.pem.txt": false,
		"secrets": true, "Secrets/a/b": true, "x/secrets/a": false, "secrets2": false,
		"build/out": true, "x/build": false, "x/private/y": true,
		"docs/draft-1/a": true, "docs/final": false, "a/z": true, "a/b/c/z/y": true,
	} {
		if got := p.Match(rel); got != want {
			t.Errorf("Match(%q) = %v", rel, got)
		}
	}
}

func TestPatternsThatCouldHideNothingAreRefused(t *testing.T) {
	for _, glob := range []string{"", "/", "[a", "../x", "~/.ssh", "!keep", "a//b"} {
		if _, err := NewPatterns(glob); err == nil {
			t.Errorf("NewPatterns(%q) succeeded", glob)
		}
	}
}
