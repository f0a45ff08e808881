package acp

import (
	"context"
	"path/filepath"
	"strings"
)

type wireFileRequest struct {
	Session string   `json:"sessionId"`
	Path    string   `json:"path"`
	Content *string  `json:"content"`
	Line    integer  `json:"line"`
	Limit   *integer `json:"limit"`
}

// isAbsolute also takes a path of Unix on Windows, since the agent may run on another system.
func isAbsolute(path string) bool { return filepath.IsAbs(path) || strings.HasPrefix(path, "/") }

func (r *wireFileRequest) read(params []byte) error {
	if err := decode(params, r); err != nil {
		return invalidParams("%v", err)
	}
	if !isAbsolute(r.Path) {
		return invalidParams("the path must be absolute, and %q is not", clip(r.Path))
	}
	return nil
}

func (c *Conn) readFile(params []byte) (task, error) {
	var r wireFileRequest
	if err := r.read(params); err != nil {
		return task{}, err
	}
	if r.Line < 0 || r.Limit != nil && *r.Limit < 0 {
		return task{}, invalidParams("line and limit must not be negative")
	}
	return c.fileTask(r.Session, func(ctx context.Context, session string) (object, error) {
		text, err := c.client.ReadFile(ctx, session, r.Path)
		text = afterLines(text, r.Line-1)
		if r.Limit != nil {
			text = text[:len(text)-len(afterLines(text, *r.Limit))]
		}
		return object{"content": text}, err
	})
}

func afterLines(text string, n integer) string {
	for ; n > 0 && text != ""; n-- {
		_, text, _ = strings.Cut(text, "\n")
	}
	return text
}

func (c *Conn) writeFile(params []byte) (task, error) {
	var r wireFileRequest
	if err := r.read(params); err != nil {
		return task{}, err
	}
	if r.Content == nil {
		return task{}, invalidParams("the request has no content")
	}
	return c.fileTask(r.Session, func(ctx context.Context, session string) (object, error) {
		return object{}, c.client.WriteFile(ctx, session, r.Path, *r.Content)
	})
}

// fileTask queues run behind earlier file requests, because some agents do not
// wait for the answer to a write.
func (c *Conn) fileTask(session string, run func(ctx context.Context, session string) (object, error)) (task, error) {
	from, err := c.requester(session)
	if err != nil {
		return task{}, err
	}
	before, done := c.lastFile, make(chan struct{})
	c.lastFile = done
	from.turn.awaitFile(done)
	return task{from.turn.work, func(ctx context.Context) (object, error) {
		defer close(done)
		if before != nil {
			<-before
		}
		return run(ctx, from.session)
	}}, nil
}
