package survey

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"acpbridge/adapter/internal/test/testkit"
)

func newSurvey(t *testing.T) *Survey {
	t.Helper()
	t.Setenv("XDG_CONFIG_HOME", "")
	never := func(string) bool { return false }
	return New(&Policy{Top: t.TempDir(), Home: t.TempDir(), Hidden: never, Shared: never, Revealed: never}, ".", "")
}

func write(t *testing.T, dir, name, content string) {
	t.Helper()
	name = filepath.Join(dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(content), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func copied(n *Node, dir string) (names []string) {
	for i := range n.Children {
		if child := &n.Children[i]; child.Stamp.Mode.IsDir() {
			names = append(names, copied(child, path.Join(dir, child.Name))...)
		} else if child.Class == Copied {
			names = append(names, path.Join(dir, child.Name))
		}
	}
	return names
}

// One survey follows a repository whose files, ignore rules and index keep changing.
func TestAgreesWithGit(t *testing.T) {
	testkit.Needs(t, testkit.Git)
	s, r := newSurvey(t), rand.New(rand.NewPCG(1, 2))
	git := func(args ...string) []string {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = s.Dir(), []string{"HOME=" + s.policy.Home}
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(args, err)
		}
		return strings.Fields(string(out))
	}
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	dir := func() string { return pick(".", "a", "a/b", "b", "b/a", "a/b/c") }
	pattern := func() string {
		return pick("", "", "!") + pick("*.o", "a/", "/b", "b/*", "**/c", "x*", "a/**/y.c", "*", "*/") + pick("\n", "\r\n")
	}
	write(t, s.policy.Home, ".config/git/ignore", "*.swp\n")
	git("init", "-q", "--template=")
	for round := range 60 {
		name := path.Join(dir(), pick("x", "y")+pick(".c", ".o", ".swp"))
		write(t, s.Dir(), name, "")
		write(t, s.Dir(), pick(path.Join(dir(), ".gitignore"), path.Join(dir(), ".gitignore"), ".git/info/exclude"), pattern()+pattern())
		if round%10 == 0 {
			git("add", "-f", name)
		}
		if err := s.Refresh(t.Context()); err != nil {
			t.Fatal(err)
		}
		want, got := git("ls-files", "-co", "--exclude-standard"), copied(&s.Root, ".")
		slices.Sort(want)
		slices.Sort(got)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("round %d (-git +survey):\n%s", round, diff)
		}
		if class := s.policy.Classifier(nil).Class(name, false); (class == Copied) != slices.Contains(want, name) {
			t.Fatalf("round %d: the classifier gives %s class %d", round, name, class)
		}
	}
}

func TestLimitOnFiles(t *testing.T) {
	s := newSurvey(t)
	s.limit.Files = 10
	for i := range 11 {
		write(t, s.Dir(), fmt.Sprintf("d%d/f%d", i%3, i), "")
		if err := s.Refresh(t.Context()); errors.Is(err, ErrTooLarge) != (i == 10) {
			t.Fatalf("with %d files: %v", i+1, err)
		}
	}
}

func TestLargestIgnoredEntriesFallBack(t *testing.T) {
	s := newSurvey(t)
	s.ignoredLimit = Size{Files: 5, Bytes: 100}
	write(t, s.Dir(), ".gitignore", "build\nsmall\n*.img\n")
	write(t, s.Dir(), "disk.img", strings.Repeat("x", 101))
	for dir, count := range map[string]int{"node_modules/m": 9, "build": 4, "small": 2} {
		for i := range count {
			write(t, s.Dir(), fmt.Sprint(dir, "/", i), "")
		}
	}
	check := func(want ...[]string) {
		t.Helper()
		if err := s.Refresh(t.Context()); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, [][]string{s.Shared, s.Linked, s.Omitted}); diff != "" {
			t.Errorf("shared, linked and omitted (-want +got):\n%s", diff)
		}
	}
	for range 2 {
		check([]string{"node_modules"}, []string{"node_modules"}, []string{"build", "disk.img"})
	}
	if err := os.RemoveAll(filepath.Join(s.Dir(), "node_modules/m")); err != nil {
		t.Fatal(err)
	}
	check(nil, nil, []string{"build", "disk.img"})
}
