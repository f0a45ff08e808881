// Floor is what the benchmarks measure against, and does as little as it can.
// With no argument it is an mcp-go server with one tool, echo. As `floor agent`
// it is an ACP agent, which follows these prompts:
//
//	say N      send N chunks
//	stream     send a chunk every millisecond until the next message
//	edit PATH  add a line to a file
//	time PATH  the same, and answer with the time at which the prompt came, in nanoseconds
//	copy A B   give the file B the text of A, an absolute path
//	overlay D  copy the files of D, an absolute path, over the project's
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

func main() {
	serve := echo
	if len(os.Args) > 1 {
		serve = agent
	}
	if err := serve(); err != nil {
		log.Fatal(err)
	}
}

func echo() error {
	s := server.NewMCPServer("floor", "1")
	s.AddTool(mcp.NewTool("echo", mcp.WithString("prompt")), func(_ context.Context, req mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText(req.GetString("prompt", "")), nil
	})
	return server.NewStdioServer(s).Listen(context.Background(), os.Stdin, os.Stdout)
}

const words = "a few words "

const chunk = `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":` +
	`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"` + words + `"}}}}` + "\n"

func agent() error {
	in, out := bufio.NewReader(os.Stdin), bufio.NewWriterSize(os.Stdout, 64<<10)
	var cwd string
	for {
		line, err := in.ReadBytes('\n')
		if err != nil {
			return nil // the client has gone
		}
		var m struct {
			ID     json.RawMessage
			Method string
			Params struct {
				Cwd    string
				Prompt []struct{ Text string }
			}
		}
		if err := json.Unmarshal(line, &m); err != nil {
			return err
		}
		result := `{"protocolVersion":1}`
		switch m.Method {
		case "session/cancel":
			continue
		case "session/new":
			cwd, result = m.Params.Cwd, `{"sessionId":"s"}`
		case "session/prompt":
			result = `{"stopReason":"end_turn"}`
			for _, block := range m.Params.Prompt {
				if err := follow(block.Text, cwd, in, out); err != nil {
					return err
				}
			}
		}
		fmt.Fprintf(out, `{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", m.ID, result)
		if err := out.Flush(); err != nil {
			return err
		}
	}
}

func follow(prompt, cwd string, in *bufio.Reader, out *bufio.Writer) error {
	verb, argument, _ := strings.Cut(strings.SplitN(prompt, "\n", 2)[0], " ")
	switch verb {
	case "say":
		n, err := strconv.Atoi(argument)
		for range n {
			_, _ = out.WriteString(chunk) // Flush reports it
		}
		return err
	case "time":
		_, _ = out.WriteString(strings.Replace(chunk, words, fmt.Sprint(time.Now().UnixNano()), 1)) // Flush reports it
		fallthrough
	case "edit":
		path := filepath.Join(cwd, argument)
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return os.WriteFile(path, fmt.Appendf(text, "// line %d\n", len(text)), 0o644)
	case "copy":
		from, to, _ := strings.Cut(argument, " ")
		text, err := os.ReadFile(from)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(cwd, to), text, 0o644)
	case "overlay":
		return exec.Command("cp", "-r", argument+"/.", cwd).Run()
	case "stream":
		interrupted := make(chan error, 1)
		go func() { _, err := in.Peek(1); interrupted <- err }()
		for tick := time.Tick(time.Millisecond); len(interrupted) == 0; <-tick {
			_, _ = out.WriteString(chunk) // Flush reports it
			if err := out.Flush(); err != nil {
				return err
			}
		}
	}
	return nil
}
