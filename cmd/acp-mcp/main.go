// Acp-mcp lets an MCP host use any coding agent that speaks the Agent Client
// Protocol. It is the same program as acp-lsp, with another default face.
package main

import (
	"os"

	"acpbridge/adapter"
)

func main() { os.Exit(adapter.Main("acp-mcp")) }
