//go:build e2e

package parity

import (
	"flag"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"acpbridge/adapter/internal/test/e2e/harness"
)

var overSSH = flag.Bool("ssh", false, "run TestOverSSH, which needs sshd")

// notOverSSH are the jobs that need what is meant not to cross.
var notOverSSH = map[string]string{
	"filter-with-a-key":               "keys do not cross",
	"clone-into-an-ignored-directory": "ignored files do not come back",
	"add-a-work-tree":                 "it is in an ignored directory",
	"add-a-work-tree-next-door":       "only the project comes back",
}

// TestOverSSH plays the jobs of git with the agent on a machine that has neither the project nor the user's home.
func TestOverSSH(t *testing.T) {
	if !*overSSH {
		t.Skip("it is a part of .ci/run machines")
	}
	dir := filepath.Join(harness.Checkout(), "testdata", "parity")
	parts := map[string]*job{}
	_, err := readJobs(filepath.Join(dir, "parts.txt"), parts)
	check(t, err)
	jobs, err := readJobs(filepath.Join(dir, "git.txt"), parts)
	check(t, err)
	for _, j := range jobs {
		t.Run(j.name, j.compareOverSSH)
	}
}

func (j *job) compareOverSSH(t *testing.T) {
	if reason := notOverSSH[j.name]; reason != "" {
		t.Skip(reason)
	}
	t.Parallel()
	top := newTop(t)
	want := j.play(newProject(t, top, ""), byHand{})

	p := newProject(t, top, "")
	p.write("far/.gitconfig", "[init]\ndefaultBranch = main\n[protocol]\nallow = always\n[user]\nname = u\nemail = u@example.com\n")
	env := slices.DeleteFunc(slices.Clone(p.env), func(variable string) bool { return strings.HasPrefix(variable, "HOME=") })
	ssh := harness.StartSSH(t, harness.SSHOptions{Env: append(env, "HOME="+top+"/far"), Hide: []string{top + "/code", top + "/home"}})
	p.must("cat >> ~/.config/acp-bridge/config.toml <<'END'\nremote = 'far'\n" +
		harness.RemoteTable("far", ssh.Command) + "program = '" + harness.Built("acp-mcp") + "'\nEND")
	b := &bridge{}
	defer b.restart()
	if diff := cmp.Diff(want, j.play(p, b)); diff != "" {
		t.Errorf("-by hand +over ssh:\n%s\nThe bridge said:\n%s", diff, &b.said)
	}
}
