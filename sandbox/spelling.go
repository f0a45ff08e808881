package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// spelt returns an absolute path that exists with each name as the disk spells it.
func spelt(path string) string {
	done, rest := splitVolume(path)
	for name := range strings.SplitSeq(rest, separator) {
		done = filepath.Join(done, Spelling(done, name))
	}
	return done
}

// Spelling returns the entry of dir that name reaches, or name if there is none.
// On macOS, Windows and exFAT it can be one in another case or Unicode form.
func Spelling(dir, name string) string {
	if !hasOtherSpelling(dir, name) {
		return name
	}
	f, err := os.Open(dir)
	if err != nil {
		return name
	}
	defer f.Close()
	entries, _ := f.Readdirnames(-1)
	if slices.Contains(entries, name) {
		return name
	}
	fold := cases.Fold()
	wanted := fold.String(norm.NFD.String(name))
	for _, entry := range entries {
		if fold.String(norm.NFD.String(entry)) == wanted {
			return entry
		}
	}
	return name
}

// hasOtherSpelling spares the listing of a directory that takes names as they are.
func hasOtherSpelling(dir, name string) bool {
	otherCase, otherForm := strings.ToUpper(name), norm.NFD.String(name)
	if otherCase == name {
		otherCase = strings.ToLower(name)
	}
	if otherForm == name {
		otherForm = norm.NFC.String(name)
	}
	return slices.ContainsFunc([]string{otherCase, otherForm}, func(other string) bool {
		if other == name {
			return false
		}
		_, err := os.Lstat(filepath.Join(dir, other))
		return err == nil
	})
}
