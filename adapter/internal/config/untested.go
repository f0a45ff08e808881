package config

import "fmt"

// untestedPresets returns agents whose commands come from the ACP registry. No test has run them.
func untestedPresets() []Agent {
	agents := []Agent{{
		Name:          "cursor",
		Title:         "Cursor",
		Command:       []string{"cursor-agent", "acp"},
		Install:       "curl -fsS https://cursor.com/install | bash",
		Login:         "cursor-agent login",
		PassEnv:       []string{"CURSOR_API_KEY", "CURSOR_AUTH_TOKEN"},
		state:         []string{"~/.cursor", "~/.config/cursor"},
		readOnlyModes: []string{"ask"},
	}, {
		Name:    "kiro",
		Title:   "Kiro CLI",
		Command: []string{"kiro-cli", "acp"},
		Install: "curl -fsSL https://cli.kiro.dev/install | bash",
		Login:   "kiro-cli login",
		PassEnv: []string{"KIRO_API_KEY"},
		state:   []string{"~/.kiro", "~/.local/share/kiro-cli"},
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
		Name:        "vibe",
		Title:       "Mistral Vibe",
		Command:     []string{"vibe-acp"},
		Install:     "uv tool install mistral-vibe",
		Login:       "vibe --setup",
		PassEnv:     []string{"MISTRAL_API_KEY"},
		state:       []string{"~/.vibe", "$VIBE_HOME"},
		SilentModes: []string{"auto-approve", "accept-edits"},
	}, {
		// Last, because a database migration tool has the same name.
		Name:          "goose",
		Title:         "goose",
		Command:       []string{"goose", "acp"},
		Install:       "brew install block-goose-cli",
		Login:         "goose configure",
		Env:           map[string]string{"GOOSE_MODE": "approve"},
		SilentModes:   []string{"auto", "smart_approve"},
		askingModes:   []string{"approve"},
		readOnlyModes: []string{"chat"},
		state:         []string{"~/.config/goose", "~/.local/share/goose", "~/.local/state/goose"},
	}}
	for i := range agents {
		a := &agents[i]
		a.ClientFS = true
		a.CannotAsk = fmt.Sprintf("The preset for %s is untested, so it may act without asking. "+
			"The permission policy and the deny rules see only what it asks.", a.Title)
	}
	return agents
}
