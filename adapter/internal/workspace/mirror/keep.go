package mirror

import (
	"os"
	"path"
	"slices"

	"acpbridge/adapter/internal/workspace/disk"
)

// A keepSet names the entries of the copy that a Sync leaves as they are. Their parents
// are in it too, with the value false.
type keepSet map[string]bool

func newKeepSet(lists ...[]string) keepSet {
	k := keepSet{}
	for _, name := range slices.Concat(lists...) {
		k[name] = true
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if _, known := k[dir]; known {
				break
			}
			k[dir] = false
		}
	}
	return k
}

// removeOthers removes name, except for what is kept in it.
func (k keepSet) removeOthers(tree *os.Root, name string) error {
	kept, isParent := k[name]
	if kept {
		return nil
	}
	if isParent {
		stamp, _ := disk.Lstat(tree, name)
		isParent = stamp.Mode.IsDir()
	}
	if !isParent {
		return disk.RemoveAll(tree, name)
	}
	names, err := disk.Names(tree, name)
	for i := 0; i < len(names) && err == nil; i++ {
		err = k.removeOthers(tree, disk.Join(name, names[i]))
	}
	return err
}
