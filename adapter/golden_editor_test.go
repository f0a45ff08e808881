package adapter_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/uri"

	"acpbridge/adapter/internal/test/testkit"
	"acpbridge/adapter/internal/text"
)

// An editor is an LSP client that holds buffers, applies edits and logs what its user would see.
type editor struct {
	*server
	w    *world
	conn jsonrpc2.Conn

	mu       sync.Mutex
	open     map[string]*buffer // by path
	log      []string
	awaited  int               // how much of the log await has used up
	problems map[string]string // the diagnostics last logged, by path

	opensConversation bool // as an editor would; else that document is only logged
}

type buffer struct {
	text    string
	version int
}

func (w *world) lsp() *editor {
	if w.editor != nil {
		return w.editor
	}
	e := &editor{server: w.serve("lsp"), w: w, open: map[string]*buffer{}, problems: map[string]string{}}
	w.editor = e
	e.conn = jsonrpc2.NewConn(jsonrpc2.NewHeaderStream(struct {
		io.Reader
		io.WriteCloser
	}{e.stdout, e.stdin}))
	e.conn.Go(context.Background(), e.handle)
	e.reader.Go(func() { <-e.conn.Done() })
	w.check(e.call("initialize", object{
		"rootUri": uri.File(w.work), "clientInfo": object{"name": "golden"},
		"capabilities": object{
			"workspace":    object{"applyEdit": true, "workspaceEdit": object{"documentChanges": true}},
			"textDocument": object{"codeAction": object{"codeActionLiteralSupport": object{"codeActionKind": object{"valueSet": []string{}}}}},
			"window":       object{"showDocument": object{"support": true}},
		},
	}, nil))
	e.notify("initialized", object{})
	return e
}

func (e *editor) call(method string, params object, result any) error {
	ctx, cancel := context.WithTimeout(e.w.t.Context(), testkit.Patience)
	defer cancel()
	_, err := e.conn.Call(ctx, method, params, result)
	return err
}

func (e *editor) notify(method string, params object) {
	_ = e.conn.Notify(context.Background(), method, params) // The next call reports a dead server.
}

// pathOf undoes the lower case that a URI gives a drive.
func pathOf(u uri.URI) string {
	drive := filepath.VolumeName(u.FsPath())
	return strings.ToUpper(drive) + u.FsPath()[len(drive):]
}

func document(path string) object { return object{"uri": uri.File(path)} }

func (w *world) editorCommand(name string, args []string) string {
	e, path := w.lsp(), w.path(args[0])
	if name == "actions" || name == "action" {
		return e.act(path, args[1], strings.Join(args[2:], " "))
	}
	w.check(e.change(name, path, args[1:]))
	// Any answer shows that the server has taken the change in.
	w.check(e.call("textDocument/hover", object{"textDocument": document(path), "position": text.Position{}}, nil))
	return ""
}

func (e *editor) change(name, path string, args []string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	b := e.open[path]
	switch {
	case name == "open":
		b = &buffer{text: strings.Join(args, ""), version: 1}
		if len(args) == 0 {
			data, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			b.text = string(data)
		}
		e.open[path] = b
		e.notify("textDocument/didOpen", object{"textDocument": object{"uri": uri.File(path), "languageId": "text", "version": 1, "text": b.text}})
	case b == nil:
		return fmt.Errorf("%s is not open", path)
	case name == "type" && !strings.Contains(b.text, args[0]):
		return fmt.Errorf("the buffer of %s lacks %q", path, args[0])
	case name == "type":
		e.setText(path, strings.Replace(b.text, args[0], args[1], 1))
	case name == "save":
		e.w.write(path, b.text)
		e.notify("textDocument/didSave", object{"textDocument": document(path)})
	case name == "close":
		delete(e.open, path)
		e.notify("textDocument/didClose", object{"textDocument": document(path)})
	}
	if name == "open" {
		e.w.buffers[path] = b.text
	}
	return nil
}

// setText needs e.mu held.
func (e *editor) setText(path, to string) {
	b := e.open[path]
	b.text = to
	b.version++
	e.notify("textDocument/didChange", object{
		"textDocument":   object{"uri": uri.File(path), "version": b.version},
		"contentChanges": []object{{"text": to}},
	})
}

