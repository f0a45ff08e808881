package acp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"go.lsp.dev/jsonrpc2"
)

// Errors to test for with [errors.Is]. A call that needs a capability which the
// agent lacks fails with [errors.ErrUnsupported].
var (
	// ErrAuthRequired means that the user must log in. Agents report it at
	// different steps, some not before the first prompt.
	ErrAuthRequired = errors.New("the agent needs a login")

	// ErrClosed is in every error caused by the end of the connection.
	ErrClosed = errors.New("the connection to the agent ended")

	// ErrTooLarge means that a message exceeds [MaxMessage].
	ErrTooLarge = errors.New("over the limit of 64 MiB for one message")

	// ErrMalformed means that the agent's answer could not be read.
	ErrMalformed = errors.New("the agent sent a malformed answer")

	// ErrUnresponsive means that the agent stopped reading, or did not end a
	// cancelled turn in time. The connection has ended; end the process too.
	ErrUnresponsive = errors.New("the agent is unresponsive")

	// ErrBusy means that the session is already running a turn.
	ErrBusy = errors.New("the session is already running a turn")

	// ErrIdle means that the session has no turn to steer.
	ErrIdle = errors.New("the session is not running a turn")

	errCancelled = &Error{Method: "session/prompt", Code: int(codeCancelled), Message: "cancelled"}
)

// The codes that ACP adds to those of JSON-RPC.
const (
	codeAuthRequired jsonrpc2.Code = -32000
	codeNotFound     jsonrpc2.Code = -32002
	codeCancelled    jsonrpc2.Code = -32800
)

// An Error is the agent's refusal of a call, or its failure to carry it out.
type Error struct {
	Method  string
	Code    int
	Message string
	Data    json.RawMessage
}

// Error includes the data, where many agents put the cause.
func (e *Error) Error() string {
	text := fmt.Sprintf("the agent answered %s with error %d: %s", e.Method, e.Code, clip(e.Message))
	if detail := e.detail(); !strings.Contains(e.Message, detail) {
		text += ": " + clip(detail)
	}
	return text
}

// Is matches [ErrAuthRequired] and [errors.ErrUnsupported] by the error's code.
func (e *Error) Is(target error) bool {
	return target == ErrAuthRequired && e.Code == int(codeAuthRequired) ||
		target == errors.ErrUnsupported && e.Code == int(jsonrpc2.MethodNotFound)
}

func (e *Error) detail() string {
	var data any
	_ = decode(e.Data, &data) // Without data there is no detail.
	switch data := data.(type) {
	case nil:
		return ""
	case string:
		return data
	case map[string]any:
		for _, key := range []string{"details", "message", "error"} {
			if text, ok := data[key].(string); ok {
				return text
			}
		}
		if len(data) == 0 {
			return ""
		}
	}
	return string(e.Data)
}

// unsupported is an [errors.ErrUnsupported] that says what the agent cannot do.
type unsupported string

func (u unsupported) Error() string { return "the agent cannot " + string(u) }
func (unsupported) Unwrap() error   { return errors.ErrUnsupported }

// wireError gives a handler's error the code that the agent expects.
func wireError(err error) error {
	if wire, ok := errors.AsType[*jsonrpc2.Error](err); ok {
		return wire
	}
	code := jsonrpc2.InternalError
	switch {
	case errors.Is(err, fs.ErrNotExist):
		code = codeNotFound
	case errors.Is(err, context.Canceled):
		code = codeCancelled
	}
	return jsonrpc2.NewError(code, err.Error())
}

func invalidParams(format string, args ...any) error {
	return jsonrpc2.Errorf(jsonrpc2.InvalidParams, format, args...)
}

// maxQuote is how much of an agent's text goes into a message for people.
const maxQuote = 4 << 10

func clip[T string | []byte](text T) string {
	if len(text) > maxQuote {
		return strings.ToValidUTF8(string(text[:maxQuote]), "") + "…"
	}
	return strings.ToValidUTF8(string(text), "\uFFFD")
}
