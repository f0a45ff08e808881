//go:build unix

package disk

import (
	"io/fs"
	"os"
)

// MakeLink makes name a symbolic link to target. Only Windows needs the mode of the entry that it stands for.
func MakeLink(root *os.Root, name, target string, _ fs.FileMode) error {
	return root.Symlink(target, name)
}

// Replace renames an entry, over a file or a link if there is one.
func Replace(from, to string) error { return os.Rename(from, to) }
