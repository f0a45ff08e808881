package instruction

import (
	"strings"
	"testing"
)

// findIn returns the first instruction anywhere in s.
func findIn(s string) (Instruction, bool) { return Find(split(s), 0, strings.Count(s, "\n")) }

func TestEveryCommentSyntax(t *testing.T) {
	for _, syntax := range []string{
		"// _", "//_", "/// _", "//! _", "# _", "## _", "#' _", "-- _", "-- | _", "; _", ";; _", "% _", "! _", `" _`, "' _",
		"REM _", ":: _", ".. _", "/* _ */", "/** _ */", "/*_*/", "{/* _ */}", "{{/* _ */}}", "{{! _ }}", "{{!-- _ --}}", "<!-- _ -->", "(* _ *)", "{- _ -}",
		"{# _ #}", "--[[ _ ]]", "<# _ #>", "<%# _ %>", "#= _ =#", "#| _ |#", "@* _ *@", `"""_"""`, "''' _ '''",
	} {
		for words, question := range map[string]bool{"AI: don't wait": false, "don't wait AI!": false, "AI? don't wait": true, "don't wait AI?": true} {
			s := "before\r\n\t" + strings.Replace(syntax, "_", words, 1) + "\r\nafter\r\n"
			in, ok := Find(split(s), 1, 1)
			if !ok || in.Text != "don't wait" || in.Question != question {
				t.Errorf("%q: found %v: %q, question %v", s, ok, in.Text, in.Question)
			} else if got := in.Remove(s, s); got != "before\r\nafter\r\n" {
				t.Errorf("%q: removing it leaves %q", s, got)
			}
		}
	}
}

func TestExtent(t *testing.T) {
	for _, tt := range []struct{ name, source, text, rest string }{
		{"after code", "x := 1 // AI: use two\n", "use two", "x := 1\n"},
		{"after a URL", `get("http://a/#b") # retry AI!`, "retry", `get("http://a/#b")`},
		{"after floor division", "a // b  # round up AI!\n", "round up", "a // b\n"},
		{"after a remainder", "a % b // check zero AI!\n", "check zero", "a % b\n"},
		{"after a decrement", "--i; // why AI?\n", "why", "--i;\n"},
		{"after a directive", "# define X 1 // rename AI!\n", "rename", "# define X 1\n"},
		{"after a lifetime", "fn f<'a>(x: &'a str) { // AI: don't copy\n", "don't copy", "fn f<'a>(x: &'a str) {\n"},
		{"after a string that starts a line", "\" a\", // sort AI!\n", "sort", "\" a\",\n"},
		{"after a heading", "# Title <!-- shorten AI! -->\n", "shorten", "# Title\n"},
		{"after another comment", "f(/* n */ 1) // AI: name it\n", "name it", "f(/* n */ 1)\n"},
		{"between code", "f(a, /* AI: drop b */ b)\n", "drop b", "f(a, b)\n"},
		{"delimiters in the words", "# use 50 % of it // roughly AI!\n", "use 50 % of it // roughly", ""},
		{"no space", "#AI: sort\nx\n", "sort", "x\n"},
		{"an agent first", "// @codex AI: sort\n", "@codex sort", ""},
		{"lines below", "// Kept.\n// AI: one.\n// two\n//\n// Kept too.\n", "one.\ntwo", "// Kept.\n//\n// Kept too.\n"},
		{"lines above", "# Kept.\n# one\n# two AI!\n# kept\n", "one\ntwo", "# Kept.\n# kept\n"},
		{"marker on its own line", "// AI:\n// one\n", "one", ""},
		{"trailing comments are one line", "a // AI: one\n// kept\n", "one", "a\n// kept\n"},
		{"documentation below", "// AI: retry\n// Get fetches.\nfunc (c *C) Get() {}\n", "retry", "// Get fetches.\nfunc (c *C) Get() {}\n"},
		{"another delimiter below", "// AI: retry\n/// Fetches.\n", "retry", "/// Fetches.\n"},
		{"a directive below", "// AI: retry\n//go:noinline\n", "retry", "//go:noinline\n"},
		{"a shebang above", "#!/bin/sh\n# be strict AI!\n", "be strict", "#!/bin/sh\n"},
		{"whole block", "a\n/*\n * AI: one\n * two\n */\nb\n", "one\ntwo", "a\nb\n"},
		{"tight block", "<!-- one\n     two AI! -->\nb\n", "one\ntwo", "b\n"},
		{"middle of a block", "/**\n * Kept.\n * AI: one\n * @param x\n */\n", "one", "/**\n * Kept.\n * @param x\n */\n"},
		{"start of a block", "/* AI: one\n\n   Kept. */\n", "one", "/*\n\n   Kept. */\n"},
		{"end of a block", "/* Kept.\n   AI: one */\n", "one", "/* Kept.\n   */\n"},
		{"docstring", "def f():\n  \"\"\"\n  AI: write it\n  \"\"\"\n", "write it", "def f():\n"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			in, ok := findIn(tt.source)
			if !ok || in.Text != tt.text {
				t.Fatalf("found %v: %q, want %q", ok, in.Text, tt.text)
			}
			if got := in.Remove(tt.source, tt.source); got != tt.rest {
				t.Errorf("removing it leaves %q, want %q", got, tt.rest)
			}
			for line := range split(tt.source) {
				if _, ok := Find(split(tt.source), line, line); ok != (in.First <= line && line <= in.Last) {
					t.Errorf("on line %d: found %v, but it has lines %d to %d", line, ok, in.First, in.Last)
				}
			}
		})
	}
}

