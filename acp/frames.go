package acp

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"go.lsp.dev/jsonrpc2"
)

// A frameReader picks the JSON-RPC messages out of an agent's output. The
// JSON-RPC library would close the connection at the first other line.
type frameReader struct {
	lines     *bufio.Scanner
	searched  int               // how much of the pending line is known to have no end
	cut       bool              // the output ended in the middle of the line
	batch     []jsontext.Value  // messages of the last line that are yet to be read
	noise     func(line []byte) // takes lines that are not protocol
	malformed func(line []byte) // takes requests and notifications that cannot be read
}

func newFrameReader(r io.Reader, noise, malformed func([]byte)) *frameReader {
	f := &frameReader{lines: bufio.NewScanner(r), noise: noise, malformed: malformed}
	f.lines.Buffer(make([]byte, 64<<10), MaxMessage+len("\r\n"))
	f.lines.Split(f.split)
	return f
}

// split searches each piece of a long line only once.
func (f *frameReader) split(data []byte, atEOF bool) (int, []byte, error) {
	f.cut = bytes.IndexByte(data[f.searched:], '\n') < 0
	if f.cut && !atEOF {
		f.searched = len(data)
		return 0, nil, nil
	}
	f.searched = 0
	return bufio.ScanLines(data, atEOF)
}

// next returns a valid message and its view, or a batch of requests and no
// view. Both are valid until the next call.
func (f *frameReader) next() ([]byte, jsonrpc2.MessageView, error) {
	for {
		line, err := f.line()
		if err != nil {
			return nil, jsonrpc2.MessageView{}, err
		}
		if view, err := jsonrpc2.ScanMessageView(line); err == nil {
			return line, view, nil
		}
		var batch []jsontext.Value
		switch {
		case len(line) == 0:
		case !hasKey(line, "jsonrpc"), isLogEntry(line):
			f.noise(line)
		case decode(line, &batch) == nil:
			switch {
			case slices.ContainsFunc(batch, notObject):
				f.noise(line)
			case onlyRequests(batch):
				return line, jsonrpc2.MessageView{}, nil
			default:
				f.batch = batch // The library reads no answers in a batch.
			}
		case f.queueMessagesIn(line):
		case line[0] != '{' || f.cut:
			f.noise(line)
		case hasKey(line, "method"):
			f.malformed(line)
		default:
			return repairAnswer(line)
		}
	}
}

// queueMessagesIn reports whether line has messages among other output.
func (f *frameReader) queueMessagesIn(line []byte) bool {
	messages, stray := separate(line)
	if messages == nil {
		return false
	}
	f.batch = append(messages, f.batch...)
	for _, text := range stray {
		if text = bytes.TrimSpace(text); hasKey(text, "jsonrpc") {
			f.malformed(text)
		} else if len(text) > 0 {
			f.noise(text)
		}
	}
	return true
}

func (f *frameReader) line() ([]byte, error) {
	if len(f.batch) > 0 {
		member := f.batch[0]
		f.batch = f.batch[1:]
		return member, nil
	}
	if f.lines.Scan() {
		return bytes.TrimSpace(bytes.TrimPrefix(f.lines.Bytes(), []byte("\uFEFF"))), nil
	}
	switch err := f.lines.Err(); {
	case err == nil:
		return nil, io.EOF
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("the agent sent a line %w; ask it for less at a time", ErrTooLarge)
	default:
		return nil, err
	}
}

func hasKey(line []byte, key string) bool {
	return bytes.Contains(line, []byte(`"`+key+`"`))
}

func notObject(v jsontext.Value) bool { return v.Kind() != '{' }

func onlyRequests(batch []jsontext.Value) bool {
	return len(batch) > 0 && !slices.ContainsFunc(batch, func(member jsontext.Value) bool {
		view, err := jsonrpc2.ScanMessageView(member)
		return err != nil || view.MethodRaw == nil
	})
}

// repairAnswer reads a response that breaks the rules of JSON-RPC, such as one
// with "error": null. If it has no id, that is fatal: a call would wait for ever.
func repairAnswer(line []byte) ([]byte, jsonrpc2.MessageView, error) {
	var answer struct {
		ID     *integer       `json:"id"`
		Result jsontext.Value `json:"result"`
		Error  jsontext.Value `json:"error"`
	}
	if decode(line, &answer) != nil || answer.ID == nil {
		return nil, jsonrpc2.MessageView{}, fmt.Errorf("%w; update the agent, or report this to its makers: %s", ErrMalformed, clip(line))
	}
	var failure error
	if len(answer.Error) > 0 && answer.Error.Kind() != 'n' {
		failure = jsonrpc2.NewError(jsonrpc2.InternalError, clip([]byte(answer.Error)))
	}
	frame := jsonrpc2.AppendResponse(nil, jsonrpc2.NewNumberID(int64(*answer.ID)), jsonrpc2.RawMessage(answer.Result), failure)
	view, err := jsonrpc2.ScanMessageView(frame)
	return frame, view, err
}
