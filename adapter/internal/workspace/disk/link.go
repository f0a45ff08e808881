package disk

import (
	"io/fs"
	"os"
	"path/filepath"
)

// MakeLinkAt is [MakeLink] for an absolute path.
func MakeLinkAt(path, target string, like fs.FileMode) error {
	dir, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return MakeLink(dir, filepath.Base(path), target, like)
}
