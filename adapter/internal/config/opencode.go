package config

import (
	_ "embed"
	"encoding/json"
	"maps"
	"net/url"
	"path/filepath"
	"strings"
)

//go:embed opencode.js
var opencodePlugin string

// adaptOpencode loads the plugin that makes opencode ask, through a layer of settings that the
// user has left free.
func adaptOpencode(a *Agent) {
	dir := filepath.Join(a.dirs.Cache, "agents", "opencode")
	plugin, file := filepath.Join(dir, "acp-bridge.js"), filepath.Join(dir, "settings.json")

	// Should the plugin not load, these rules make it ask. Naming them under tools puts them
	// before the user's own, which so win; the wildcards keep them from replacing those.
	first, ask := map[string]bool{}, map[string]string{}
	for _, tool := range []string{"bas?", "edi?", "webfetc?", "websearc?"} {
		first[tool], ask[tool] = true, "ask"
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(plugin), "/")}
	settings, _ := json.Marshal(map[string]any{"plugin": []string{address.String()}, "tools": first, "permission": ask}) // It holds only text.

	env := map[string]string{}
	switch {
	case a.getenv("OPENCODE_CONFIG_CONTENT") == "":
		env["OPENCODE_CONFIG_CONTENT"] = string(settings)
	case a.getenv("OPENCODE_CONFIG") == "":
		env["OPENCODE_CONFIG"] = file
	default:
		a.CannotAsk = "opencode cannot be made to ask while both OPENCODE_CONFIG and OPENCODE_CONFIG_CONTENT are set, " +
			"so the permission policy and the deny rules see only what its own settings make it ask."
		return
	}
	// With any plugin, opencode waits for an install from npm, which retries for minutes when offline.
	// The plugin keeps this setting from the commands that opencode runs.
	if a.getenv("npm_config_fetch_retries") == "" {
		env["npm_config_fetch_retries"], env["ACP_BRIDGE_NO_RETRIES"] = "0", "1"
	}
	maps.Copy(env, a.Env)
	a.Env = env
	a.Files = map[string]string{plugin: opencodePlugin, file: string(settings)}
	a.Readable = append([]string{dir}, a.Readable...)
}
