package text_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"acpbridge/adapter/internal/test/testkit"
	"acpbridge/adapter/internal/text"
)

func TestTakesBack(t *testing.T) {
	for _, tt := range []struct {
		name, earlier, later, result string
		want                         bool
	}{
		{"drops a new line", "a\nb\n", "a\nx\nb\n", "A\nb\n", true},
		{"restores a changed line", "a\nb\nc\n", "A\nb\nC\n", "A\nb\nc\n", true},
		{"restores a deleted line", "a\nb\nc\n", "a\nc\n", "a\nb\nc\nd\n", true},
		{"changes the lines around", "a\nb\nc\n", "a\nB\nc\n", "A\nB\nC\n", false},
		{"adds after a new line", "a\n", "a\nx\n", "a\nx\ny\n", false},
		{"deletes beside a deletion", "a\nb\nc\n", "a\nc\n", "a\n", false},
		{"has other line endings", "a\r\n", "\ufeffa\r\nx\r\n", "a\nx", false},
	} {
		if got := text.TakesBack(tt.earlier, tt.later, tt.result); got != tt.want {
			t.Errorf("a result that %s: got %v", tt.name, got)
		}
	}
}

func TestMerge(t *testing.T) {
	conflict := func(yours, agent string) string {
		return "<<<<<<< yours\n" + yours + "=======\n" + agent + ">>>>>>> agent\n"
	}
	for _, tt := range []struct{ name, base, current, result, want string }{
		{"apart", "a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n", "A\nb\nC\n"},
		{"neighbours", "a\nb\nc\n", "a\nB\nc\n", "A\nb\nC\n", "A\nB\nC\n"},
		{"typed above a change", "a\nb\n", "a\nx\nb\n", "a\nB\n", "a\nx\nB\n"},
		{"typed below a change", "a\nb\n", "a\nx\nb\n", "A\nb\n", "A\nx\nb\n"},
		{"typed below a deletion", "a\nb\n", "a\nx\nb\n", "b\n", "x\nb\n"},
		{"same change", "a\nb\n", "a\nB\n", "a\nB\n", "a\nB\n"},
		{"same deletion among repeats", "a\nx\nx\nb\n", "A\nx\nb\n", "a\nx\nb\n", conflict("A\n", "a\n") + "x\nb\n"},
		{"same line", "a\nb\nc\n", "a\nx\nc\n", "a\ny\nc\n", "a\n" + conflict("x\n", "y\n") + "c\n"},
		{"same place", "a\n", "a\nx\n", "a\ny\n", "a\n" + conflict("x\n", "y\n")},
		{"changed and deleted", "a\nb\n", "a\nB\n", "a\n", "a\n" + conflict("B\n", "")},
		{"insertion already there", "a\nb\n", "A\nx\nb\n", "a\nx\nb\n", conflict("A\n", "a\n") + "x\nb\n"},
		{"conflict at an open end", "a", "x", "y", conflict("x\n", "y\n")},
		{"CRLF rewritten as LF", "a\r\nb\r\n", "a\r\nb\r\n", "a\nB\nc\n", "a\r\nB\r\nc\r\n"},
		{"mixed endings", "a\r\nb\nc\n", "a\r\nb\nc\n", "a\nb\nC\n", "a\r\nb\nC\n"},
		{"BOM dropped", "\ufeffa\nb\n", "\ufeffa\nb\n", "A\nb\n", "\ufeffA\nb\n"},
		{"BOM not in the buffer", "\ufeffa\n", "a\n", "\ufeffA\n", "A\n"},
		{"no final newline", "a\nb", "a\nb", "A\nb", "A\nb"},
		{"appended to an open end", "a\r\nb", "a\r\nb", "a\nb\nc", "a\r\nb\r\nc"},
		{"final newline added by the editor", "a\nb", "a\nb\n", "a\nB", "a\nB\n"},
		{"final newline added by the agent", "a", "a", "a\n", "a\n"},
		{"new file", "", "", "\ufeffa\r\nb\n", "\ufeffa\r\nb\n"},
		{"Latin-1 line", "\xe9\n\xe8\nb\n", "\xe9\n\xe8\nb\n", "\ufffd\n\ufffd\nB\n", "\xe9\n\xe8\nB\n"},
		{"Latin-1 word", "caf\xe9 = 1\n", "caf\xe9 = 1\n", "caf\ufffd = 2\n", "caf\xe9 = 2\n"},
		{"Latin-1 changed on purpose", "\xe9\n", "\xe9\n", "\xe8\n", "\xe8\n"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got, conflicts := text.Merge(tt.base, tt.current, tt.result)
			if got != tt.want || conflicts != strings.Count(tt.want, "<<<<<<<") || text.HasMarkers(got) != (conflicts > 0) {
				t.Errorf("Merge = %q with %d conflicts, want %q", got, conflicts, tt.want)
			}
		})
	}
}

