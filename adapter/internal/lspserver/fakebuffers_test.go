package lspserver

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf16"

	"go.lsp.dev/jsonrpc2"

	"acpbridge/adapter/internal/text"
)

// A fakeDocument is a plain string, so that the fake shares no arithmetic with the server.
type fakeDocument struct {
	uri     string
	text    string
	version int
	unsent  []object
}

func (e *fake) position(s string, offset int) text.Position {
	line := s[strings.LastIndex(s[:offset], "\n")+1 : offset]
	units := map[text.Encoding]int{text.UTF8: len(line), text.UTF16: len(utf16.Encode([]rune(line))), text.UTF32: len([]rune(line))}
	return text.Position{Line: strings.Count(s[:offset], "\n"), Character: units[e.encoding]}
}

func (e *fake) offset(s string, p text.Position) int {
	for i := range s + "." {
		if e.position(s, i) == p {
			return i
		}
	}
	e.t.Errorf("%v is no position in %q", p, s)
	return len(s)
}

// open opens a file as the disk has it.
func (e *fake) open(name string) { e.openAs(name, strings.TrimPrefix(e.onDisk(name), text.BOM)) }

func (e *fake) openAs(name, content string) {
	e.do(func() { e.documents[e.uri(name)] = &fakeDocument{uri: e.uri(name), text: content} })
	e.notify("textDocument/didOpen", object{"textDocument": object{"uri": e.uri(name), "languageId": "go", "version": 0, "text": content}})
	e.sync()
}

func (e *fake) close(name string) {
	e.do(func() { delete(e.documents, e.uri(name)) })
	e.notify("textDocument/didClose", object{"textDocument": object{"uri": e.uri(name)}})
	e.sync()
}

func (e *fake) save(name string) {
	e.write(name, e.text(name))
	e.notify("textDocument/didSave", object{"textDocument": object{"uri": e.uri(name)}, "text": e.text(name)})
	e.sync()
}

func (e *fake) text(name string) (content string) {
	e.do(func() { content = e.documents[e.uri(name)].text })
	return content
}

// find returns the range of the first occurrence of some text.
func (e *fake) find(name, part string) text.Range {
	e.t.Helper()
	content := e.text(name)
	i := strings.Index(content, part)
	if i < 0 {
		e.t.Fatalf("%q is not in %q", part, content)
	}
	return text.Range{Start: e.position(content, i), End: e.position(content, i+len(part))}
}

// cursorAt returns the range that the editor sends for a bare cursor at the start of some text.
func (e *fake) cursorAt(name, part string) text.Range {
	e.t.Helper()
	r := e.find(name, part)
	if r.End = r.Start; e.kind == helix {
		r.End.Character++
	}
	return r
}

// typeOver replaces the first occurrence of some text, as the user would.
func (e *fake) typeOver(name, old, with string) {
	e.do(func() { e.typeLocked(name, old, with) })
	if e.kind != eglot {
		e.sync()
	}
}

func (e *fake) typeLocked(name, old, with string) {
	d := e.documents[e.uri(name)]
	i := strings.Index(d.text, old)
	if i < 0 {
		e.t.Errorf("%q is not in %q", old, d.text)
		return
	}
	e.splice(d, i, i+len(old), with)
	if e.kind != eglot { // it reports typing only when idle, or before a request
		e.flush()
	}
}

func (e *fake) splice(d *fakeDocument, from, to int, with string) {
	d.unsent = append(d.unsent, object{"range": text.Range{Start: e.position(d.text, from), End: e.position(d.text, to)}, "text": with})
	d.text = d.text[:from] + with + d.text[to:]
	if e.kind == neovim {
		d.version += 3
	}
}

func (e *fake) flush() {
	for _, d := range e.documents {
		if len(d.unsent) > 0 {
			d.version++
			e.notify("textDocument/didChange", object{"textDocument": object{"uri": d.uri, "version": d.version}, "contentChanges": d.unsent})
			d.unsent = nil
		}
	}
}

type fakeEdit struct {
	Range   text.Range
	NewText string
}

// readEdit returns the one document's edits that a request has, and their version.
func (e *fake) readEdit(params []byte) (d *fakeDocument, version *int, edits []fakeEdit) {
	var p struct {
		Label *string
		Edit  struct {
			Changes         map[string][]fakeEdit
			DocumentChanges []struct {
				Kind         string
				TextDocument struct {
					URI     string
					Version *int
				}
				Edits []fakeEdit
			}
		}
	}
	if err := json.Unmarshal(params, &p); err != nil || p.Label != nil || len(p.Edit.Changes)+len(p.Edit.DocumentChanges) != 1 {
		e.t.Errorf("an edit must be to one file, and have no label: %s: %v", params, err)
	}
	for uri, changes := range p.Edit.Changes {
		d, edits = e.documents[uri], changes
	}
	for _, change := range p.Edit.DocumentChanges {
		if change.Kind != "" || e.kind == unknown {
			e.t.Errorf("a resource operation, or documentChanges that were not advertised: %s", params)
		}
		d, version, edits = e.documents[change.TextDocument.URI], change.TextDocument.Version, change.Edits
	}
	if version == nil && e.kind != unknown {
		e.t.Errorf("an edit with no version overwrites typing: %s", params)
	}
	for i := 1; i < len(edits); i++ {
		if edits[i-1].Range.End.Compare(edits[i].Range.Start) >= 0 {
			e.t.Errorf("edits that touch crash Helix: %s", params)
		}
	}
	return d, version, edits
}

func (e *fake) isStale(d *fakeDocument, version *int) bool {
	if e.kind == neovim {
		return version != nil && *version > 0 && d.version > *version
	}
	return version != nil && *version != d.version
}

func (e *fake) applyEdit(id jsonrpc2.ID, params []byte) {
	if e.mute {
		return
	}
	runOnce(&e.beforeEdit)
	d, version, edits := e.readEdit(params)
	switch {
	case e.completing:
		e.reply(id, object{"applied": false, "failureReason": "completing"})
		return
	case e.kind == helix && d != nil && e.isStale(d, version):
		e.reply(id, object{"applied": false, "failureReason": "document has changed"})
		return
	}
	if d == nil || e.readOnly || e.isStale(d, version) {
		e.reply(id, object{"applied": e.kind == neovim && d != nil && !e.readOnly})
		return
	}
	defer runOnce(&e.afterEdit)
	for i, edit := range slices.Backward(edits) {
		e.splice(d, e.offset(d.text, edit.Range.Start), e.offset(d.text, edit.Range.End), edit.NewText)
		if e.kind == neovim && i == len(edits)-1 || e.kind == helix && i == 0 {
			e.flush()
		}
	}
	e.reply(id, object{"applied": true})
	if e.kind != eglot {
		e.flush()
	}
}

func runOnce(hook *func()) {
	if f := *hook; f != nil {
		*hook = nil
		f()
	}
}
