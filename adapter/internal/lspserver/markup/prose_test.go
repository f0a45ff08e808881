package markup

import "testing"

func TestOrdinaryMarkdownStaysAsItIs(t *testing.T) {
	const answer = "See [the docs](https://go.dev/doc), [a](src/a.go:12) and `Vec<T>`; 1 < 2 👩‍💻.\n\n" +
		"1. First\n   ```sh\n   # a comment\n   > out\n   ```\n- [x] done\n\n---\n\n| a | b |\n|---|---|\n\n" +
		"```cpp\nvector<std::string> v = m[k](&x);\n```\n\n#### Small"
	if got := Prose(answer); got != answer {
		t.Errorf("got\n%s\nwant\n%s", got, answer)
	}
}

func TestProse(t *testing.T) {
	for given, want := range map[string]string{
		"## You":                       `\## You`,
		"## Summary":                   "##### Summary",
		"You\n---":                     "You\n\\---",
		"> quoted":                     `\> quoted`,
		"- > quoted":                   `- \> quoted`,
		"<!-- hides the rest":          `\<!-- hides the rest`,
		"![](https://a.example/x.png)": `\![](https://a.example/x.png)`,
		"[x](command:run)":             "[x] (command:run)",
		"[x](command&#58;run)":         "[x] (command&#58;run)",
		"[x](\ncommand:run)":           "[x] (\ncommand:run)",
		"[x](<command:run>)":           `[x] (\<command :run>)`,
		"[x]:\ncommand:run":            "\\[x]:\ncommand:run",
		"\u200d##\u00a0You":            "\u200d\\##\u00a0You",
		"`<h2>``":                      "`\\<h2>``",
		"`a\nb` <h2> `c":               "`a\nb` \\<h2> `c",
		"| `a | <h2>` |":               "| `a | \\<h2>` |",
		"[a](`) <h2> `":                "[a](`) \\<h2> `",
		"a\n    ~~~\n    <h2>":         "a\n\n    ~~~\n    <h2>\n    ~~~",
		`<a href="command:run">`:       `&lt;a href="command:run">`,
		"```\nopen":                    "```\nopen\n```",
		"a\rb\x1b[2J\u202e":            `a\rb\x1b[2J\u202e`,
	} {
		if got := Prose(given); got != want {
			t.Errorf("Prose(%q) = %q, want %q", given, got, want)
		}
	}
}
