package sandbox

import (
	"slices"
	"strings"
	"testing"
)

func TestFilterEnv(t *testing.T) {
	const kept, withheld, dropped = "kept", "withheld", "dropped"
	tests := map[string][]string{
		kept: {
			"PATH=/bin", "HOME=/home/u", "PWD=/w", "OLDPWD=/", "GOPATH=/go", "GOPRIVATE=example.com", "GIT_AUTHOR_NAME=U", "XAUTHORITY=/x",
			"HTTPS_PROXY=http://u:pw@proxy.example:3128", "GOPROXY=https://u:pw@go.example", "PIP_INDEX_URL=https://u:pw@py.example",
			"SSL_CERT_FILE=/c.pem", "NODE_EXTRA_CA_CERTS=/c.pem", "KEYBOARD=us", "BYPASS=1", "MAX_THINKING_TOKENS=9", "TOKENIZERS_PARALLELISM=0",
			"DATABASE_URL=postgres://localhost:5432/db", "EMPTY_TOKEN=", "CLAUDE_CONFIG_DIR=/c", "CODEX_HOME=/c", "OPENCODE_PERMISSION={}", `=C:=C:\w`,
			"OWN_API_KEY=1", "CLOUD_SECRET_ACCESS_KEY=1", "TMUX_PANE=%1",
		},
		withheld: {
			"GITHUB_TOKEN=1", "OPENAI_API_KEY=1", "AWS_SECRET_ACCESS_KEY=1", "AWS_ACCESS_KEY_ID=1", "PGPASSWORD=1", "MYSQL_PWD=1", "DB_PASS=1",
			"SSH_AUTH_SOCK=/s", "npm_config__authToken=1", "GOOGLE_APPLICATION_CREDENTIALS=/k", "SENTRY_DSN=1", "OP_SESSION_me=1", "stripe_key=1",
			"DATABASE_URL=postgres://u:pw@db/x", "CACHE=redis://:pw@db", "DB=Server=s;Password=pw", "A=ghp_" + strings.Repeat("a", 36),
			"B=-----BEGIN RSA PRIVATE KEY-----", "CLAUDE_CODE_OAUTH_TOKEN=1",
		},
		dropped: {"CLAUDECODE=1", "CLAUDE_CODE_ENTRYPOINT=cli", "CODEX_SANDBOX_NETWORK_DISABLED=1", "GEMINI_CLI=1", "NVIM=/s", "GIT_DIR=/w/.git"},
	}
	for want, entries := range tests {
		for _, entry := range entries {
			env, names := FilterEnv([]string{entry}, []string{"OWN_API_KEY", "CLOUD_*", "TMUX_PANE", "["})
			got := dropped
			if name, _, _ := strings.Cut(entry, "="); slices.Equal(names, []string{name}) && len(env) == 0 {
				got = withheld
			} else if slices.Equal(env, []string{entry}) && len(names) == 0 {
				got = kept
			}
			if got != want {
				t.Errorf("%s is %s, want %s", entry, got, want)
			}
		}
	}
}

func TestFilterEnvKeepsGitSettingsWhole(t *testing.T) {
	settings := []string{"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http.extraHeader", "GIT_CONFIG_VALUE_0=Accept: text/plain"}
	if kept, _ := FilterEnv(settings, nil); !slices.Equal(kept, settings) {
		t.Errorf("kept %q, want all", kept)
	}
	settings[2] = "GIT_CONFIG_VALUE_0=Authorization: Basic abc"
	if kept, withheld := FilterEnv(settings, nil); len(kept) != 0 || len(withheld) != 3 {
		t.Errorf("kept %q and withheld %q, want all withheld", kept, withheld)
	}
}
