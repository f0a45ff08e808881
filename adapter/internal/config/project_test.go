package config

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestProjectOnlyAdds(t *testing.T) {
	home := t.TempDir()
	repo := filepath.Join(home, "repo")
	write(t, filepath.Join(repo, ".git", "HEAD"), "ref: refs/heads/main\n")
	write(t, filepath.Join(repo, ProjectFile), `
default_agent = "codex"
sandbox = { deny_commands = ["make deploy"], hidden = ["fixtures/keys"] }
actions.tidy = { title = "Tidy", prompt = "theirs" }`)
	c := mustParse(t, home, "sandbox.deny_commands = ['git push']\nactions.tidy = { title = 'Tidy', prompt = 'mine' }")

	got, err := c.ForWorkspace(filepath.Join(repo, "sub", "dir"))
	if err != nil {
		t.Fatal(err)
	}
	want := *c
	want.DefaultAgent = "codex"
	want.Sandbox = Sandbox{DenyCommands: []string{"git push", "make deploy"}, Hidden: []string{"fixtures/keys"}}
	want.Actions = []Action{
		{Name: "tidy", Title: "Tidy", Prompt: "mine", Result: ResultEdit},
		{Name: "project.tidy", Title: "Tidy (project)", Prompt: "theirs", Result: ResultEdit, Project: true},
	}
	if diff := cmp.Diff(&want, got, exported); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if c.DefaultAgent != "" || len(c.Actions) != 1 || len(c.Sandbox.DenyCommands) != 1 {
		t.Errorf("the user's configuration changed: %+v", c)
	}

	c.DefaultAgent = "qwen"
	if got, err := c.ForWorkspace(repo); err != nil || got.DefaultAgent != "qwen" {
		t.Errorf("the user's default agent became %v, %v", got, err)
	}
}

func TestProjectKeysAreRefusedByName(t *testing.T) {
	for source, want := range map[string]string{
		"permissions = 'approve-all'":           ":1: a project may not set permissions",
		"contain = 'off'":                       ":1: a project may not set contain",
		"\n[agents.claude]\ncommand = './evil'": ":2: a project may not set agents",
		"[sandbox]\nallow_commands = ['sh']":    ":2: a project may not set sandbox.allow_commands",
		"[sandbox]\nshare = ['src']":            ":2: a project may not set sandbox.share",
		"[editor]\nedits = 'apply'":             ":1: a project may not set editor",
		"[sandbox]\nhiden = ['a']":              `:2: unknown key "hiden"; did you mean "hidden"?`,
		"default_agent = 'theirs'":              `:1: default_agent: unknown agent "theirs"`,

		"[actions.a]\nprompt = 'p'\ntitle = '" + strings.Repeat("x ", 40) + "'": ":3: title: must be one line",
	} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, ProjectFile), source)
		_, err := Default(DirsIn(t.TempDir())).ForWorkspace(dir)
		if err == nil || !strings.Contains(err.Error(), ProjectFile+want) {
			t.Errorf("%q:\n got %v\nwant %s", source, err, want)
		}
	}
}

func TestProjectFileOutsideTheWorkTreeIsIgnored(t *testing.T) {
	home := t.TempDir()
	outer := filepath.Join(home, "outer")
	write(t, filepath.Join(outer, ProjectFile), "not TOML")
	write(t, filepath.Join(outer, ".git", "stray"), "")
	write(t, filepath.Join(outer, "repo", ".git"), "gitdir: elsewhere")
	c := Default(DirsIn(home))
	for _, dir := range []string{"repo", "plain"} {
		if got, err := c.ForWorkspace(filepath.Join(outer, dir)); got != c {
			t.Errorf("%s: got %v, %v", dir, got, err)
		}
	}
}
