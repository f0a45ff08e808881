//go:build unix

package disk

import (
	"os"
	"syscall"
)

// NonBlock is the flag with which opening a pipe does not wait.
const NonBlock = syscall.O_NONBLOCK

// CopyOwner gives name the owner and group of like, as far as that is allowed.
func CopyOwner(root *os.Root, name, like string) {
	if info, err := root.Lstat(like); err == nil {
		st := info.Sys().(*syscall.Stat_t)
		_ = root.Lchown(name, int(st.Uid), int(st.Gid))
	}
}
