//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

// An offer is something that an agent lets its user choose, other than its defaults.
type offer struct {
	model, modelOnTheWire string
	effort                string // empty if there is no choice
	planning              string // the mode in which it edits nothing
	calls                 int    // how many of a turn's two model calls its usage counts
}

func offerOf(agent harness.Agent) offer {
	return map[string]offer{
		"claude":   {"sonnet", "sonnet", "low", "plan", 2},
		"codex":    {"gpt-6-sol", "gpt-6-sol", "high", "read-only", 2},
		"gemini":   {"gemini-2.5-pro", "gemini-2.5-pro", "", "plan", 2},
		"opencode": {"mock/other-model", "other-model", "", "plan", 1},
		"qwen":     {"other-model(openai)", "other-model", "high", "plan", 2},
	}[agent.Name]
}

func TestSettings(t *testing.T) {
	t.Parallel()
	forAgents(t, harness.Presets(), func(t *testing.T, agent harness.Agent) {
		w := harness.New(t, agent)
		w.Write("file.txt", "text\n")
		w.Write("picture.png", picture(t))
		c := newChat(t, w, agent)
		offer := offerOf(agent)

		probe := c.host.Call("agent_list", harness.Args{"agent": agent.Name})
		wantText(t, "the probe", probe.Text, offer.model, offer.effort)
		wantEqual(t, "the probe's requests to the model", len(w.Model.Requests()), 0)

		chosen := harness.Args{"model": offer.model, "files": []string{"picture.png"}}
		if offer.effort != "" {
			chosen["effort"] = offer.effort
		}
		checkChoice := func(when string) {
			wantText(t, "the model "+when, c.lastRequest().Model, offer.modelOnTheWire)
			wantEqual(t, "the effort "+when, c.lastRequest().Effort, offer.effort)
		}
		r := c.done(chosen, model.Read("file.txt"))
		checkChoice("as chosen")
		wantEqual(t, "the images that the model got", c.lastRequest().Images, 1)
		wantEqual(t, "the usage", r.Usage.Tokens, usage(offer.calls))

		r = wantStatus(t, c.play(harness.Args{"model": "no-such-model"}), "failed")
		wantText(t, "the refusal of a wrong model", r.Error, "no-such-model", offer.model)

		c.host.Call("agent_cancel", harness.Args{"session": c.session, "close": true})
		r = c.done(nil, model.Say("Again."))
		checkChoice("after a restore")
		wantEqual(t, "the answer after a restore", r.Answer, "Again.")
		wantEqual(t, "the usage after a restore", r.Usage.Tokens, usage(1))

		r = c.play(nil, model.Fail(http.StatusBadRequest))
		wantText(t, "the result of a model's error", r.Text, "scripted failure")
		if agent.Name != "codex" { // it ends the turn well, with the error as its answer
			wantStatus(t, r, "failed")
		}

		r = c.play(harness.Args{"mode": offer.planning}, model.Write("planned.txt", "text\n"))
		if r.Status == "failed" || w.Exists("planned.txt") {
			t.Errorf("mode %s did not keep the agent from writing:\n%s", offer.planning, r.Text)
		}
	})
}

func usage(calls int) harness.Tokens {
	return harness.Tokens{InputTokens: calls * model.InputTokens, OutputTokens: calls * model.OutputTokens}
}

func picture(t *testing.T) string {
	var data strings.Builder
	if err := png.Encode(&data, image.NewGray(image.Rect(0, 0, 32, 32))); err != nil {
		t.Fatal(err)
	}
	return data.String()
}

// One server is reached by its URL. The other, a command, is the bridge itself, which must then start no agent.
func TestAgentsOwnServers(t *testing.T) {
	t.Parallel()
	forLevels(t, harness.Presets(), []harness.Agent{harness.Gemini()}, func(t *testing.T, w *harness.World, agent harness.Agent, level string) {
		config := fmt.Sprintf(`contain = %q
[agents.%s]
mcp_servers = [{ name = "oracle", url = %q }, { name = "inner", command = [%q] }]
`, map[string]string{"contained": "require", "mirror": "off"}[level], agent.Name, startOracle(t), w.Program("acp-mcp"))
		if agent.Name == "gemini" {
			w.Write("~/.gemini/trustedFolders.json", fmt.Sprintf(`{%q: "TRUST_FOLDER"}`, w.Dir))
		}
		w.Configure(config)
		c := newChat(t, w, agent, "--permissions", "approve-all")

		c.done(nil, model.Tool("consult", nil), model.Tool("agent_prompt", harness.Args{"agent": "demo", "prompt": "list the TODOs"}))
		results := c.toolResults(2)
		wantText(t, "the oracle's answer", results[0], "forty-two")
		wantText(t, "the inner bridge's answer", results[1], "starts no agent")
	})
}

func startOracle(t *testing.T) (url string) {
	oracle := mcp.NewServer(&mcp.Implementation{Name: "oracle", Version: "1"}, nil)
	mcp.AddTool(oracle, &mcp.Tool{Name: "consult", Description: "Gives the answer."},
		func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "forty-two"}}}, nil, nil
		})
	server := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return oracle }, nil))
	t.Cleanup(server.Close)
	return server.URL
}

// opencode is left out: it has models that need no login.
func TestLoginInstructions(t *testing.T) {
	t.Parallel()
	agents := []harness.Agent{harness.Claude(), harness.Codex(), harness.Gemini(), harness.Qwen()}
	forAgents(t, agents, func(t *testing.T, agent harness.Agent) {
		w := harness.New(t, agent.LoggedOut())
		w.Setenv("UNRELATED_API_KEY", "made-up-secret")
		c := newChat(t, w, agent)

		r := wantStatus(t, c.play(nil, model.Say("Logged in.")), "failed")
		wantText(t, "the error", r.Error, "login "+agent.Name, "UNRELATED_API_KEY", "pass_env")
		wantNoText(t, "the result", r.Text, "made-up-secret")

		if agent.Name != "claude" { // it asks only at the first prompt
			wantText(t, "the probe", c.host.Call("agent_list", harness.Args{"agent": agent.Name}).Text, "login "+agent.Name)
		}
	})
}
