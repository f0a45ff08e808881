package lspserver

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"go.lsp.dev/jsonrpc2"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/test/testkit"
	"acpbridge/adapter/internal/text"
)

// seen returns the buffers as a turn sees them: "name" if clean, "name*" if dirty, and "?" after that if in doubt.
func (e *fake) seen() string {
	buffers, _ := e.shared.Buffers(e.t.Context(), e.dir)
	var names []string
	for _, b := range buffers {
		name := filepath.Base(b.Path)
		if b.Dirty {
			name += "*"
		}
		if b.UnsafeReason != "" {
			name += "?"
		}
		names = append(names, name)
	}
	return strings.Join(names, " ")
}

func (e *fake) sendRaw(body string) {
	_, err := fmt.Fprintf(e.raw, "Content-Length: %d\r\n\r\n%s", len(body), body)
	e.check(err)
}

func (e *fake) sendChange(name, change string) {
	e.sendRaw(fmt.Sprintf(`{"jsonrpc":"2.0","method":"textDocument/didChange","params":{"textDocument":{"uri":%q,"version":9},"contentChanges":[%s]}}`, e.uri(name), change))
	e.sync()
}

func TestSyncInEachEncoding(t *testing.T) {
	for kind, want := range map[string]text.Encoding{neovim: text.UTF8, helix: text.UTF8, vscode: text.UTF16, eglot: text.UTF32, unknown: text.UTF16} {
		inBubble(t, []string{kind}, func(t *testing.T, e *fake) {
			same(t, "encoding", e.encoding, want)
			e.typeOver("a.txt", " 1\ntw", "𝄞\r\n\u2028")
			e.typeOver("a.txt", "𝄞", "é😀")
			e.typeOver("a.txt", " 4", "")
			e.sync()
			buffers, _ := e.shared.Buffers(t.Context(), e.dir)
			same(t, "buffer", buffers[0], editor.Buffer{Path: e.path("a.txt"), Text: e.text("a.txt"), Dirty: true, InStep: true})
		})
	}
}

func TestDirtiness(t *testing.T) {
	for _, tt := range []struct {
		name  string
		steps func(e *fake)
		want  string
	}{
		{"just opened", func(*fake) {}, "a.txt"},
		{"typed in", func(e *fake) { e.typeOver("a.txt", "two", "2") }, "a.txt*"},
		{"typed back", func(e *fake) { e.typeOver("a.txt", "two", "22"); e.typeOver("a.txt", "22", "two") }, "a.txt"},
		{"saved", func(e *fake) { e.typeOver("a.txt", "two", "2"); e.save("a.txt") }, "a.txt"},
		{"saved unannounced", func(e *fake) { e.typeOver("a.txt", "two", "2"); e.write("a.txt", e.text("a.txt")) }, "a.txt"},
		{"unsaved at a restart", func(e *fake) { e.openAs("a.txt", "unsaved\n") }, "a.txt*"},
		{"no file yet", func(e *fake) { e.openAs("b.txt", "") }, "a.txt b.txt*"},
		{"BOM, endings and final newline", func(e *fake) { e.write("a.txt", "\ufeffa\r\nb"); e.openAs("a.txt", "a\nb\n") }, "a.txt"},
		{"empty file in Neovim", func(e *fake) { e.write("a.txt", ""); e.openAs("a.txt", "\n") }, "a.txt"},
		{"clean, and the file moved on", func(e *fake) { e.write("a.txt", "new\n") }, ""},
		{"clean, and the file is gone", func(e *fake) { e.check(os.Remove(e.path("a.txt"))) }, ""},
		{"dirty, and the file moved on", func(e *fake) { e.typeOver("a.txt", "two", "2"); e.write("a.txt", "new\n") }, "a.txt*"},
		{"reloaded, and the file moved on again", func(e *fake) {
			e.write("a.txt", "new\n")
			e.typeOver("a.txt", original, "new\n")
			e.write("a.txt", "newer\n")
		}, ""},
		{"outside the root", func(e *fake) { e.openAs("../work2/b.txt", "b"); e.openAs("untitled:Untitled-1", "u") }, "a.txt"},
		{"closed", func(e *fake) { e.close("a.txt") }, ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			e := newFake(t, setUp{kind: vscode, files: map[string]string{"a.txt": original}})
			e.open("a.txt")
			tt.steps(e)
			same(t, "buffers", e.seen(), tt.want)
		})
	}
}

