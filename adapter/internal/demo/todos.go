package demo

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"acpbridge/adapter/internal/lazy"
	"acpbridge/adapter/internal/phrase"
)

const (
	maxSearchedFiles = 5000
	maxSearchedSize  = 1 << 20
	maxListed        = 50
)

var (
	asksForTodos = lazy.Regexp(`(?i)\bto-?dos?(\s|[?!,]|\.?$)`)
	// A mark opens a line or a comment, so a sentence or a string that mentions one is not listed.
	todoMark = lazy.Regexp(`(?:^|(?:^|\s)(?://+|#+|/?\*+|;+|<!--|--?|%))\s*((?:TODO|FIXME)\b.*)`)
)

func (t *turn) todos(ctx context.Context) (string, error) {
	files, more := t.searchable()
	var found []string
	var read, total int
	var failure error
	for _, path := range files {
		text, err := t.read(ctx, path)
		if err != nil {
			failure = cmp.Or(failure, err) // It is binary or hidden, unless all fail.
			continue
		}
		read++
		for i, line := range strings.Split(text, "\n") {
			if !strings.Contains(line, "TODO") && !strings.Contains(line, "FIXME") {
				continue
			}
			if m := todoMark().FindStringSubmatch(line); m != nil {
				if total++; total <= maxListed {
					found = append(found, fmt.Sprintf("%s:%d: %s", t.name(path), i+1, m[1]))
				}
			}
		}
	}
	if read == 0 && failure != nil {
		return "", failure
	}
	searched := phrase.Count(read, "file")
	if more {
		searched = "the first " + searched
	}
	switch {
	case total == 0:
		return "I read " + searched + " and found no TODOs.", nil
	case total > maxListed:
		return fmt.Sprintf("I read %s and found %d TODOs. The first %d are:\n\n%s", searched, total, maxListed, indented(found)), nil
	default:
		return fmt.Sprintf("I read %s and found %s:\n\n%s", searched, phrase.Count(total, "TODO"), indented(found)), nil
	}
}

// searchable lists the attached files and those in the directory, less
// dependencies and dot directories. ACP has no way to list files.
func (t *turn) searchable() (files []string, more bool) {
	files = slices.Clone(t.given)
	_ = filepath.WalkDir(t.dir, func(path string, d fs.DirEntry, err error) error { // What cannot be listed is left out.
		if err != nil || path == t.dir {
			return nil
		}
		if name := d.Name(); d.IsDir() && (name[0] == '.' || name == "node_modules" || name == "vendor") {
			return filepath.SkipDir
		}
		if info, err := d.Info(); err != nil || !info.Mode().IsRegular() || info.Size() > maxSearchedSize {
			return nil
		}
		if more = len(files) >= maxSearchedFiles; more {
			return filepath.SkipAll
		}
		files = append(files, path)
		return nil
	})
	slices.Sort(files)
	return slices.Compact(files), more
}
