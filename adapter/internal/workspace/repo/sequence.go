package repo

import (
	"os"
	"path/filepath"
	"slices"
)

// CheckUnbroken returns a [Conflict] unless each change, the earliest first, starts where those
// before it ended. If the user did something in between, reversing their [Stack] would take that back too.
func CheckUnbroken(changes []*Change) error {
	type key struct{ dir, table, name string }
	left := map[key]string{}
	for _, c := range changes {
		for _, d := range c.dirs() {
			var refs []edit
			for _, e := range d.Refs {
				refs = append(refs, e.edit)
			}
			for table, edits := range map[string][]edit{"refs": refs, "index": d.Index, "config": d.Config} {
				for _, e := range slices.DeleteFunc(slices.Clone(edits), edit.isVoid) {
					k := key{d.dir(), table, e.name()}
					if was, ok := left[k]; ok && was != e.from() && (table != "refs" || !isIncidental(e.name())) {
						return Conflict("you changed " + shortName(e.name()) + " in git between these turns")
					}
					left[k] = e.to()
				}
			}
		}
	}
	return nil
}

// BlobIDs returns the function by which a repository names a file's bytes. Its directory may be empty, for none.
func BlobIDs(commonDir string) func(data string) string {
	var config []byte
	if commonDir != "" {
		config, _ = os.ReadFile(filepath.Join(commonDir, "config")) // or else it has the usual format
	}
	return format{SHA256: sha256Setting().Match(config)}.blobID
}
