package change

import "testing"

func TestGitSummary(t *testing.T) {
	const a, b = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"
	for want, g := range map[string]Git{
		"main: aaaaaaa -> bbbbbbb, 3 new commits":    {Ref: "refs/heads/main", From: a, To: b, Commits: []string{"x"}, Earlier: 2},
		"lib: a/b: created at bbbbbbb, 1 new commit": {Repo: "lib", Ref: "refs/heads/a/b", To: b, Commits: []string{"x"}},
		"tag v1: deleted, was aaaaaaa":               {Ref: "refs/tags/v1", From: a},
		"pushed bbbbbbb to origin/main":              {Ref: "refs/remotes/origin/main", From: a, To: b, Pushed: true},
		"HEAD: now at a-long-name":                   {Ref: GitHead, From: a, To: "refs/heads/a-long-name"},
		"stash: dropped aaaaaaa":                     {Ref: GitStash, From: a},
		"rebase: in progress":                        {Ref: GitOperation, To: "rebase"},
		"index: 1 path":                              {Ref: GitIndex, Count: 1},
	} {
		if got := g.Summary(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestNextCountsGit(t *testing.T) {
	host := Set{{Host: true, State: Held}}
	for _, tt := range []struct {
		report Report
		want   Step
	}{
		{Report{Git: GitSet{{State: Applied}}}, NothingHeld},
		{Report{Git: GitSet{{State: Held}}}, Apply},
		{Report{Git: GitSet{{State: Held}}, Changes: host}, Apply},
		{Report{Git: GitSet{{State: Conflict}}, Changes: Set{{State: Conflict}}}, ResolveGit},
	} {
		if got := tt.report.Next(); got != tt.want {
			t.Errorf("%+v: got %v, want %v", tt.report, got, tt.want)
		}
	}
}
