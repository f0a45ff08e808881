package action

import (
	"strings"
	"testing"

	"acpbridge/adapter/internal/lspserver/buffers"
	"acpbridge/adapter/internal/text"
)

func TestQuotesAreBoundedAndStayText(t *testing.T) {
	content := "````\n" + strings.Repeat(strings.Repeat("é", 1000)+"\n", 1000)
	doc := text.NewDocument(content, text.UTF16)
	quote := (&Task{Buffer: &buffers.Snapshot{Info: buffers.Info{Language: "a`\nb"}}, Doc: doc, At: doc.Span(0, 1000)}).quote()
	if len(quote) > 2*maxQuote || !strings.HasPrefix(quote, "`````ab\n1\t````\n") || !strings.HasSuffix(quote, "to 1001 are in the file)\n`````") {
		t.Errorf("a quote of %d bytes: %.30q ... %q", len(quote), quote, quote[len(quote)-50:])
	}
}
