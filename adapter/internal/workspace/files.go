package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace/ledger"
	"acpbridge/sandbox"
)

// maxText is the size of the largest file that is read or written for an agent.
const maxText = 16 << 20

func isHidden(err error) bool { return errors.Is(err, sandbox.ErrHidden) }

// ReadFile answers fs/read_text_file: from the turn's own writes, then the
// buffers, then the disk. The path is real, the agent's, or relative to Dir.
func (w *Workspace) ReadFile(ctx context.Context, path string) (string, error) {
	return w.read(ctx, path, true)
}

// Peek is ReadFile for text that the agent did not ask for, such as that in a
// prompt. The agent may well ignore it, so a later write need not be made from it.
func (w *Workspace) Peek(ctx context.Context, path string) (string, error) {
	return w.read(ctx, path, false)
}

func (w *Workspace) read(ctx context.Context, path string, served bool) (string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	abs, err := w.scope.resolve(w.scope.layout.Load(), path)
	if err != nil {
		return "", err
	}
	s, err := w.view.read(ctx, w.turn, abs, served)
	if err == nil {
		err = checkText(s)
	}
	if err != nil {
		return "", pathError("read", path, err)
	}
	return strings.TrimPrefix(s, text.BOM), nil
}

// ReadBytes returns a file of the workspace as it is on the disk, such as an image.
func (w *Workspace) ReadBytes(path string) ([]byte, error) {
	l := &layout{root: w.Root()}
	abs, err := w.scope.resolve(l, path)
	if err != nil {
		return nil, err
	}
	s, err := readText(l.root, abs)
	return []byte(s), pathError("read", path, err)
}

// WriteFile answers fs/write_text_file, and makes parents as needed.
func (w *Workspace) WriteFile(ctx context.Context, path, content string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	l := w.scope.layout.Load()
	abs, err := w.scope.resolve(l, path)
	if err != nil {
		return err
	}
	name, _ := paths.Rel(l.root, abs)
	switch {
	case sandbox.NamesDirectory(path):
		err = sandbox.ErrNotRegular
	case isProtected(name):
		err = ErrProtected
	case len(content) > maxText:
		err = checkText(content)
	default:
		err = w.view.write(ctx, w.turn, abs, content)
	}
	return pathError("write", path, err)
}

func checkText(s string) error {
	switch {
	case len(s) > maxText:
		return fmt.Errorf("%w: the limit is 16 MiB", sandbox.ErrTooLarge)
	case text.IsBinary(s):
		return ErrBinary
	}
	return nil
}

func readText(dir, name string) (s string, err error) {
	err = withRoot(dir, func(root *sandbox.Root) error {
		data, err := root.ReadFile(name, maxText)
		s = string(data)
		return err
	})
	return s, err
}

func withRoot(dir string, use func(*sandbox.Root) error) error {
	root, err := sandbox.OpenRoot(dir, nil)
	if err != nil {
		return err
	}
	defer root.Close()
	return use(root)
}

// pathError makes err name the path that the caller gave, and no other.
func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: ledger.Cause(err)}
}