func TestOneFileInTwoBuffers(t *testing.T) {
	testkit.Needs(t, testkit.Links)
	inBubble(t, []string{vscode}, func(t *testing.T, e *fake) {
		if err := os.Symlink("a.txt", e.path("link.txt")); err != nil {
			t.Fatal(err)
		}
		e.open("link.txt")
		e.typeOver("link.txt", "two", "2")
		same(t, "buffers", e.seen(), "a.txt*")
		same(t, "state", e.edit("a.txt", edited).State, change.Applied)
		same(t, "the clean buffer", e.text("a.txt"), original)
		e.typeOver("a.txt", "two", "II")
		same(t, "buffers", e.seen(), "a.txt*?")
	})
}

func TestURIsAreEchoedAsSpelled(t *testing.T) {
	inBubble(t, []string{neovim}, func(t *testing.T, e *fake) {
		spelled := e.uri(".") + "/@scope/c++ é.txt"
		e.openAs(spelled, original)
		same(t, "state", e.edit("@scope/c++ é.txt", edited).State, change.Applied)
		same(t, "buffer", e.text(spelled), edited)
	})
}

func TestTextInDoubtTakesNoEditUntilSaved(t *testing.T) {
	const at = `"range":{"start":{"line":%s,"character":0},"end":{"line":%[1]s,"character":0}}`
	for name, bad := range map[string]string{
		"line out of range": `{` + fmt.Sprintf(at, "99") + `,"text":"x"}`,
		"negative line":     `{` + fmt.Sprintf(at, "-1") + `,"text":"x"}`,
		"huge line":         `{` + fmt.Sprintf(at, "1e40") + `,"text":"x"}`,
		"no text":           `{` + fmt.Sprintf(at, "0") + `}`,
		"half a range":      `{"range":{"start":{"line":0,"character":0}},"text":"x"}`,
		"array for a range": `{"range":[],"text":"x"}`,
		"not JSON":          `{"text":`,
		"not UTF-8":         `{` + fmt.Sprintf(at, "0") + `,"text":"` + "\xff" + `"}`,
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, []string{neovim}, func(t *testing.T, e *fake) {
				e.sendChange("a.txt", bad)
				buffers, _ := e.shared.Buffers(t.Context(), e.dir)
				contains(t, "the buffer", buffers[0].Text, original)
				same(t, "state", e.edit("a.txt", edited).State, change.Held)
				e.save("a.txt")
				same(t, "state after a save", e.edit("a.txt", edited).State, change.Applied)
				same(t, "buffer", e.text("a.txt"), edited)
			})
		})
	}
}

func TestBuffersThatTakeNoEdit(t *testing.T) {
	inBubble(t, []string{neovim}, func(t *testing.T, e *fake) {
		e.openAs("a.txt", strings.Replace(original, "two", "t\rwo", 1))
		same(t, "with a bare CR", e.edit("a.txt", edited), held("the buffer has a bare carriage return; close it"))
	})
}

func TestNullRangeIsTheWholeText(t *testing.T) {
	inBubble(t, []string{neovim}, func(t *testing.T, e *fake) {
		e.sendChange("a.txt", `{"range":null,"text":"whole\n"}`)
		buffers, _ := e.shared.Buffers(t.Context(), e.dir)
		same(t, "buffer", buffers[0], editor.Buffer{Path: e.path("a.txt"), Text: "whole\n", Dirty: true, InStep: true})
	})
}

func TestOlderSavedTextDoesNotReplaceTheBuffer(t *testing.T) {
	inBubble(t, []string{helix}, func(t *testing.T, e *fake) {
		e.typeOver("a.txt", "two", "typed during the save")
		e.notify("textDocument/didSave", object{"textDocument": object{"uri": e.uri("a.txt")}, "text": original})
		e.sync()
		same(t, "buffers", e.seen(), "a.txt*")
	})
}

