package config

import "os"

// Demo is the name of the built-in agent, which needs no model and no account.
const Demo = "demo"

// leadingPresets is how many presets become the default before an agent of the user's own does.
const leadingPresets = 5

func builtInAgents() map[string]Agent {
	agents := make(map[string]Agent)
	tested := testedPresets()
	for i, a := range append(tested, untestedPresets()...) {
		a.Preset, a.Tested, a.rank = true, i < len(tested), i
		agents[a.Name] = a
	}
	self, err := os.Executable()
	if err != nil {
		self = os.Args[0]
	}
	agents[Demo] = Agent{
		Name:     Demo,
		Title:    "Built-in demo, with no model",
		Command:  []string{self, "demo-agent"},
		ClientFS: true,
		Preset:   true,
	}
	return agents
}

// testedPresets returns the agents that the end-to-end tests run, in the order
// in which one becomes the default.
func testedPresets() []Agent {
	return []Agent{{
		Name:    "claude",
		Title:   "Claude Code",
		Command: []string{"claude-agent-acp"},
		Install: "npm install -g @agentclientprotocol/claude-agent-acp",
		PassEnv: []string{
			"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS", "ANTHROPIC_FOUNDRY_API_KEY",
			"ANTHROPIC_FOUNDRY_AUTH_TOKEN", "ANTHROPIC_AWS_API_KEY", "ANTHROPIC_IDENTITY_TOKEN*", "AWS_BEARER_TOKEN_BEDROCK",
			"CLAUDE_CODE_OAUTH_*", "CLAUDE_CODE_SKIP_*_AUTH", "CLAUDE_CODE_CLIENT_KEY*", "CLAUDE_CODE_*_HELPER*", "CLAUDE_CODE_GATEWAY_TOKEN",
		},
		state:       []string{"~/.claude", "~/.claude.json", "$CLAUDE_CONFIG_DIR"},
		ClientFS:    true,
		AskingMode:  "default",
		SilentModes: []string{"bypassPermissions", "auto", "acceptEdits", "dontAsk"},
		SessionMeta: claudeMeta(map[string]any{}),
	}, {
		Name:          "codex",
		Title:         "Codex",
		Command:       []string{"codex-acp"},
		Install:       "npm install -g @agentclientprotocol/codex-acp",
		PassEnv:       []string{"OPENAI_API_KEY", "CODEX_API_KEY"},
		state:         []string{"~/.codex", "$CODEX_HOME"},
		ClientFS:      true,
		KeyLogin:      KeyLogin{Method: "api-key", Variables: []string{"CODEX_API_KEY", "OPENAI_API_KEY"}},
		profilePrefix: "permission-profile:",
		// In its default mode, "agent", its own model approves a request to leave its sandbox.
		AskingMode:  "workspace-write",
		SilentModes: []string{"agent", "agent-full-access", "full-access"},
		CannotAsk: "Codex runs commands in its own sandbox and asks only to leave it, " +
			"so the permission policy and the deny rules see only those requests.",
	}, {
		Name:    "gemini",
		Title:   "Gemini CLI",
		Command: []string{"gemini", "--acp"},
		Install: "npm install -g @google/gemini-cli",
		Login:   "gemini",
		PassEnv: []string{"GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_ACCESS_TOKEN", "GEMINI_API_KEY_AUTH_MECHANISM", "GEMINI_DEFAULT_AUTH_TYPE", "GEMINI_CLI_CUSTOM_HEADERS"},
		Keyring: KeyringEntry{
			Variable:   "GEMINI_API_KEY",
			Attributes: map[string]string{"service": "gemini-cli-api-key", "account": "default-api-key"},
			Path:       []string{"token", "accessToken"},
		},
		state: []string{"~/.gemini", "$GEMINI_CLI_HOME/.gemini"},
		// With fs/* it reads the disk but writes through the client, and cannot create a file.
		ClientFS:    false,
		BoundToDir:  true,
		AskingMode:  "default",
		SilentModes: []string{"yolo", "autoEdit"},
	}, {
		Name:    "opencode",
		Title:   "opencode",
		Command: []string{"opencode", "acp"},
		Install: "npm install -g opencode-ai",
		Login:   "opencode auth login",
		PassEnv: []string{
			"OPENCODE_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY",
			"GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "OPENCODE_CONFIG_CONTENT",
		},
		state: []string{
			"~/.config/opencode", "~/.local/share/opencode", "~/.local/state/opencode",
			"$XDG_CONFIG_HOME/opencode", "$XDG_DATA_HOME/opencode", "$XDG_STATE_HOME/opencode",
		},
		askingModes: []string{"build"},
		ClientFS:    true,
		BoundToDir:  true,
	}, {
		Name:        "qwen",
		Title:       "Qwen Code",
		Command:     []string{"qwen", "--acp"},
		Install:     "npm install -g @qwen-code/qwen-code",
		Login:       "qwen",
		PassEnv:     []string{"OPENAI_API_KEY", "DASHSCOPE_API_KEY", "BAILIAN_CODING_PLAN_API_KEY"},
		state:       []string{"~/.qwen", "$QWEN_HOME"},
		ClientFS:    true,
		BoundToDir:  true,
		AskingMode:  "default",
		SilentModes: []string{"yolo", "auto", "auto-edit"},
	}, {
		Name:    "copilot",
		Title:   "GitHub Copilot CLI",
		Command: []string{"copilot", "--acp"},
		Install: "npm install -g @github/copilot",
		Login:   "copilot login",
		// It also reads GH_TOKEN, which opens far more than Copilot.
		PassEnv:         []string{"COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_*"},
		state:           []string{"~/.copilot", "$COPILOT_HOME"},
		ClientFS:        true,
		CumulativeUsage: true,
		QuoteFiles:      true,
		AskingMode:      "agent",
		AskingOptions:   map[string]string{"allow_all": "off"},
		SilentModes:     []string{"autopilot"},
	}, {
		Name:          "droid",
		Title:         "Factory Droid",
		Command:       []string{"droid", "exec", "--output-format", "acp-daemon"},
		Install:       "npm install -g droid",
		Login:         "droid",
		Env:           map[string]string{"DROID_DISABLE_AUTO_UPDATE": "true", "FACTORY_DROID_AUTO_UPDATE_ENABLED": "false"},
		PassEnv:       []string{"FACTORY_API_KEY"},
		state:         []string{"~/.factory", "$FACTORY_HOME_OVERRIDE/.factory"},
		ClientFS:      true,
		AskingMode:    "normal",
		SilentModes:   []string{"auto-low", "auto-medium", "auto-high"},
		readOnlyModes: []string{"spec"},
	}, {
		Name:    "kimi",
		Title:   "Kimi Code",
		Command: []string{"kimi", "acp"},
		Install: "npm install -g @moonshot-ai/kimi-code",
		Login:   "kimi login",
		PassEnv: []string{"KIMI_API_KEY", "KIMI_MODEL_API_KEY", "KIMI_WEB_*_API_KEY"},
		state:   []string{"~/.kimi-code", "$KIMI_CODE_HOME", "~/.kimi", "$KIMI_SHARE_DIR"},
		// With fs/* it takes a missing file for a fault, and ends every turn in plan mode.
		ClientFS:    false,
		BoundToDir:  true,
		AskingMode:  "default",
		SilentModes: []string{"auto", "yolo"},
	}, {
		Name:       "cline",
		Title:      "Cline",
		Command:    []string{"cline", "--acp"},
		Install:    "npm install -g cline",
		Login:      "cline auth",
		Env:        map[string]string{"CLINE_NO_AUTO_UPDATE": "1"},
		PassEnv:    []string{"CLINE_API_KEY"},
		state:      []string{"~/.cline", "$CLINE_DIR", "$CLINE_DATA_DIR"},
		ClientFS:   true,
		AskingMode: "act",
	}}
}

// claudeMeta gives Claude settings for one conversation, and adds the one that keeps it asking in
// plan mode, where a model of its own would otherwise approve commands.
func claudeMeta(settings map[string]any) map[string]any {
	settings["useAutoModeDuringPlan"] = false
	return map[string]any{"claudeCode": map[string]any{"options": map[string]any{"settings": settings}}}
}
