package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"acpbridge/acp"
)

// files returns the absolute paths of the request's files, once each.
func (r *run) files(req *Request) []string {
	var paths []string
	for _, path := range req.Files {
		if path = r.absolute(path); !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// blocks builds the prompt. The text comes first, since agents look for a slash command there.
func (r *run) blocks(ctx context.Context, req *Request) ([]acp.Block, error) {
	blocks := []acp.Block{acp.Text(r.worker.workspace.ToAgent(req.Prompt))}
	size := 0
	add := func(b acp.Block) error {
		blocks = append(blocks, b)
		if size += len(b.Text) + len(b.Data); size > MaxPrompt {
			return fmt.Errorf("the attached files and unsaved buffers come to over %d MiB; name fewer, or save them", MaxPrompt>>20)
		}
		return nil
	}

	unsaved := r.unsaved()
	for _, path := range r.files(req) {
		if slices.Contains(unsaved, path) {
			continue
		}
		block, err := r.attach(ctx, req, path)
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause.Err
		}
		if err != nil {
			return nil, fmt.Errorf("cannot attach %s: %w; name text files and images that exist, or leave it out", path, err)
		}
		if err := add(block); err != nil {
			return nil, err
		}
	}
	if len(unsaved) > 0 {
		blocks = append(blocks, acp.Text("The user has not saved the following files. This is their text; what is on the disk is out of date."))
	}
	for _, path := range unsaved {
		text, err := r.worker.workspace.Peek(ctx, path)
		if err != nil {
			r.turn.Note(fmt.Sprintf("The agent was not shown an unsaved buffer: %v.", err))
			continue
		}
		if err := add(acp.File(path, text)); err != nil {
			return nil, err
		}
	}
	return blocks, nil
}

// unsaved lists the buffers that the agent's own tools would miss. A mirror has them all.
func (r *run) unsaved() []string {
	if !r.worker.options.Direct {
		return nil
	}
	var paths []string
	for _, buffer := range r.worker.workspace.Unsaved() {
		paths = append(paths, buffer.Path)
	}
	return paths
}
