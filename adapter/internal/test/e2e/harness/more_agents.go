//go:build e2e

package harness

import "fmt"

// Copilot is GitHub Copilot CLI.
func Copilot() Agent {
	return Agent{Name: "copilot", Command: []string{"copilot", "--acp"}, setUp: setUpCopilot}
}

func setUpCopilot(w *World, _ bool) {
	w.Setenv("COPILOT_PROVIDER_BASE_URL", w.Model.URL+"/v1")
	w.Setenv("COPILOT_PROVIDER_API_KEY", madeUpKey)
	w.Setenv("COPILOT_MODEL", "mock-model")
	w.Setenv("COPILOT_OFFLINE", "true")
	w.Setenv("COPILOT_AUTO_UPDATE", "false")
}

// Droid is Factory's Droid.
func Droid() Agent {
	return Agent{Name: "droid", Command: []string{"droid", "exec", "--output-format", "acp-daemon"}, setUp: setUpDroid}
}

func setUpDroid(w *World, _ bool) {
	const id = "custom:mock-model"
	w.Setenv("FACTORY_API_KEY", madeUpKey)
	w.Setenv("FACTORY_API_BASE_URL", w.Model.URL)
	w.writeJSON("~/.factory/settings.json", object{
		"model": id, "sessionDefaultSettings": object{"model": id},
		"customModels": []object{{
			"id": id, "model": "mock-model", "displayName": "mock-model",
			"provider": "generic-chat-completion-api", "baseUrl": w.Model.URL + "/v1", "apiKey": madeUpKey,
		}},
	})
}

// Kimi is Kimi Code.
func Kimi() Agent { return Agent{Name: "kimi", Command: []string{"kimi", "acp"}, setUp: setUpKimi} }

func setUpKimi(w *World, _ bool) {
	w.switchOn("KIMI_DISABLE_TELEMETRY")
	w.Write("~/.kimi-code/config.toml", fmt.Sprintf(`default_model = "mock-model"

[providers.mock]
type = "openai"
base_url = "%s/v1"
api_key = %q

[models.mock-model]
provider = "mock"
model = "mock-model"
max_context_size = 200000
`, w.Model.URL, madeUpKey))
}

// Cline is Cline's command line.
func Cline() Agent {
	return Agent{Name: "cline", Command: []string{"cline", "--acp"}, setUp: setUpCline}
}

func setUpCline(w *World, _ bool) {
	const provider = "openai-compatible"
	w.Setenv("CLINE_PROVIDER", provider)
	w.Setenv("CLINE_MODEL", "mock-model")
	w.Setenv("CLINE_API_KEY", madeUpKey)
	w.writeJSON("~/.cline/data/settings/providers.json", object{
		"version": 1, "lastUsedProvider": provider,
		"providers": object{provider: object{
			"settings":  object{"provider": provider, "apiKey": madeUpKey, "model": "mock-model", "baseUrl": w.Model.URL + "/v1"},
			"updatedAt": "2026-01-01T00:00:00.000Z", "tokenSource": "manual",
		}},
	})
}
