package acp_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sourcegraph/conc"
	"github.com/sourcegraph/conc/panics"

	"acpbridge/acp"
)

// FuzzAgentOutput puts arbitrary bytes in the middle of a turn. The client must
// not panic or hang, must write only JSON, and must deliver valid text. Unless
// the bytes could be an answer, the turn must go on unharmed.
func FuzzAgentOutput(f *testing.F) {
	const request = `{"jsonrpc":"2.0","id":"x","method":"%s","params":{"sessionId":"s1",%s}}`
	for _, seed := range []string{
		"banner\n\n[1]\n{}",
		"..." + fmt.Sprintf(chunk, "a") + "{",
		`{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s1","update":{"sessionUpdate":"terminal_update","terminalId":"x","output":{"data":"ww=="},"exitStatus":{}}}}`,
		fmt.Sprintf(chunk, "a\xff"),
		"[" + fmt.Sprintf(chunk, "a") + `,{"jsonrpc":"2.0","id":3,"error":null}]`,
		`{"jsonrpc":"2.0","id":3,"error":{"code":-32000,"message":"m","data":{"details":"d"}}}`,
		fmt.Sprintf(request, "fs/read_text_file", `"path":"/a","line":"2","limit":1`),
		"[" + fmt.Sprintf(request, "elicitation/create", `"mode":"form","requestedSchema":{}`) + "]",
		fmt.Sprintf(request, "session/request_permission", `"toolCall":{"toolCallId":"t","rawInput":{"command":["a","b c"]},"content":[{"type":"diff"}]}`),
		`{"jsonrpc":"2.0","method":"$/cancel_request","params":{"requestId":"x"}}`,
		`{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s1","update":{"sessionUpdate":"config_option_update","configOptions":[{"id":"mode","options":[{"options":[{"value":"a"}]}]}]}}}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(fuzzTurn)
}

func fuzzTurn(t *testing.T, output string) {
	stdout, out := io.Pipe()
	in, stdin := io.Pipe()
	var agent conc.WaitGroup
	defer agent.Wait()
	agent.Go(func() {
		answers := []string{
			`{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1}}`,
			`{"jsonrpc":"2.0","id":2,"result":{"sessionId":"s1"}}`,
			output + "\n" + fmt.Sprintf(chunk, "end") + "\n" + `{"jsonrpc":"2.0","id":3,"result":{"stopReason":"refusal"}}`,
		}
		for lines := bufio.NewReader(in); ; {
			line, err := lines.ReadBytes('\n')
			if err != nil {
				return
			}
			if !json.Valid(line) {
				t.Errorf("the client sent %q", line)
			}
			if len(answers) > 0 {
				fmt.Fprintln(out, answers[0])
				answers = answers[1:]
			}
		}
	})
	conn, err := acp.Connect(t.Context(), stdout, stdin, acp.Client{
		ReadFile: func(context.Context, string, string) (string, error) { return "a\nb\n", nil },
		Elicit:   func(context.Context, acp.Elicitation) acp.Reply { return acp.Reply{Action: acp.Accept} },
	})
	check(t, err)
	defer conn.Close()
	s, err := conn.NewSession(t.Context(), acp.SessionOptions{Dir: "/"})
	check(t, err)
	got := prompt(t.Context(), s, "go")

	if _, panicked := errors.AsType[*panics.ErrRecovered](conn.Err()); panicked {
		t.Fatal(conn.Err())
	}
	for _, e := range got.events {
		if !utf8.ValidString(e.Text) {
			t.Errorf("an event has the text %q", e.Text)
		}
	}
	if !couldAnswer(output) {
		check(t, got.err)
		equal(t, got.Stop, acp.Refusal)
		equal(t, got.said[len(got.said)-1], "end")
	}
}

func couldAnswer(output string) bool {
	for line := range strings.Lines(output) {
		hasOutcome := strings.Contains(line, "result") || strings.Contains(line, "error") || strings.Contains(line, `\u`)
		isSingleRequest := strings.Contains(line, `"method"`) && !strings.HasPrefix(strings.TrimSpace(line), "[")
		if hasOutcome || strings.Contains(line, `"jsonrpc"`) && !isSingleRequest {
			return true
		}
	}
	return false
}