func TestNotInstructions(t *testing.T) {
	for _, s := range []string{
		`print("// AI: hello")`, `s = 'x # AI: hello'`, `"AI: hello",`, `'AI: hello'`, "AI: int = 3", "We love AI!", "// OpenAI: a company",
		"// ask OpenAI!", "// the AI: a history", "// AI:", "http://AI:80/", "/* closed */\nAI: x\n*/", "/* AI: never closed\nx",
		"def f():\n  \"\"\"\n  doc\n  \"\"\"\n  AI: int\n  \"\"\"\n",
	} {
		if in, ok := findIn(s); ok {
			t.Errorf("%q: found %q", s, in.Text)
		}
	}
}

func TestRemoveAfterTheAgentsEdit(t *testing.T) {
	const original = "// AI: log\na\n// AI: log\nb\n"
	second, _ := Find(split(original), 2, 2)
	for changed, want := range map[string]string{
		"\ufeff// AI: log\nnew\na\n// AI: log\nB\n": "\ufeff// AI: log\nnew\na\nB\n",
		"// AI: log\na\nB\n":                        "// AI: log\na\nB\n",
		"// AI: log\na\n// AI: log more\nB\n":       "// AI: log\na\nB\n",
		"// AI: log\na\n// AI: log\n// Logs.\nb\n":  "// AI: log\na\n// Logs.\nb\n",
		"// AI: log\na\n// AI: log\nb // AI? why\n": "// AI: log\na\nb // AI? why\n",
	} {
		if got := second.Remove(original, changed); got != want {
			t.Errorf("%q became %q, want %q", changed, got, want)
		}
	}
}

// Removing an instruction only deletes, only on its own lines, and takes its marker away.
func FuzzInstruction(f *testing.F) {
	f.Add("a\n/*\n * AI: one\n * two\n */ b\n", 2)
	f.Add("x = '#' # one AI!\r\ny\r\n", 0)
	f.Add("def f():\n\"\"\"Doc.\nAI? why\"\"\"", 2)
	f.Fuzz(func(t *testing.T, s string, line int) {
		src := split(s)
		line = int(uint(line) % uint(len(src)))
		in, ok := Find(src, line, line)
		if !ok || strings.HasPrefix(s, "\ufeff") {
			return
		}
		if in.First > line || in.Last < line || in.Last >= len(src) || in.Text == "" {
			t.Fatalf("on line %d, found %+v", line, in)
		}
		got := in.Remove(s, s)
		above, below := strings.Join(src[:in.First], ""), strings.Join(src[in.Last+1:], "")
		if len(got) < len(above)+len(below) || !strings.HasPrefix(got, above) || !strings.HasSuffix(got, below) {
			t.Fatalf("lines %d to %d were to go, but %q is left", in.First, in.Last, got)
		}
		if strings.Count(got, "AI") >= strings.Count(s, "AI") {
			t.Fatalf("the marker is still in %q", got)
		}
		rest := s
		for i := range len(got) {
			if _, rest, ok = strings.Cut(rest, got[i:i+1]); !ok {
				t.Fatalf("%q has text that was not there", got)
			}
		}
	})
}
