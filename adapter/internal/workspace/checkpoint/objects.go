package checkpoint

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"acpbridge/adapter/internal/git"
)

// An objectStore is a repository of the checkpoint's own, with hard links to the files that hold
// the user's objects. So those outlast an amend, git gc, and the removal of the repository.
// Where no link can be made, it borrows the user's directory instead.
type objectStore struct {
	dir        string
	nameLength int // of an object, which tells the hash function
}

func (c *Checkpoint) storeFor(object string) objectStore {
	return objectStore{filepath.Join(c.Dir, "git"+strconv.Itoa(len(object))), len(object)}
}

// pin leaves to git those of the files whose blob it can secure, and finds to be of their size.
func (c *Checkpoint) pin(ctx context.Context, repo *git.Repo, files []file) {
	if len(files) == 0 {
		return
	}
	store, objects := c.storeFor(files[0].Object), filepath.Join(repo.CommonDir, "objects")
	if store.create() != nil {
		return
	}
	// The user's repository may itself borrow objects, which no link here would secure.
	if err := store.link(objects, files); err != nil || git.ReadFile(filepath.Join(objects, "info", "alternates")) != "" {
		store.borrow(objects)
	}
	out, _ := store.catFile(ctx, "--batch-check=%(objectsize)", files).Output()
	for i, size := range strings.SplitN(string(out), "\n", len(files)+1) {
		if i < len(files) && size == strconv.FormatInt(files[i].Stamp.Size, 10) {
			files[i].Place = inGit
		}
	}
}

func (s objectStore) create() error {
	config := ""
	if s.nameLength == 2*sha256.Size {
		config = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
	}
	return errors.Join(
		os.MkdirAll(filepath.Join(s.dir, "objects", "info"), 0o700),
		os.MkdirAll(filepath.Join(s.dir, "refs"), 0o700),
		os.WriteFile(filepath.Join(s.dir, "HEAD"), []byte("ref: refs/heads/none\n"), 0o600),
		os.WriteFile(filepath.Join(s.dir, "config"), []byte(config), 0o600),
	)
}

// link takes in the files' loose objects, and then all packs, so that one that is being packed is not missed.
func (s objectStore) link(objects string, files []file) error {
	wanted := make(map[string]bool, len(files))
	for _, f := range files {
		wanted[f.Object] = true
	}
	dirs, err := fs.Glob(os.DirFS(objects), "??")
	if err != nil {
		return err
	}
	for _, dir := range dirs {
		if err := s.linkFrom(objects, dir, func(name string) bool { return wanted[dir+name] }); err != nil {
			return err
		}
	}
	return s.linkFrom(objects, "pack", func(name string) bool {
		return slices.Contains([]string{".pack", ".idx"}, filepath.Ext(name))
	})
}

func (s objectStore) linkFrom(objects, dir string, wanted func(name string) bool) error {
	from, to := filepath.Join(objects, dir), filepath.Join(s.dir, "objects", dir)
	entries, _ := os.ReadDir(from) // what is missing here, git does not find later
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !wanted(e.Name()) })
	if len(entries) == 0 {
		return nil
	}
	if err := os.MkdirAll(to, 0o700); err != nil {
		return err
	}
	for _, e := range entries {
		err := os.Link(filepath.Join(from, e.Name()), filepath.Join(to, e.Name()))
		if err != nil && !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (s objectStore) borrow(objects string) {
	name := filepath.Join(s.dir, "objects", "info", "alternates")
	if list := git.ReadFile(name); !slices.Contains(strings.Split(list, "\n"), objects) {
		_ = os.WriteFile(name, []byte(list+objects+"\n"), 0o600) // or else git does not find them
	}
}

// catFile returns the command that answers, in order, for the blob of each file.
func (s objectStore) catFile(ctx context.Context, mode string, files []file) *exec.Cmd {
	var input strings.Builder
	for _, f := range files {
		input.WriteString(f.Object + "\n")
	}
	own := git.Repo{Top: s.dir, GitDir: s.dir}
	cmd := own.Command(ctx, s.dir, "cat-file", "--buffer", mode)
	cmd.Stdin = strings.NewReader(input.String())
	return cmd
}

// readBlobs calls found for each of the files whose blob can be read.
func (c *Checkpoint) readBlobs(ctx context.Context, files []file, found func(file, []byte)) {
	byStore := map[objectStore][]file{}
	for _, f := range files {
		store := c.storeFor(f.Object)
		byStore[store] = append(byStore[store], f)
	}
	for store, files := range byStore {
		store.read(ctx, files, found)
	}
}

func (s objectStore) read(ctx context.Context, files []file, found func(file, []byte)) {
	cmd := s.catFile(ctx, "--batch=%(objectsize)", files)
	pipe, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		return
	}
	out := bufio.NewReader(pipe)
	for _, f := range files {
		header, _ := out.ReadString('\n')
		if header == f.Object+" missing\n" {
			continue
		}
		data := make([]byte, f.Stamp.Size+1) // git adds a newline
		if _, err := io.ReadFull(out, data); err != nil || header != fmt.Sprintln(f.Stamp.Size) {
			break
		}
		found(f, data[:f.Stamp.Size])
	}
	pipe.Close()
	_ = cmd.Wait() // what it gave has been checked
}
