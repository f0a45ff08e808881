package sandbox

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
)

const (
	tempPrefix = ".acp-bridge-"
	tempSuffix = ".tmp"
)

// IsTemp reports whether a base name is one that [Root.WriteFile] gives its
// temporary files. Only a crash leaves one behind.
func IsTemp(name string) bool {
	return strings.HasPrefix(name, tempPrefix) && strings.HasSuffix(name, tempSuffix)
}

// WriteFile creates or replaces a regular file, making its parents as needed.
// Whatever happens, the file holds all of its old contents or all of the new.
// A link stays a link, and its target is written.
//
// The file gets the mode perm. If perm is 0, an existing file keeps its mode,
// a new one gets 0666 less the umask, and a read-only one is refused with
// [fs.ErrPermission].
func (r *Root) WriteFile(path string, data []byte, perm fs.FileMode) error {
	rel, err := r.Resolve(path)
	if err != nil {
		return err
	}
	if NamesDirectory(path) {
		return pathError("write", path, ErrNotRegular)
	}
	return pathError("write", path, r.write(rel, data, perm))
}

func (r *Root) write(rel string, data []byte, perm fs.FileMode) error {
	old, err := r.files.Lstat(rel)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err := r.files.MkdirAll(path.Dir(rel), 0o777); err != nil {
			return err
		}
	case err != nil:
		return err
	case !old.Mode().IsRegular():
		return ErrNotRegular
	case perm == 0 && old.Mode()&0o200 == 0:
		return fmt.Errorf("the file is read-only: %w", fs.ErrPermission)
	case perm == 0:
		perm = old.Mode().Perm()
	}

	temp := path.Join(path.Dir(rel), tempPrefix+rand.Text()+tempSuffix)
	f, err := r.files.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, cmp.Or(perm.Perm(), 0o666))
	if err != nil {
		return err
	}
	if old != nil {
		keepOwner(f, old)
	}
	if err = cmp.Or(fill(f, data, perm), f.Close()); err == nil {
		err = r.files.Rename(temp, rel)
	}
	if err != nil {
		_ = r.files.Remove(temp) // the first error is the one to report
	}
	return err
}

func fill(f *os.File, data []byte, perm fs.FileMode) error {
	if _, err := f.Write(data); err != nil {
		return err
	}
	if perm != 0 {
		_ = f.Chmod(perm.Perm()) // undoes the umask, where the file system has modes
	}
	return f.Sync()
}
