package cli

import (
	"maps"
	"slices"
	"strings"

	"acpbridge/adapter/internal/config"
	"acpbridge/sandbox"
)

// secrets returns the values that a trace or a log must not show: those of the variables
// and flags that look like secrets, here or in the configuration, and of headers.
func secrets(c *config.Config, environ []string) []string {
	var values []string
	environ = slices.Clone(environ)
	add := func(env map[string]string) {
		for name, value := range env {
			environ = append(environ, name+"="+value)
		}
	}
	for _, agent := range c.Agents {
		add(agent.Env)
		for _, server := range agent.MCPServers {
			add(server.Env)
			add(flagValues(server.Command))
			values = slices.AppendSeq(values, maps.Values(server.Headers))
		}
	}
	_, withheld := sandbox.FilterEnv(environ, nil)
	for _, variable := range environ {
		if name, value, _ := strings.Cut(variable, "="); slices.Contains(withheld, name) {
			values = append(values, value)
		}
	}
	return values
}

// flagValues returns a command's flags as if they were variables: --api-key X is API_KEY=X.
func flagValues(command []string) map[string]string {
	values := map[string]string{}
	for i, word := range command {
		if flag, ok := strings.CutPrefix(word, "--"); ok {
			name, value, joined := strings.Cut(flag, "=")
			if !joined && i+1 < len(command) {
				value = command[i+1]
			}
			values[strings.ToUpper(strings.ReplaceAll(name, "-", "_"))] = value
		}
	}
	return values
}
