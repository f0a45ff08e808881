package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"acpbridge/adapter/internal/lazy"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/phrase"
)

const signature = "(This is the demo agent. It has no model and follows a few fixed phrases.)"

const help = `I can do three things:

- list the TODOs
- say what I read in a file that you name or attach
- replace "OLD" with "NEW" in FILE`

// How much of a file an answer shows.
const (
	maxShownLines = 20
	maxShownWidth = 160
)

// A turn answers one prompt.
type turn struct {
	client
	dir      string
	given    []string          // the files attached to the prompt
	embedded map[string]string // the text of those that the prompt holds whole
	steps    int
}

var replacement = lazy.Regexp(`(?i)\breplace\s+["“](.+?)["”]\s+with\s+["“](.*?)["”](?:\s+in\s+("[^"]+"|\S+))?`)

// answer follows the prompt's first paragraph. Editors put quoted code after it.
func (t *turn) answer(ctx context.Context, prompt string) string {
	instruction, _, _ := strings.Cut(strings.TrimSpace(strings.ReplaceAll(prompt, "\r\n", "\n")), "\n\n")
	files := t.files(prompt)
	var parts []string
	for _, m := range replacement().FindAllStringSubmatch(instruction, -1) {
		switch {
		case m[3] != "":
			parts = append(parts, t.replace(ctx, t.path(m[3]), m[1], m[2]))
		case len(files) > 0:
			parts = append(parts, t.replace(ctx, files[0], m[1], m[2]))
		}
	}
	if parts == nil && asksForTodos().MatchString(instruction) {
		parts = append(parts, t.step(ctx, "search", "Search for TODOs", func() (string, error) { return t.todos(ctx) }))
	}
	if parts == nil {
		for _, path := range files {
			parts = append(parts, t.show(ctx, path))
		}
	}
	if parts == nil {
		parts = append(parts, help)
	}
	return strings.Join(append(parts, signature), "\n\n") + "\n"
}

// files returns the attached files, then those that the prompt names before any quoted code.
func (t *turn) files(prompt string) []string {
	files := slices.Clone(t.given)
	for line := range strings.Lines(prompt) {
		if strings.HasPrefix(line, "```") {
			break
		}
		for word := range strings.FieldsSeq(line) {
			path := t.path(word)
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !slices.Contains(files, path) {
				files = append(files, path)
			}
		}
	}
	return files
}

// path resolves a file's name as it stands in a sentence.
func (t *turn) path(word string) string {
	name := strings.Trim(strings.TrimRight(word, ".,;:!?"), "\"'`")
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(t.dir, name)
}

func (t *turn) name(path string) string {
	if rel, ok := paths.Rel(t.dir, path); ok {
		return rel
	}
	return path
}

// read takes a file from outside the directory out of the prompt, since the client may not serve it.
func (t *turn) read(ctx context.Context, path string) (string, error) {
	if text, ok := t.embedded[path]; ok && !paths.Within(t.dir, path) {
		return text, nil
	}
	return t.client.read(ctx, path)
}

func (t *turn) replace(ctx context.Context, path, from, to string) string {
	return t.step(ctx, "edit", "Edit "+t.name(path), func() (string, error) {
		text, err := t.read(ctx, path)
		if err != nil {
			return "", err
		}
		n := strings.Count(text, from)
		if n == 0 {
			return "", errors.New(`it does not contain "` + from + `"`)
		}
		report := fmt.Sprintf(`I replaced "%s" with "%s" in %s (%s).`, from, to, t.name(path), phrase.Count(n, "place"))
		return report, t.write(ctx, path, strings.ReplaceAll(text, from, to))
	})
}

func (t *turn) show(ctx context.Context, path string) string {
	return t.step(ctx, "read", "Read "+t.name(path), func() (string, error) {
		text, err := t.read(ctx, path)
		lines := slices.Collect(strings.Lines(text))
		heading := fmt.Sprintf("I read %s in %s", phrase.Count(len(lines), "line"), t.name(path))
		switch {
		case len(lines) == 0:
			return heading + ".", err
		case len(lines) > maxShownLines:
			return fmt.Sprintf("%s. The first %d are:\n\n%s", heading, maxShownLines, indented(lines[:maxShownLines])), err
		default:
			return heading + ":\n\n" + indented(lines), err
		}
	})
}

// indented makes a Markdown code block that reads well in a terminal too.
func indented(lines []string) string {
	shown := make([]string, len(lines))
	for i, line := range lines {
		line = strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\r", " ")
		if cut := fmt.Sprintf("%.*s", maxShownWidth, line); cut != line {
			line = cut + "…"
		}
		shown[i] = strings.TrimRight("    "+line, " \t")
	}
	return strings.Join(shown, "\n")
}
