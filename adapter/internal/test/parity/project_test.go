//go:build e2e

package parity

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
)

// A project is a directory with neighbours, and the home and environment of its user.
type project struct {
	t        *testing.T
	top, dir string
	env      []string
}

// runCommand is how the user and the agent alike run the command in the file $JOB_COMMAND.
const runCommand = `bash "$JOB_COMMAND" </dev/null 2>&1; echo "[exit $?]"`

// newTop returns a directory whose path is short, and has no job's name to trip a tool.
func newTop(t *testing.T) string {
	top, err := os.MkdirTemp("", "job") //nolint:usetesting // see above
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(top) })
	return top
}

// newProject empties top, and sets up a user with this configuration of the bridge.
func newProject(t *testing.T, top, config string) *project {
	check(t, os.RemoveAll(top))
	home := filepath.Join(top, "home")
	path := []string{filepath.Join(harness.Peers(), "parity", "bin"), filepath.Join(harness.Peers(), "bwrap"), os.Getenv("PATH"), filepath.Join(harness.Peers(), "languages", "bin")}
	p := &project{t: t, top: top, dir: filepath.Join(top, "code", "proj"), env: []string{
		"HOME=" + home, "TMPDIR=" + filepath.Join(top, "tmp"), "PATH=" + strings.Join(path, ":"), "LANG=C.UTF-8",
		"JOB_COMMAND=" + filepath.Join(top, "command"), "GIT_EDITOR=true", "WEB=" + filepath.Join(harness.Peers(), "web"),
		"GIT_AUTHOR_DATE=1700000000 +0000", "GIT_COMMITTER_DATE=1700000000 +0000",
	}}
	check(t, os.MkdirAll(p.dir, 0o755))
	check(t, os.Mkdir(filepath.Join(top, "tmp"), 0o755))
	p.write("script", "sh "+runCommand+"\nsay $result\n")
	p.write("home/.gitconfig", "[user]\nname = u\nemail = u@example.com\n[init]\ndefaultBranch = main\n[protocol]\nallow = always\n")
	p.write("home/.npmrc", "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n")
	p.write("home/.config/acp-bridge/config.toml", fmt.Sprintf("default_agent = \"shell\"\n%s\n[agents.shell]\ncommand = [%q, %q]\n",
		config, harness.Built("agent"), filepath.Join(top, "script")))
	return p
}

func (p *project) write(name, text string) {
	name = filepath.Join(p.top, name)
	check(p.t, os.MkdirAll(filepath.Dir(name), 0o755))
	check(p.t, os.WriteFile(name, []byte(text), 0o644))
}

// run runs a command as the user, and returns its output and exit status.
func (p *project) run(command string) string {
	p.write("command", command)
	ctx, cancel := context.WithTimeout(p.t.Context(), harness.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", runCommand)
	cmd.Dir, cmd.Env = p.dir, p.env
	output, err := cmd.Output()
	check(p.t, err)
	return string(output)
}

func (p *project) must(command string) {
	if output := p.run("set -e; " + command); !strings.HasSuffix(output, "[exit 0]\n") {
		p.t.Fatalf("%s:\n%s", command, output)
	}
}
