//go:build e2e

package harness

import "fmt"

// An Agent is a real ACP agent, and how to point it at the scripted model.
type Agent struct {
	Name    string   // the bridge's name for it
	Command []string // how to start it without the bridge

	companions []string // other programs that come with it
	config     string   // its table in the bridge's configuration, if it is no preset
	loggedOut  bool
	setUp      func(w *World, loggedIn bool)
}

const madeUpKey = "made-up-key"

// Presets returns the tested agents that go through every test.
func Presets() []Agent { return []Agent{Claude(), Codex(), Gemini(), Opencode(), Qwen()} }

// MorePresets returns the other tested agents, which go through the tests of a turn and of its end.
func MorePresets() []Agent { return []Agent{Copilot(), Droid(), Kimi(), Cline()} }

// LoggedOut returns the agent as a user has it who has just installed it.
func (a Agent) LoggedOut() Agent {
	a.loggedOut = true
	return a
}

// Claude is Claude Code, through its ACP adapter.
func Claude() Agent {
	return Agent{Name: "claude", Command: []string{"claude-agent-acp"}, setUp: setUpClaude}
}

// ClaudeCodeACP is an older adapter for Claude Code, the only agent here whose tools use fs/* and terminal/*.
func ClaudeCodeACP() Agent {
	return Agent{
		Name: "claude-code-acp", Command: []string{"claude-code-acp"}, setUp: setUpClaude,
		config: `
[agents.claude-code-acp]
command  = ["claude-code-acp"]
pass_env = ["ANTHROPIC_API_KEY"]
writable = ["~/.claude", "~/.claude.json"]
`,
	}
}

func setUpClaude(w *World, loggedIn bool) {
	w.Setenv("ANTHROPIC_BASE_URL", w.Model.URL)
	w.Setenv("ENABLE_TOOL_SEARCH", "false") // the model calls only tools that it is shown
	w.switchOn("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER", "DISABLE_ERROR_REPORTING")
	if loggedIn {
		w.Setenv("ANTHROPIC_API_KEY", madeUpKey)
	}
}

// Codex is OpenAI's Codex, through its ACP adapter. The program `codex` comes with it.
func Codex() Agent {
	return Agent{Name: "codex", Command: []string{"codex-acp"}, companions: []string{"codex"}, setUp: setUpCodex}
}

func setUpCodex(w *World, loggedIn bool) {
	auth := "requires_openai_auth = true"
	if loggedIn {
		auth = `env_key = "OPENAI_API_KEY"`
		w.Setenv("OPENAI_API_KEY", madeUpKey)
	}
	w.Write("~/.codex/config.toml", fmt.Sprintf(`model_provider = "mock"
check_for_update_on_startup = false

[model_providers.mock]
name = "mock"
base_url = "%s/v1"
wire_api = "responses"
%s

[analytics]
enabled = false

[feedback]
enabled = false

[features]
plugins = false
apps = false
`, w.Model.URL, auth))
}

// Gemini is Google's Gemini CLI.
func Gemini() Agent {
	return Agent{Name: "gemini", Command: []string{"gemini", "--acp"}, setUp: setUpGemini}
}

func setUpGemini(w *World, loggedIn bool) {
	settings := quietSettings()
	if loggedIn {
		settings["security"] = object{"auth": object{"selectedType": "gemini-api-key"}}
		w.Setenv("GEMINI_API_KEY", madeUpKey)
		w.Setenv("GOOGLE_GEMINI_BASE_URL", w.Model.URL) // alone, it would count as a choice of login
	}
	w.writeJSON("~/.gemini/settings.json", settings)
}

// Qwen is Qwen Code.
func Qwen() Agent {
	return Agent{Name: "qwen", Command: []string{"qwen", "--acp"}, setUp: setUpQwen}
}

func setUpQwen(w *World, loggedIn bool) {
	settings := quietSettings()
	settings["ui"] = object{"enableFollowupSuggestions": false} // they cost a request after each turn
	// The model calls only tools that it is shown, so those of MCP servers must be there from the start.
	settings["tools"] = object{"toolSearch": object{"enabled": false}}
	w.switchOn("QWEN_CODE_LEGACY_MCP_BLOCKING")
	url := w.Model.URL + "/v1"
	w.Setenv("OPENAI_BASE_URL", url)
	if loggedIn {
		settings["security"] = object{"auth": object{"selectedType": "openai"}}
		w.Setenv("OPENAI_API_KEY", madeUpKey)
		model := func(id string) object {
			return object{
				"id": id, "envKey": "OPENAI_API_KEY", "baseUrl": url,
				"generationConfig": object{"modalities": object{"image": true}},
			}
		}
		settings["modelProviders"] = object{"openai": []object{model("mock-model"), model("other-model")}}
		settings["model"] = object{"name": "mock-model"}
	}
	w.writeJSON("~/.qwen/settings.json", settings)
}

// quietSettings turns off updates and telemetry in Gemini, and in Qwen, which descends from it.
func quietSettings() object {
	return object{
		"general":   object{"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
		"privacy":   object{"usageStatisticsEnabled": false},
		"telemetry": object{"enabled": false},
	}
}

// Opencode is opencode.
func Opencode() Agent {
	return Agent{Name: "opencode", Command: []string{"opencode", "acp"}, setUp: setUpOpencode}
}

func setUpOpencode(w *World, loggedIn bool) {
	url := w.Model.URL + "/v1"
	providers := object{"opencode": object{"options": object{"baseURL": url}}}
	config := object{"autoupdate": false, "share": "disabled", "provider": providers}
	if loggedIn {
		model := object{
			"tool_call": true, "limit": object{"context": 200000, "output": 8000},
			"modalities": object{"input": []string{"text", "image"}, "output": []string{"text"}},
		}
		config["model"] = "mock/mock-model"
		providers["mock"] = object{
			"npm":     "@ai-sdk/openai-compatible",
			"options": object{"baseURL": url, "apiKey": madeUpKey},
			"models":  object{"mock-model": model, "other-model": model},
		}
	}
	w.writeJSON("~/.config/opencode/opencode.json", config)
	w.Setenv("npm_config_offline", "true")
	w.switchOn("OPENCODE_DISABLE_AUTOUPDATE", "OPENCODE_DISABLE_MODELS_FETCH",
		"OPENCODE_DISABLE_LSP_DOWNLOAD", "OPENCODE_DISABLE_DEFAULT_PLUGINS")
}
