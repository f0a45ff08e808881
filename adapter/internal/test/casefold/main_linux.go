//go:build e2e

// Casefold runs a command with TMPDIR on a file system that, like that of macOS, keeps
// names as they were given and looks them up whatever their case and Unicode form.
// Like exFAT, it has no hard links.
package main

import (
	"errors"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/hanwen/go-fuse/v2/fuse/nodefs"
	"github.com/hanwen/go-fuse/v2/fuse/pathfs"
	"golang.org/x/text/unicode/norm"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: casefold COMMAND [ARG...]")
	}
	if err := run(exec.Command(os.Args[1], os.Args[2:]...)); err != nil {
		log.Fatal(err)
	}
}

func run(cmd *exec.Cmd) error {
	dir, err := os.MkdirTemp("", "casefold")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	backing, point := filepath.Join(dir, "backing"), filepath.Join(dir, "mount")
	if err := errors.Join(os.Mkdir(backing, 0o700), os.Mkdir(point, 0o700)); err != nil {
		return err
	}
	files := pathfs.NewPathNodeFs(folding{pathfs.NewLoopbackFileSystem(backing), backing}, nil)
	// Nothing is cached, since the kernel takes two spellings for two files.
	connector := nodefs.NewFileSystemConnector(files.Root(), &nodefs.Options{})
	server, err := fuse.NewServer(connector.RawFS(), point, &fuse.MountOptions{DirectMount: true, DisableXAttrs: true})
	if err != nil {
		return err
	}
	go server.Serve()
	if err := server.WaitMount(); err != nil {
		return err
	}
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "TMPDIR="+point), os.Stdout, os.Stderr
	return errors.Join(cmd.Run(), server.Unmount())
}

type folding struct {
	pathfs.FileSystem
	backing string
}

// find returns a path as the backing directory spells it.
func (f folding) find(name string) (found string) {
	for part := range strings.SplitSeq(name, "/") {
		if _, err := os.Lstat(filepath.Join(f.backing, found, part)); err != nil {
			entries, _ := os.ReadDir(filepath.Join(f.backing, found))
			for _, entry := range entries {
				if strings.EqualFold(norm.NFC.String(entry.Name()), norm.NFC.String(part)) {
					part = entry.Name()
				}
			}
		}
		found = path.Join(found, part)
	}
	return found
}

func (f folding) Rename(from, to string, c *fuse.Context) fuse.Status {
	source, target := f.find(from), f.find(to)
	if source == target {
		target = path.Join(path.Dir(target), path.Base(to))
	}
	return f.FileSystem.Rename(source, target, c)
}

func (f folding) GetAttr(name string, c *fuse.Context) (*fuse.Attr, fuse.Status) {
	return f.FileSystem.GetAttr(f.find(name), c)
}

func (f folding) Access(name string, mode uint32, c *fuse.Context) fuse.Status {
	return f.FileSystem.Access(f.find(name), mode, c)
}

func (f folding) Chmod(name string, mode uint32, c *fuse.Context) fuse.Status {
	return f.FileSystem.Chmod(f.find(name), mode, c)
}

func (f folding) Chown(name string, uid, gid uint32, _ *fuse.Context) fuse.Status {
	return fuse.ToStatus(os.Lchown(filepath.Join(f.backing, f.find(name)), int(uid), int(gid)))
}

func (f folding) Utimens(name string, read, written *time.Time, c *fuse.Context) fuse.Status {
	return f.FileSystem.Utimens(f.find(name), read, written, c)
}

func (f folding) Truncate(name string, size uint64, c *fuse.Context) fuse.Status {
	return f.FileSystem.Truncate(f.find(name), size, c)
}

func (f folding) Symlink(target, name string, c *fuse.Context) fuse.Status {
	return f.FileSystem.Symlink(target, f.find(name), c)
}

func (f folding) Readlink(name string, c *fuse.Context) (string, fuse.Status) {
	return f.FileSystem.Readlink(f.find(name), c)
}

func (f folding) Mkdir(name string, mode uint32, c *fuse.Context) fuse.Status {
	return f.FileSystem.Mkdir(f.find(name), mode, c)
}

func (f folding) Rmdir(name string, c *fuse.Context) fuse.Status {
	return f.FileSystem.Rmdir(f.find(name), c)
}

func (f folding) Unlink(name string, c *fuse.Context) fuse.Status {
	return f.FileSystem.Unlink(f.find(name), c)
}

func (f folding) Open(name string, flags uint32, c *fuse.Context) (nodefs.File, fuse.Status) {
	return f.FileSystem.Open(f.find(name), flags, c)
}

func (f folding) Create(name string, flags, mode uint32, c *fuse.Context) (nodefs.File, fuse.Status) {
	return f.FileSystem.Create(f.find(name), flags, mode, c)
}

func (f folding) OpenDir(name string, c *fuse.Context) ([]fuse.DirEntry, fuse.Status) {
	return f.FileSystem.OpenDir(f.find(name), c)
}
