package acp_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"

	"acpbridge/acp"
)

// This runs one turn, and allows the agent to read but not to edit.
func Example() {
	ctx := context.Background()
	agent := exampleAgent() // such as exec.Command("gemini", "--acp")
	stdin, _ := agent.StdinPipe()
	stdout, _ := agent.StdoutPipe()
	if err := agent.Start(); err != nil {
		log.Panic(err)
	}
	defer agent.Wait() //nolint:errcheck // Its exit status adds nothing.

	conn, err := acp.Connect(ctx, stdout, stdin, acp.Client{
		Name: "example",
		Permit: func(_ context.Context, p acp.Permission) acp.Option {
			if allow, ok := p.Allow(); ok && p.Tool.Kind == acp.ToolRead {
				return allow
			}
			return p.Reject()
		},
	})
	if err != nil {
		log.Panic(err)
	}
	defer conn.Close()

	dir, _ := os.Getwd()
	session, err := conn.NewSession(ctx, acp.SessionOptions{Dir: dir})
	if err != nil {
		log.Panic(err)
	}
	outcome, err := session.Prompt(ctx, []acp.Block{acp.Text("Fix the typo.")}, func(e acp.Event) {
		switch {
		case e.Kind == acp.EventMessage:
			fmt.Print(e.Text)
		case e.Kind == acp.EventTool && e.New:
			fmt.Printf("[%s]\n", e.Tool.Title)
		}
	})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(outcome.Stop)
	// Output:
	// [Read README.md]
	// [Edit README.md]
	// I found the typo, but may not fix it.
	// end_turn
}

// exampleAgent is this test binary, which TestMain turns into a scripted agent.
func exampleAgent() *exec.Cmd {
	cmd := exec.Command(os.Args[0], "testdata/example.script")
	cmd.Env = append(os.Environ(), "ACP_EXAMPLE_AGENT=1", "GORACE=atexit_sleep_ms=0")
	return cmd
}
