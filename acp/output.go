package acp

import (
	"cmp"
	"encoding/base64"
	"strings"
	"unicode/utf8"
)

// maxStreamed is how much of the end of a tool's streamed output is always kept.
const maxStreamed = 256 << 10

// A tail collects output that comes in pieces, which may split a character.
type tail struct {
	text    strings.Builder
	partial string
}

func (t *tail) add(piece string) {
	piece = t.partial + piece
	whole := len(piece)
	for i := max(0, whole-utf8.UTFMax+1); i < whole; i++ {
		if !utf8.FullRuneInString(piece[i:]) {
			whole = i
		}
	}
	t.partial = strings.Clone(piece[whole:])
	t.text.WriteString(strings.ToValidUTF8(piece[:whole], "\uFFFD"))
	if text := t.text.String(); len(text) > 2*maxStreamed {
		t.text.Reset()
		t.text.WriteString("[earlier output is left out]\n" + strings.ToValidUTF8(text[len(text)-maxStreamed:], ""))
	}
}

func (t *tail) replace(text string) {
	*t = tail{}
	t.add(text)
}

func (t *tail) String() string { return t.text.String() }

// wireTerminal is an update of a terminal that the agent runs and shows, or the
// same in the _meta of a tool call, where version 1 has it.
type wireTerminal struct {
	ID      string `json:"terminalId"`
	Command string `json:"command"`
	Data    string `json:"data"`
	Output  *struct {
		Data string `json:"data"`
	} `json:"output"`
	Exit *wireExit `json:"exitStatus"`
}

type wireExit struct {
	Code   *integer `json:"exitCode,case:ignore"`
	Signal string   `json:"signal"`
}

// exit is nil if the agent does not say how the command ended.
func (w *wireExit) exit() *Exit {
	if w == nil || w.Code == nil && w.Signal == "" {
		return nil
	}
	return &Exit{Code: int(*cmp.Or(w.Code, new(integer))), Signal: w.Signal}
}

func (c *knownCall) mergeTerminal(w *wireTerminal) {
	if w.Output != nil {
		c.streamed.replace(fromBase64(w.Output.Data))
	}
	c.streamed.add(fromBase64(w.Data))
	c.Command = cmp.Or(c.Command, w.Command)
	c.Output = cmp.Or(c.streamed.String(), c.Output)
	c.Exit = cmp.Or(w.Exit.exit(), c.Exit)
}

func fromBase64(text string) string {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return "[output that is not base64]"
	}
	return string(data)
}

// mergeOutput takes the output that an update has outside its content.
func (c *knownCall) mergeOutput(u *wireUpdate) {
	c.Exit = cmp.Or(u.Meta.Exit.exit(), c.Exit)
	if piece := cmp.Or(u.Meta.Output, u.Meta.OutputDelta); piece != nil {
		c.streamed.add(piece.Data)
		c.Output = c.streamed.String()
	}
	if isEmpty(u.Output) || len(u.Content) > 0 && c.Output != "" || c.streamed.String() != "" {
		return
	}
	var text string
	if decode(u.Output, &text) == nil {
		c.Output = cmp.Or(text, c.Output)
		return
	}
	var fields struct {
		Output    string `json:"output"`
		Formatted string `json:"formatted_output"`
		Stdout    string `json:"stdout"`
		Stderr    string `json:"stderr"`
	}
	salvage(u.Output, &fields)
	c.Output = cmp.Or(fields.Output, fields.Formatted, fields.Stdout+fields.Stderr, c.Output, strings.ToValidUTF8(string(u.Output), "\uFFFD"))
}

func isEmpty(raw []byte) bool { return len(raw) == 0 || string(raw) == "null" || string(raw) == "{}" }
