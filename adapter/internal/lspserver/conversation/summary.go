package conversation

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session/turn"
)

// summarize says in one line how a turn ended. findings is negative unless it was a review.
func (t *Turn) summarize(findings int) (client.Level, string) {
	name, result := markup.Label(t.Agent), t.Result
	var suffix string
	if result.Report().Has(change.Held, change.Conflict) {
		suffix = "; changes held, see code actions"
	}
	level, changed := describeChanges(result.Report())
	if slices.ContainsFunc(result.Git, func(g change.Git) bool { return g.Pushed }) {
		name += " (pushed)" // That is real, whatever became of the turn.
	}
	switch {
	case t.Session != "" && result.Turn == 0 && result.Status == turn.Cancelled:
		return client.Info, name + ": the queued prompt was not sent"
	case result.Status == turn.Failed:
		return client.Error, name + " failed: " + result.Error
	case result.Status == turn.Cancelled:
		return client.Info, name + ": stopped" + suffix
	case result.Status == turn.Incomplete && suffix != "":
		return client.Warning, name + ": did not finish" + suffix
	case result.Status == turn.Incomplete:
		return client.Warning, name + ": did not finish; see Show answer"
	case findings == 0:
		return client.Info, name + ": no findings in this file; see Show answer"
	case findings > 0:
		return client.Info, name + ": " + phrase.Count(findings, "finding")
	case t.Action.Result == config.ResultEdit && changed != "":
		return level, name + ": " + changed
	case t.Action.Result == config.ResultEdit && t.Action.Name != "":
		return client.Info, name + ": changed nothing; see Show answer"
	case t.inDocument:
		return client.Info, name + ": done"
	}
	return client.Info, name + ": answer ready (hover, or Show answer)"
}

// describeChanges says in a few words what became of changes, or returns "" if nothing did.
func describeChanges(report change.Report) (client.Level, string) {
	made := only(report, change.Applied, change.Unconfirmed)
	switch {
	case report.Has(change.Held, change.Conflict) && len(made.Changes) > 0:
		return client.Warning, "some changes held; see code actions"
	case report.Has(change.Conflict):
		return client.Warning, "conflict, changes held; see code actions"
	case report.Has(change.Held):
		return client.Warning, "changes held; see code actions"
	case report.Changes.Has(change.Unconfirmed):
		return client.Warning, "edit sent, not confirmed; check " + path.Base(report.Changes.In(change.Unconfirmed)[0].Path)
	}
	parts := []string{describeFiles(filter(made.Changes, func(f change.File) bool { return !f.Ignored })), describeGit(made.Git)}
	if ignored := filter(made.Changes, func(f change.File) bool { return f.Ignored }); len(ignored) > 0 {
		parts = append(parts, "changed ignored "+changeNames(change.Report{Changes: ignored}))
	}
	return client.Info, strings.Join(filter(parts, func(part string) bool { return part != "" }), "; ")
}

func describeFiles(made change.Set) string {
	if len(made) == 0 {
		return ""
	}
	what := "changed " + briefNames(made)
	if len(made) == 1 {
		verb := map[change.Kind]string{change.Created: "created", change.Deleted: "deleted", change.Renamed: "renamed"}[made[0].Kind]
		what = cmp.Or(verb, "changed") + " " + markup.OneLine(path.Base(made[0].Path), 24)
	}
	totals := made.Totals()
	what += fmt.Sprintf(" (+%d -%d)", totals.Added, totals.Removed)
	switch onDisk := totals.Files - totals.InBuffers; {
	case onDisk == len(made):
		what += " on disk"
	case onDisk > 0:
		what += fmt.Sprintf(", %d on disk", onDisk)
	}
	return what
}

// briefNames names as many files as leave room for the rest of a message, and at least one.
func briefNames(files change.Set) string {
	const room = 26
	var names []string
	for _, f := range files {
		names = append(names, markup.OneLine(path.Base(f.Path), 16))
	}
	most := min(len(names), 3)
	for most > 1 && len(phrase.Some(names, most)) > room {
		most--
	}
	return phrase.Some(names, most)
}

// describeGit names the most that was done to git: the commits of one ref, or else the first thing.
func describeGit(done change.GitSet) string {
	if len(done) == 0 {
		return ""
	}
	commits := func(g change.Git) int { return len(g.Commits) + g.Earlier }
	most := slices.MaxFunc(done, func(a, b change.Git) int { return cmp.Compare(commits(a), commits(b)) })
	if branch, ok := strings.CutPrefix(most.Ref, "refs/heads/"); ok && commits(most) > 0 {
		return phrase.Count(commits(most), "commit") + " on " + branch
	}
	if len(done) > 1 {
		return fmt.Sprintf("git %s, and %d more", most.Summary(), len(done)-1)
	}
	return "git " + most.Summary()
}

// HeldReason says why changes are held, naming the file that is the cause if one is.
func HeldReason(held change.Report) string {
	if conflicts := held.Changes.In(change.Conflict); len(conflicts) > 0 {
		return cmp.Or(conflicts[0].Reason.Text, change.SameLines.Reason().Text) + " in " + conflicts[0].Path
	}
	isCause := func(r change.Reason) bool { return !r.IsZero() && r.Code != change.WithAnother }
	cause := slices.IndexFunc(held.Changes, func(f change.File) bool { return isCause(f.Reason) })
	inGit := slices.IndexFunc(held.Git, func(g change.Git) bool { return isCause(g.Reason) && (cause < 0 || g.State == change.Conflict) })
	switch {
	case inGit >= 0:
		return held.Git[inGit].Reason.Text
	case cause >= 0 && slices.ContainsFunc(held.Changes, func(f change.File) bool { return f.Reason.Code == change.WithAnother }):
		return held.Changes[cause].Path + ": " + held.Changes[cause].Reason.Text
	case len(held.Changes) > 0 && !held.Changes[max(cause, 0)].Reason.IsZero():
		return held.Changes[max(cause, 0)].Reason.Text
	}
	return "they are a proposal"
}

// changeNames names the first few files of some changes, and what they do to git.
func changeNames(report change.Report) string {
	var names, parts []string
	for _, c := range report.Changes {
		names = append(names, markup.OneLine(path.Base(c.Path), 40))
	}
	if len(names) > 0 {
		parts = append(parts, phrase.Some(names, 3))
	}
	if len(report.Git) > 0 {
		parts = append(parts, markup.OneLine(describeGit(report.Git), 80))
	}
	return strings.Join(parts, "; ")
}
