package config

import "fmt"

// untestedPresets returns agents whose commands come from the ACP registry or
// their makers' documentation. No test has run them.
func untestedPresets() []Agent {
	agents := []Agent{{
		Name:    "copilot",
		Title:   "GitHub Copilot CLI",
		Command: []string{"copilot", "--acp"},
		Install: "npm install -g @github/copilot",
		Login:   "copilot",
		PassEnv: []string{"COPILOT_GITHUB_TOKEN"}, // It also reads GH_TOKEN, which opens far more than Copilot.
		state:   []string{"~/.copilot", "$COPILOT_HOME"},
	}, {
		Name:    "cursor",
		Title:   "Cursor",
		Command: []string{"cursor-agent", "acp"},
		Install: "curl -fsS https://cursor.com/install | bash",
		Login:   "cursor-agent login",
		PassEnv: []string{"CURSOR_API_KEY", "CURSOR_AUTH_TOKEN"},
		state:   []string{"~/.cursor", "~/.config/cursor"},
	}, {
		Name:    "kiro",
		Title:   "Kiro CLI",
		Command: []string{"kiro-cli", "acp"},
		Install: "curl -fsSL https://cli.kiro.dev/install | bash",
		Login:   "kiro-cli login",
		PassEnv: []string{"KIRO_API_KEY"},
		state:   []string{"~/.kiro", "~/.local/share/kiro-cli"},
	}, {
		Name:    "kimi",
		Title:   "Kimi CLI",
		Command: []string{"kimi", "acp"},
		Install: "uv tool install --python 3.13 kimi-cli",
		Login:   "kimi",
		state:   []string{"~/.kimi", "~/.kimi-code", "$KIMI_SHARE_DIR"},
	}, {
		Name:    "droid",
		Title:   "Factory Droid",
		Command: []string{"droid", "exec", "--output-format", "acp-daemon"},
		Install: "npm install -g droid",
		Login:   "droid",
		Env:     map[string]string{"DROID_DISABLE_AUTO_UPDATE": "true", "FACTORY_DROID_AUTO_UPDATE_ENABLED": "false"},
		PassEnv: []string{"FACTORY_API_KEY"},
		state:   []string{"~/.factory"},
	}, {
		Name:    "auggie",
		Title:   "Auggie",
		Command: []string{"auggie", "--acp"},
		Install: "npm install -g @augmentcode/auggie",
		Login:   "auggie login",
		Env:     map[string]string{"AUGMENT_DISABLE_AUTO_UPDATE": "1"},
		PassEnv: []string{"AUGMENT_SESSION_AUTH"},
		state:   []string{"~/.augment"},
	}, {
		Name:    "vibe",
		Title:   "Mistral Vibe",
		Command: []string{"vibe-acp"},
		Install: "uv tool install mistral-vibe",
		Login:   "vibe --setup",
		PassEnv: []string{"MISTRAL_API_KEY"},
		state:   []string{"~/.vibe", "$VIBE_HOME"},
	}, {
		// Last, because a database migration tool has the same name.
		Name:        "goose",
		Title:       "goose",
		Command:     []string{"goose", "acp"},
		Install:     "brew install block-goose-cli",
		Login:       "goose configure",
		Env:         map[string]string{"GOOSE_MODE": "approve"},
		SilentModes: []string{"auto", "smart_approve"},
		state:       []string{"~/.config/goose", "~/.local/share/goose", "~/.local/state/goose"},
	}}
	for i := range agents {
		a := &agents[i]
		a.ClientFS = true
		a.CannotAsk = fmt.Sprintf("The preset for %s is untested, so it may act without asking. "+
			"The permission policy and the deny rules see only what it asks.", a.Title)
	}
	return agents
}
