package workspace_test

import (
	"strings"
	"testing"

	"acpbridge/adapter/internal/workspace"
)

func TestWhereThePathsOfWindowsLie(t *testing.T) {
	f := newFixture(t, tree{"a": "1\n", ".vscode/tasks.json": "{}\n"})
	f.begin()
	for path, want := range map[string]workspace.Place{
		f.agent + `\a`: workspace.Inside,
		strings.ToLower(f.agent[:1]) + f.agent[1:] + "/a": workspace.Inside,
		strings.ToUpper(f.agent) + `\A`:                   workspace.Inside,
		`\\?\` + f.agent + `\a`:                           workspace.Inside,
		`.VSCODE.\tasks.json`:                             workspace.Sensitive,
		"/etc/hosts":                                      workspace.Outside, // as from an agent on a remote
		`\Windows\win.ini`:                                workspace.Outside,
		"D:a":                                             workspace.Outside,
		"NUL":                                             workspace.Outside,
	} {
		f.equal("the place of "+path, f.ws.Locate(path), want)
	}
}
