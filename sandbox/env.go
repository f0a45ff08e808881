package sandbox

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

var (
	// secretName matches the upper-case name of a variable that holds a secret
	// or gives access to one. Short words count only when they stand alone.
	secretName = lazyRegexp(`SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|(API|ACCESS|PRIVATE)_?KEY|TOKEN($|[^SI])|CONNECTION_?STRING|^(BW|OP)_SESSION` +
		`|(^|[^A-Z])(KEYS?|PASS|PAT|AUTH|AUTHORIZATION|BEARER|COOKIES?|CREDS|DSN|JWT|WEBHOOK|MNEMONIC)($|[^A-Z])|[A-Z]_PWD$|(API|AUTH|ACCESS)_TOKENS`)

	// secretValue matches well-known forms of keys, whatever the variable's name.
	secretValue = lazyRegexp(`-----BEGIN [A-Z ]*PRIVATE KEY|(?i:password=[^;\s]|authorization: *\w)` +
		`|^((sk-|[sr]k_live_|gh[opsur]_|github_pat_|glpat-|xox[abprs]-|hf_|AIza)[\w-]{20,}|A[KS]IA[A-Z0-9]{16}|eyJ[\w-]+\.eyJ[\w-]+\.[\w-]*)$`)

	urlPassword = lazyRegexp(`://[^/\s:@]*:[^/\s@]+@`)

	// toolchainURL matches the variables without which nothing can be fetched.
	// They pass even with a password in the address.
	toolchainURL = lazyRegexp(`PROXY$|INDEX(_URL)?$|REGISTRY$`)

	// gitSetting matches git's settings by environment, which must stay whole:
	// git refuses to run when one of the counted variables is missing.
	gitSetting = lazyRegexp(`^GIT_CONFIG_(COUNT|(KEY|VALUE)_\d+)$`)

	// hostMarker matches what a host or an editor sets for its own children.
	// An agent that inherits one takes itself for a part of that host.
	hostMarker = lazyRegexp(`^(CLAUDECODE|CLAUDE_CODE_(ENTRYPOINT|SSE_PORT|SESSION_ID)|CLAUDE_PROJECT_DIR` +
		`|CODEX_(SANDBOX.*|THREAD_ID)|GEMINI_CLI(_IDE_.*|_NO_RELAUNCH)?|QWEN_CODE(_IDE_.*|_NO_RELAUNCH)?|OPENCODE(_PID)?|CURSOR_AGENT` +
		`|NVIM(_LISTEN_ADDRESS)?|VSCODE_IPC_HOOK.*|ELECTRON_RUN_AS_NODE|TMUX(_PANE)?` +
		`|GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX))$`)
)

// lazyRegexp keeps compilation out of the start of every process.
func lazyRegexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

// FilterEnv returns the entries of environ that an agent may have, and the
// sorted names of those withheld because they look like secrets, by name or by
// value. It also drops, without naming them, the variables by which a host
// marks its own children. Variables that match a name or a glob in pass, such
// as "AWS_*", are always kept.
func FilterEnv(environ, pass []string) (kept, withheld []string) {
	kept = make([]string, 0, len(environ))
	gitSecret := slices.ContainsFunc(environ, func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return gitSetting().MatchString(name) && !passes(pass, name) && isSecret("", value)
	})
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		upper := strings.ToUpper(name)
		secret := gitSecret
		if !gitSetting().MatchString(name) {
			secret = isSecret(upper, value)
		}
		switch {
		case passes(pass, name):
			kept = append(kept, entry)
		case hostMarker().MatchString(upper):
		case secret:
			withheld = append(withheld, name)
		default:
			kept = append(kept, entry)
		}
	}
	slices.Sort(withheld)
	return kept, slices.Compact(withheld)
}

func isSecret(name, value string) bool {
	return value != "" && (secretName().MatchString(name) || secretValue().MatchString(value) ||
		urlPassword().MatchString(value) && !toolchainURL().MatchString(name))
}

func passes(pass []string, name string) bool {
	return slices.ContainsFunc(pass, func(glob string) bool {
		ok, _ := path.Match(envName(glob), envName(name)) // a malformed glob matches nothing
		return ok
	})
}

// envName returns the form in which the system compares names of variables.
func envName(name string) string {
	if isWindows {
		return strings.ToUpper(name)
	}
	return name
}

// getenv returns the last value that env gives to a variable.
func getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if key, value, _ := strings.Cut(entry, "="); envName(key) == name {
			return value
		}
	}
	return ""
}
