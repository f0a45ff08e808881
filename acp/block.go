package acp

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"

	"go.lsp.dev/uri"
)

// A Block is one part of a prompt or of the agent's output.
type Block struct {
	Kind      BlockKind
	Text      string // of text, or a text resource
	Data      []byte // of an image, audio, or a binary resource
	MIME      string
	URI, Name string
}

// A BlockKind says which fields of a [Block] matter.
type BlockKind string

// The kinds of block.
const (
	BlockText     BlockKind = "text"
	BlockImage    BlockKind = "image"
	BlockAudio    BlockKind = "audio"
	BlockResource BlockKind = "resource"
	BlockLink     BlockKind = "resource_link"
)

// Text returns a block of text.
func Text(text string) Block { return Block{Kind: BlockText, Text: text} }

// Link names a file, by its absolute path, for the agent to read if it wants.
func Link(path string) Block {
	return Block{Kind: BlockLink, URI: string(uri.File(path)), Name: filepath.Base(path)}
}

// File embeds text as the content of a file. An agent that takes no embedded
// files gets it as quoted text.
func File(path, text string) Block {
	b := Link(path)
	b.Kind, b.Text = BlockResource, text
	return b
}

// Image embeds an image. An agent that takes none gets a link instead; if path
// is empty, the prompt fails.
func Image(path, mime string, data []byte) Block {
	var b Block
	if path != "" {
		b = Link(path)
	}
	b.Kind, b.MIME, b.Data = BlockImage, mime, data
	return b
}

func (can Capabilities) wireBlocks(blocks []Block) ([]object, error) {
	wire := make([]object, len(blocks))
	for i, b := range blocks {
		w := object{"type": b.Kind}
		switch {
		case b.Kind == BlockText:
			w["text"] = b.Text
		case b.Kind == BlockImage && can.Images, b.Kind == BlockAudio && can.Audio:
			w["data"], w["mimeType"] = b.Data, b.MIME
		case b.Kind == BlockResource && can.Embed:
			w["resource"] = b.wireResource()
		case b.Kind == BlockResource && b.Data == nil:
			w["type"], w["text"] = BlockText, b.quoted()
		case b.URI != "":
			w["type"], w["uri"], w["name"] = BlockLink, b.URI, cmp.Or(b.Name, b.URI)
		default:
			return nil, unsupported(fmt.Sprintf("take a block of kind %q in a prompt", b.Kind))
		}
		wire[i] = w
	}
	return wire, nil
}

func (b Block) wireResource() object {
	w := object{"uri": b.URI}
	if b.MIME != "" {
		w["mimeType"] = b.MIME
	}
	if b.Data != nil {
		w["blob"] = b.Data
	} else {
		w["text"] = b.Text
	}
	return w
}

// quoted puts a resource's text in a fence that nothing in it can close.
func (b Block) quoted() string {
	longest, run := 2, 0
	for _, r := range b.Text {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fmt.Sprintf("%s\n%s\n%s\n%s\n", b.URI, fence, strings.TrimSuffix(b.Text, "\n"), fence)
}

// wireContent is a content block, or an item of a tool call's content: the two
// arrive under the same key.
type wireContent struct {
	Type     string       `json:"type"`
	Text     string       `json:"text"`
	Data     string       `json:"data"`
	Blob     string       `json:"blob"`
	MIME     string       `json:"mimeType"`
	URI      string       `json:"uri"`
	Name     string       `json:"name"`
	Resource *wireContent `json:"resource"`

	Content  list[wireContent] `json:"content"`
	Path     string            `json:"path"`
	Old      *string           `json:"oldText"`
	New      string            `json:"newText"`
	Terminal string            `json:"terminalId"`
	Changes  []struct {
		Operation string `json:"operation"`
		Path      string `json:"path"`
		From      string `json:"oldPath"`
	} `json:"changes"`
	Patch struct {
		Text string `json:"text"`
	} `json:"patch"`
}

// block returns nil for plain text.
func (w *wireContent) block() *Block {
	kind := BlockKind(cmp.Or(w.Type, string(BlockText)))
	if kind == BlockText {
		return nil
	}
	if w.Resource != nil {
		w = w.Resource
	}
	b := &Block{Kind: kind, Text: w.Text, MIME: w.MIME, URI: w.URI, Name: w.Name}
	if data, err := base64.StdEncoding.DecodeString(cmp.Or(w.Data, w.Blob)); err == nil && len(data) > 0 {
		b.Data = data
	}
	return b
}

// text returns the content as Markdown, naming what text cannot show.
func (w *wireContent) text() string {
	switch {
	case w.Resource != nil && w.Resource.Text != "":
		return Block{URI: w.Resource.URI, Text: w.Resource.Text}.quoted()
	case w.Resource != nil:
		return cmp.Or(w.Resource.URI, "[resource]")
	case w.Type == "" || w.Type == string(BlockText):
		return w.Text
	case w.URI != "":
		return fmt.Sprintf("[%s](%s)", cmp.Or(w.Name, w.Type), w.URI)
	case w.Text != "" || w.Name != "":
		return "[" + w.Type + ": " + cmp.Or(w.Text, w.Name) + "]"
	default:
		return "[" + w.Type + "]"
	}
}

func joinText(content []wireContent) string {
	var text strings.Builder
	for i := range content {
		text.WriteString(content[i].text())
	}
	return text.String()
}