// act lists the code actions on LINE or FIRST-LAST, or runs the one whose title contains a text.
func (e *editor) act(path, lines, title string) string {
	from, to, isSelection := strings.Cut(lines, "-")
	first, err1 := strconv.Atoi(from)
	last, err2 := strconv.Atoi(cmp.Or(to, from))
	e.w.check(errors.Join(err1, err2))
	if !isSelection {
		last--
	}
	var actions []struct {
		Title   string `json:"title"`
		Command object `json:"command"`
	}
	e.w.check(e.call("textDocument/codeAction", object{
		"textDocument": document(path),
		"range":        text.Range{Start: text.Position{Line: first - 1}, End: text.Position{Line: last}},
		"context":      object{"diagnostics": []object{}, "triggerKind": 1},
	}, &actions))
	var titles strings.Builder
	for _, action := range actions {
		if title != "" && strings.Contains(action.Title, title) {
			e.w.check(e.call("workspace/executeCommand", action.Command, nil))
			return ""
		}
		titles.WriteString(indent(action.Title))
	}
	if title != "" {
		e.w.check(fmt.Errorf("no action %q among\n%s", title, &titles))
	}
	return titles.String()
}

// execute runs NAME [JSON], and shows an error.
func (e *editor) execute(line string) string {
	name, argument, _ := strings.Cut(line, " ")
	var args []any
	e.w.check(json.Unmarshal([]byte("["+argument+"]"), &args))
	if err := e.call("workspace/executeCommand", object{"command": name, "arguments": args}, nil); err != nil {
		return indent("error: " + err.Error())
	}
	return ""
}

// saw reports whether a later entry of the log than the last one seen contains text.
func (e *editor) saw(text string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	i := slices.IndexFunc(e.log[e.awaited:], func(entry string) bool { return strings.Contains(entry, text) })
	e.awaited += i + 1
	return i >= 0
}

type documentEdit struct {
	TextDocument struct {
		URI     uri.URI
		Version int
	}
	Edits []struct {
		Range   text.Range
		NewText string
	}
}

func (e *editor) handle(_ context.Context, req *jsonrpc2.Request) (any, error) {
	var p struct {
		Message     string
		URI         uri.URI
		Edit        struct{ DocumentChanges []documentEdit }
		Diagnostics []struct {
			Range   text.Range
			Message string
		}
	}
	if err := json.Unmarshal(req.Params(), &p); err != nil {
		e.w.t.Errorf("%s: %v", req.Method(), err)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	switch req.Method() {
	case "window/showMessage":
		e.log = append(e.log, "message: "+p.Message+"\n")
	case "window/showDocument":
		if path := pathOf(p.URI); e.opensConversation && isConversation(path) {
			e.open[path] = &buffer{text: e.w.contentOf(path), version: 1}
			e.notify("textDocument/didOpen", object{"textDocument": object{"uri": p.URI, "version": 1, "text": e.open[path].text}})
			return object{"success": true}, nil
		}
		e.log = append(e.log, "document:\n"+indent(e.w.contentOf(pathOf(p.URI))))
		return object{"success": true}, nil
	case "textDocument/publishDiagnostics":
		var lines strings.Builder
		for _, d := range p.Diagnostics {
			fmt.Fprintf(&lines, "%d: %s\n", d.Range.Start.Line+1, d.Message)
		}
		problems := indent(lines.String())
		if path := pathOf(p.URI); e.w.shows("diagnostics") && problems != e.problems[path] {
			e.problems[path] = problems
			e.log = append(e.log, "diagnostics of "+path+":\n"+problems)
		}
	case "workspace/applyEdit":
		return object{"applied": !slices.ContainsFunc(p.Edit.DocumentChanges, func(d documentEdit) bool { return !e.apply(d) })}, nil
	}
	return nil, nil
}

// apply refuses an edit to another version, as editors do.
func (e *editor) apply(d documentEdit) bool {
	path := pathOf(d.TextDocument.URI)
	b := e.open[path]
	if b == nil || b.version != d.TextDocument.Version {
		return false
	}
	var entry strings.Builder
	fmt.Fprintf(&entry, "edit of %s, version %d:\n", path, b.version)
	for _, edit := range d.Edits {
		from, to := edit.Range.Start, edit.Range.End
		fmt.Fprintf(&entry, "  %d:%d-%d:%d %q\n", from.Line+1, from.Character, to.Line+1, to.Character, edit.NewText)
	}
	if !isConversation(path) {
		e.log = append(e.log, entry.String())
	}
	doc := text.NewDocument(b.text, text.UTF16)
	for _, edit := range slices.Backward(d.Edits) {
		doc.Replace(edit.Range, edit.NewText)
	}
	e.setText(path, doc.Text())
	return true
}
