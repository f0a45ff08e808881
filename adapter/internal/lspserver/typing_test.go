package lspserver

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"acpbridge/adapter/internal/text"
)

// BenchmarkTyping measures one keystroke as VS Code sends it, a didChange and then a codeAction up to its
// response, in a file of 50,000 lines while a turn streams. Every tenth keystroke is a newline.
func BenchmarkTyping(b *testing.B) {
	var content strings.Builder
	for i := range 50_000 {
		fmt.Fprintf(&content, "\tvalue%d := compute(%[1]d) // a line of the usual length\n", i)
	}
	e := newFake(b, setUp{
		kind: vscode, init: withStatus, files: map[string]string{"big.go": content.String()},
		script: strings.Repeat("say Some more words.\nsleep 10ms\n", 10_000),
	})
	e.open("big.go")
	e.command("acp.ask", "go on")
	e.awaitSent(methodStatus, "more words")

	document := object{"uri": e.uri("big.go")}
	var times []time.Duration
	for b.Loop() {
		n := len(times)
		at := text.Position{Line: n * 7919 % 50_000}
		key := "x"
		if n%10 == 0 {
			key = "\n"
		}
		began := time.Now()
		e.notify("textDocument/didChange", object{"textDocument": document, "contentChanges": []object{{"range": text.Range{Start: at, End: at}, "text": key}}})
		e.check(e.call("textDocument/codeAction", object{"textDocument": document, "range": text.Range{Start: at, End: at}, "context": object{"triggerKind": 2}}, nil))
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	b.ReportMetric(float64(times[len(times)*99/100].Microseconds()), "µs-p99")
}
