package session

import (
	"context"
	"fmt"
	"mime"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"acpbridge/acp"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace"
	"acpbridge/sandbox"
)

// maxEmbedded is the largest file of the workspace that goes into a prompt; the agent reads larger ones itself.
const maxEmbedded = 128 << 10

// checkFiles refuses attachments and buffers that the agent may not see.
func (r *run) checkFiles(req *Request) error {
	ws := r.worker.workspace
	for _, b := range req.Buffers {
		if ws.Locate(b.Path) == workspace.Outside {
			return fmt.Errorf("the buffer %s is outside the workspace; send only buffers under %s", b.Path, ws.Dir())
		}
	}
	for _, file := range req.Files {
		place := ws.Locate(file)
		if place == workspace.Outside {
			if other := r.openOutside(req, file); other != nil {
				place = other.Locate(r.absolute(file))
				other.Close()
			}
		}
		switch place {
		case workspace.Outside:
			return fmt.Errorf("%s is outside the workspace; name files under %s", file, ws.Dir())
		case workspace.Hidden:
			return fmt.Errorf("%s is hidden from agents, by sandbox.hidden or as an ignored secret; leave it out", file)
		}
	}
	return nil
}

// openOutside opens, only to read it, the place of a file that is outside the workspace, so that
// the same things are hidden there. It returns nil if the request may not attach the file.
func (r *run) openOutside(req *Request, file string) *workspace.Workspace {
	file = r.absolute(file)
	target, err := sandbox.RealPath(file)
	if err != nil || r.leavesByLink(file) {
		return nil
	}
	opts := r.worker.options
	opts.Dir, opts.File, opts.Direct, opts.Contained = "", "", false, false
	if req.OutsideFiles {
		opts.File = target
	}
	for _, root := range req.Roots {
		if root, err := sandbox.RealPath(root); err == nil && paths.Within(root, target) && checkPlace(r.pool.opts.Config, root, "") == nil {
			opts.Dir, opts.File = root, ""
		}
	}
	if opts.Dir == "" && opts.File == "" {
		return nil
	}
	other, _ := workspace.Open(opts) // What cannot be opened stays outside.
	return other
}

// leavesByLink reports whether an outside file was named as one of the workspace. Whoever named
// it may not know where it leads: a repository can make any of its files a link.
func (r *run) leavesByLink(file string) bool {
	for dir := filepath.Dir(file); dir != file; file, dir = dir, filepath.Dir(dir) {
		if r.worker.workspace.Locate(dir) != workspace.Outside {
			return true
		}
	}
	return false
}

func (r *run) absolute(file string) string {
	if filepath.IsAbs(file) {
		return filepath.Clean(file)
	}
	return filepath.Join(r.worker.workspace.Dir(), file)
}

func (r *run) attach(ctx context.Context, req *Request, path string) (acp.Block, error) {
	ws := r.worker.workspace
	if ws.Locate(path) == workspace.Outside {
		return r.attachOutside(ctx, req, path)
	}
	name := ws.ToAgent(path)
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return acp.Link(name), nil
	}
	if kind := imageType(path); kind != "" {
		data, err := ws.ReadBytes(path)
		return acp.Image(name, kind, data), err
	}
	content, err := ws.Peek(ctx, path)
	if len(content) > maxEmbedded {
		return acp.Link(name), nil
	}
	return acp.File(name, content), err
}

// attachOutside puts the whole file into the prompt, since the agent may be unable to read it.
func (r *run) attachOutside(ctx context.Context, req *Request, path string) (acp.Block, error) {
	other := r.openOutside(req, path)
	if other == nil {
		return acp.Block{}, sandbox.ErrOutside
	}
	defer other.Close()
	data, err := other.ReadBytes(path)
	if kind := imageType(path); kind != "" || err != nil {
		return acp.Image(path, kind, data), err
	}
	content := string(data)
	if target, err := sandbox.RealPath(path); err == nil && req.Editor != nil {
		buffers, _ := req.Editor.Buffers(ctx, target) // The turn has its notes already.
		if len(buffers) > 0 && buffers[0].Dirty {
			content = buffers[0].Text
		}
	}
	if text.IsBinary(content) {
		return acp.Block{}, workspace.ErrBinary
	}
	return acp.File(path, strings.TrimPrefix(content, text.BOM)), nil
}

// imageType returns nothing for a file that agents do not take as an image.
func imageType(path string) string {
	if ext := strings.ToLower(filepath.Ext(path)); slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp"}, ext) {
		return mime.TypeByExtension(ext)
	}
	return ""
}
