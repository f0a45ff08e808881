package config

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestServersGetTheFarHome(t *testing.T) {
	c := mustParse(t, t.TempDir(), `agents.qwen.mcp_servers = [{ name = "db", command = "~/db --in ~/x", env = { DATA = "~/data" } }]`)
	want := []MCPServer{{Name: "db", Command: []string{"/far/db", "--in", "/far/x"}, Env: map[string]string{"DATA": "/far/data"}}}
	if diff := cmp.Diff(want, c.Agents["qwen"].ServersAt("/far")); diff != "" {
		t.Error(diff)
	}
}
