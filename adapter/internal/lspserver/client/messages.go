package client

import (
	"context"
	"encoding/json"
	"iter"
	"time"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/text"
)

// A Level says how serious a message is.
type Level = protocol.MessageType

// The levels.
const (
	Info    = protocol.MessageTypeInfo
	Warning = protocol.MessageTypeWarning
	Error   = protocol.MessageTypeError
)

// replyPatience is how long the editor has to respond to anything but an edit or a question.
const replyPatience = 10 * time.Second

// Notify sends a notification.
func (c *Client) Notify(method string, params any) {
	if err := c.conn.Notify(c.ctx, method, params); err != nil && c.ctx.Err() == nil {
		c.Log.Warn("cannot notify the editor", "method", method, "error", err)
	}
}

// call sends a request, and reports whether the editor gave a result in time.
func (c *Client) call(method string, params, result any) bool {
	ctx, cancel := context.WithTimeout(c.ctx, replyPatience)
	defer cancel()
	_, err := c.conn.Call(ctx, method, params, result)
	return err == nil
}

// methodNotice is a notification of our own, for a client with the experimental capability acpNotices.
const methodNotice = "acp/notice"

// MaxNotice is how many columns one has at most.
const MaxNotice = 2000

type noticeParams struct {
	Type    Level    `json:"type"`
	Message string   `json:"message"`
	Actions []Button `json:"actions,omitempty"`
}

// A Button runs one of the server's commands from a message.
type Button struct {
	Title     string `json:"title"`
	Command   string `json:"command"`
	Arguments []any  `json:"arguments"`
}

// Tell shows the user one line, with buttons where the editor has them. If that is not the whole
// message, the whole goes to the editor's log.
func (c *Client) Tell(level Level, message string, buttons ...Button) {
	line := markup.OneLine(message, c.columns)
	if c.wantsNotices {
		line = markup.OneLine(message, MaxNotice)
	}
	if line != message {
		c.Record(level, message)
	}
	if c.wantsNotices {
		c.Notify(methodNotice, Encode(noticeParams{level, line, buttons}))
		return
	}
	c.Notify(protocol.MethodWindowShowMessage, &protocol.ShowMessageParams{Type: level, Message: line})
}

// Record writes a message to the editor's log.
func (c *Client) Record(level Level, message string) {
	c.Notify(protocol.MethodWindowLogMessage, &protocol.LogMessageParams{Type: level, Message: message})
}

// ShowFile has the editor open a file, which takes the focus. It does not wait.
func (c *Client) ShowFile(path string) { c.show(path, nil) }

// ShowFileAt is ShowFile with a place for the cursor.
func (c *Client) ShowFileAt(path string, at text.Position) {
	c.show(path, new(WireRange(text.Range{Start: at, End: at})))
}

func (c *Client) show(path string, selection *protocol.Range) {
	c.Go(func() {
		var result struct{ Success bool }
		params := protocol.ShowDocumentParams{URI: uri.File(path), TakeFocus: new(true), Selection: selection}
		if !c.showsDocuments || !c.call(protocol.MethodWindowShowDocument, &params, &result) || !result.Success {
			// The path is of no use unless it is whole.
			c.Notify(protocol.MethodWindowShowMessage, &protocol.ShowMessageParams{Type: Info, Message: "acp: open " + path})
		}
	})
}

// PopUp asks in a pop-up, one at a time, and returns the button that was chosen.
// It returns "" if the pop-up is dismissed, or ctx ends, which cancels the request.
func (c *Client) PopUp(ctx context.Context, message string, buttons ...string) string {
	select {
	case c.popup <- struct{}{}:
		defer func() { <-c.popup }()
	case <-ctx.Done():
		return ""
	}
	params := protocol.ShowMessageRequestParams{Type: Warning, Message: markup.OneLine(message, c.columns)}
	for _, title := range buttons {
		params.Actions = append(params.Actions, protocol.MessageActionItem{Title: title})
	}
	var chosen struct{ Title string }
	if protocol.Call(ctx, c.conn, protocol.MethodWindowShowMessageRequest, &params, &chosen) != nil {
		return ""
	}
	return chosen.Title
}

// ShowProgress shows each activity in the editor's own progress display, and returns once that is over.
func (c *Client) ShowProgress(id, title string, activities iter.Seq[string]) {
	token := protocol.String(id)
	if !c.showsProgress || c.Behind() || !c.call(protocol.MethodWindowWorkDoneProgressCreate, &protocol.WorkDoneProgressCreateParams{Token: token}, nil) {
		return
	}
	send := func(value any) {
		c.Notify(protocol.MethodProgress, &protocol.ProgressParams{Token: token, Value: Encode(value)})
	}
	title = markup.OneLine(title, c.columns)
	send(protocol.WorkDoneProgressBegin{Kind: "begin", Title: title, Cancellable: new(true)})
	var shown string
	for activity := range activities {
		// Editors put the title and the message on one line.
		message := markup.OneLine(activity, max(20, c.columns-len(title)))
		if message != shown && !c.Behind() {
			shown = message
			send(protocol.WorkDoneProgressReport{Kind: "report", Message: &message, Cancellable: new(true)})
		}
	}
	send(protocol.WorkDoneProgressEnd{Kind: "end"})
}

// Encode encodes one of our own plain values, which cannot fail.
func Encode(v any) protocol.LSPAny {
	data, _ := json.Marshal(v)
	return data
}
