package config

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/pelletier/go-toml/v2"
)

// adaptCodex notes whether Codex will use its sandbox, and keeps it read-only if the user's own settings say so.
// Its ACP adapter follows only the permission profiles that have a name of the user's.
func adaptCodex(a *Agent) {
	a.OwnSandbox = !hasMode([]string{"agent-full-access", "full-access"}, a.Mode)
	var settings struct {
		Sandbox     string `toml:"sandbox_mode"`
		Permissions string `toml:"default_permissions"`
	}
	data, err := os.ReadFile(filepath.Join(cmp.Or(a.getenv("CODEX_HOME"), filepath.Join(a.dirs.Home, ".codex")), "config.toml"))
	if err != nil || toml.Unmarshal(data, &settings) != nil {
		return // Codex reports a fault in its own file.
	}
	if cmp.Or(settings.Permissions, ":"+settings.Sandbox) == ":read-only" {
		a.AskingMode = "read-only"
	}
}