func code(err error) jsonrpc2.Code {
	if rpc, ok := errors.AsType[*jsonrpc2.Error](err); ok {
		return rpc.Code
	}
	return 0
}

func TestServerOutlivesBadMessages(t *testing.T) {
	e := newFake(t, setUp{kind: neovim, files: map[string]string{"a.txt": original}, init: func(p object) {
		p["initializationOptions"] = []any{}
		p["capabilities"].(object)["window"] = []any{}
	}})
	e.open("a.txt")
	same(t, "encoding", e.encoding, text.UTF8)
	e.sendChange("unopened.txt", `{"text":"x"}`)
	for _, body := range []string{"", "not json", "[]", "{}", `{"jsonrpc":"2.0","id":77,"result":1}`, `{"jsonrpc":"2.0","method":"textDocument/didOpen","params":[]}`} {
		e.sendRaw(body)
	}
	_, err := io.WriteString(e.raw, "a stray line\r\n\r\n"+strings.Repeat("x", 10000))
	e.check(err)
	e.notify("$/unknown", object{})
	e.notify("$/cancelRequest", object{"id": object{}})
	same(t, "unknown method", code(e.call("textDocument/rename", object{}, nil)), jsonrpc2.MethodNotFound)
	same(t, "unknown command", code(e.call("workspace/executeCommand", object{"command": "x"}, nil)), jsonrpc2.InvalidParams)
	same(t, "mistyped argument", code(e.call("workspace/executeCommand", object{"command": "acp.ask", "arguments": []any{object{"prompt": 1}}}, nil)), jsonrpc2.InvalidParams)
	same(t, "second initialize", code(e.call("initialize", object{}, nil)), jsonrpc2.InvalidRequest)
	far := text.Range{Start: text.Position{Line: 1 << 30, Character: -4}}
	odd := []any{object{"severity": nil, "code": 1 << 50, "message": "bad", "range": far}, object{"message": object{}}}
	contains(t, "actions", titles(e.actionsWith("a.txt", far, object{"diagnostics": odd})), "Fix this problem")
	same(t, "buffers", e.seen(), "a.txt")
}

func TestOversizedMessageIsSkipped(t *testing.T) {
	inBubble(t, []string{neovim}, func(t *testing.T, e *fake) {
		_, err := fmt.Fprintf(e.raw, "Content-Length: %d\r\n\r\n", client.MaxMessage+1<<20)
		for chunk, i := make([]byte, 1<<20), 0; i <= client.MaxMessage>>20 && err == nil; i++ {
			_, err = e.raw.Write(chunk)
		}
		e.check(err)
		e.expect("acp: a file over 64 MiB was skipped")
		same(t, "buffers", e.seen(), "a.txt?")
	})
}

func TestShutdownAndExit(t *testing.T) {
	inBubble(t, []string{neovim}, func(t *testing.T, e *fake) {
		e.check(e.call("shutdown", nil, nil))
		same(t, "a request after shutdown", code(e.call("textDocument/hover", object{}, nil)), jsonrpc2.InvalidRequest)
		e.notify("exit", nil)
		e.check(<-e.served)
	})
}

func TestExitWithoutShutdown(t *testing.T) {
	inBubble(t, []string{neovim}, func(t *testing.T, e *fake) {
		e.notify("exit", nil)
		same(t, "the end", <-e.served, client.ErrNoShutdown)
	})
}

func TestEditorThatAsksButNeverReadsIsGivenUp(t *testing.T) {
	inBubble(t, []string{neovim}, func(t *testing.T, e *fake) {
		e.do(func() { e.deaf = true })
		ask := func(i int) {
			e.send(jsonrpc2.NewCall(jsonrpc2.NewNumberID(int64(100+i)), strings.Repeat("m", client.MaxBacklog/4), nil))
			synctest.Wait()
		}
		ask(0)
		ask(1)
		same(t, "an edit meanwhile", e.edit("a.txt", edited), held("the editor is not responding"))
		for i := range 4 {
			ask(2 + i)
		}
		same(t, "the end", <-e.served, client.ErrNotReading)
	})
}