// mutate replaces, inserts and deletes a few runs of lines. New lines are distinct.
func mutate(r *rand.Rand, lines []string, author string) []string {
	lines = slices.Clone(lines)
	for n := range 1 + r.IntN(3) {
		at := r.IntN(len(lines) + 1)
		var fresh []string
		for k := range r.IntN(3) {
			fresh = append(fresh, fmt.Sprintf("%s %d.%d\n", author, n, k))
		}
		lines = slices.Replace(lines, at, min(at+r.IntN(3), len(lines)), fresh...)
	}
	return lines
}

func numbered(n int) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = fmt.Sprintf("line %d\n", i)
	}
	return lines
}

// TestMergeAgreesWithGit gives git many cases in each file, fenced by lines
// that no side changes, so that 10,000 cases cost few processes.
func TestMergeAgreesWithGit(t *testing.T) {
	testkit.Needs(t, testkit.Git)
	const cases, batch = 10_000, 250
	const fence = "fence a\nfence b\nfence c\nfence d\nfence e\n"
	r := rand.New(rand.NewPCG(1, 2))
	dir, clean := t.TempDir(), 0
	for range cases / batch {
		var current, base, result []string
		for n := range batch {
			lines := numbered(4 + r.IntN(30))
			tagged := func(lines []string) string {
				return strings.ReplaceAll(strings.Join(lines, ""), "\n", fmt.Sprintf(" of %d\n", n))
			}
			base = append(base, tagged(lines))
			current = append(current, tagged(mutate(r, lines, "user")))
			result = append(result, tagged(mutate(r, lines, "agent")))
		}
		for name, parts := range map[string][]string{"current": current, "base": base, "result": result} {
			var all strings.Builder
			for n, part := range parts {
				all.WriteString(part + strings.ReplaceAll(fence, "\n", fmt.Sprintf(" %d\n", n)))
			}
			if err := os.WriteFile(filepath.Join(dir, name), []byte(all.String()), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		git := exec.Command("git", "merge-file", "-p", "current", "base", "result")
		git.Dir, git.Env = dir, []string{"HOME=" + dir}
		out, err := git.Output() // the status counts conflicts
		rest := string(out)
		for n := range batch {
			want, after, found := strings.Cut(rest, strings.ReplaceAll(fence, "\n", fmt.Sprintf(" %d\n", n)))
			if !found {
				t.Fatalf("git lost the fence after case %d: %v", n, err)
			}
			if rest = after; strings.Contains(want, "<<<<<<<") {
				continue
			}
			clean++
			if got, _ := text.Merge(base[n], current[n], result[n]); got != want {
				t.Fatalf("base %q\ncurrent %q\nresult %q\ngot %q\ngit %q", base[n], current[n], result[n], got, want)
			}
		}
	}
	if clean < cases/4 {
		t.Errorf("only %d of %d cases merged cleanly, too few to compare", clean, cases)
	}
}

func FuzzMerge(f *testing.F) {
	f.Add("a\nb\nc\n", "a\nB\nc\n", "A\nb\nc\nd")
	f.Add("\ufeffa\r\nb", "a\r\nx\r\nb", "a\ny\nb\n")
	f.Add("x\nx\n\nx\n", "x\n\nx\n\n", "\nx\nx\nx\n")
	f.Add("caf\xe9\n", "caf\xe9\nb\r", "caf\ufffd!\n")
	f.Fuzz(checkMerge)
}

func TestMergeOfAwkwardBytes(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	parts := []string{"a", "b", "\n", "\n", "\n", "\r", "\r\n", text.BOM, "\xe9", "\ufffd"}
	random := func() (s string) {
		for range r.IntN(7) {
			s += parts[r.IntN(len(parts))]
		}
		return s
	}
	for n := 0; n < 20_000 && !t.Failed(); n++ {
		checkMerge(t, random(), random(), random())
	}
}

// checkMerge checks that no new line of either side is lost, and that a merge
// with nothing to reconcile gives the result.
func checkMerge(t *testing.T, base, current, result string) {
	t.Helper()
	content := func(s string) []string {
		return strings.Split(strings.NewReplacer(text.BOM, "", "\r", "").Replace(s), "\n")
	}
	written := content(current)
	if utf8.ValidString(base) { // or else bytes are put back into the result
		written = append(written, content(result)...)
		visible := func(s string) string { return strings.TrimRight(strings.Join(content(s), "\n"), "\n") }
		if got, n := text.Merge(base, base, result); n > 0 || visible(got) != visible(result) {
			t.Errorf("Merge(%q, the same, %q) = %q with %d conflicts", base, result, got, n)
		}
	}
	if got, n := text.Merge(base, result, result); n > 0 || got != result {
		t.Errorf("Merge(%q, %q, the same) = %q with %d conflicts", base, result, got, n)
	}
	merged, _ := text.Merge(base, current, result)
	old, kept := content(base), content(merged)
	for _, line := range written {
		if line != "" && !slices.Contains(old, line) && !slices.Contains(kept, line) {
			t.Errorf("Merge(%q, %q, %q) = %q, without %q", base, current, result, merged, line)
		}
	}
}
