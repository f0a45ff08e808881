//go:build e2e

package e2e

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

// TestMCPConformance runs the official suite's scenarios that apply to any server. The others
// need tools and prompts of certain names, an optional capability, or HTTP.
func TestMCPConformance(t *testing.T) {
	t.Parallel()
	for _, scenario := range []string{"server-initialize", "ping", "tools-list", "prompts-list"} {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			suite := filepath.Join(harness.Peers(), "bin", "conformance")
			got := setupRun(t, w, suite, "server", "--url", relayMCP(t, w), "--scenario", scenario)
			if !regexp.MustCompile(`Passed: [1-9]\d*/\d+, 0 failed`).MatchString(got) {
				t.Error(got)
			}
		})
	}
}

// relayMCP puts a bridge behind an address on loopback, since the suite speaks only HTTP.
func relayMCP(t *testing.T, w *harness.World) (url string) {
	bridge := w.Command("acp-mcp")
	stdin, inErr := bridge.StdinPipe()
	stdout, outErr := bridge.StdoutPipe()
	if err := errors.Join(inErr, outErr, bridge.Start()); err != nil {
		t.Fatal(err)
	}
	var oneAtATime sync.Mutex
	responses := bufio.NewReader(stdout)
	relay := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		var m struct{ ID json.RawMessage }
		body, err := io.ReadAll(r.Body)
		if r.Method != http.MethodPost || err != nil || json.Unmarshal(body, &m) != nil {
			rw.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		_, _ = stdin.Write(append(body, '\n')) // The suite reports a missing response.
		if m.ID == nil {
			rw.WriteHeader(http.StatusAccepted)
			return
		}
		response, _ := responses.ReadBytes('\n')
		rw.Header().Set("Content-Type", "application/json")
		_, _ = rw.Write(response)
	}))
	t.Cleanup(func() {
		relay.Close()
		if err := errors.Join(stdin.Close(), bridge.Wait()); err != nil {
			t.Errorf("the bridge: %v", err)
		}
	})
	return relay.URL
}

// TestMCPSlashCommands has real hosts send one of the prompts to their model.
func TestMCPSlashCommands(t *testing.T) {
	t.Parallel()
	request := model.Script(model.Seen("with agent_prompt: the one", "and further words")) + " and further words"
	hosts := map[string]func(*testing.T) (*harness.World, []string){
		"claude": func(t *testing.T) (*harness.World, []string) {
			w := harness.New(t, harness.Claude())
			claude := filepath.Join(harness.Peers(), "npm/node_modules/@anthropic-ai/claude-agent-sdk-linux-x64/claude")
			w.Run(claude, "mcp", "add", "--scope", "user", "acp-bridge", "--", w.Program("acp-mcp"))
			return w, []string{claude, "-p", "/mcp__acp-bridge__ask " + request}
		},
		"gemini": func(t *testing.T) (*harness.World, []string) {
			w := harness.New(t, harness.Gemini())
			w.Write("~/.gemini/trustedFolders.json", `{"`+w.Dir+`": "TRUST_FOLDER"}`)
			setupMerge(t, w, "~/.gemini/settings.json", w.Run("acp-mcp", "setup", "gemini"))
			return w, []string{"gemini", "-p", "/ask " + request}
		},
	}
	for name, setUp := range hosts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, command := setUp(t)
			if got := setupRun(t, w, command[0], command[1:]...); !strings.Contains(got, "[true,true]") {
				t.Errorf("the model did not see both the prompt and the whole request:\n%s", got)
			}
		})
	}
}
