package conversation

import (
	"cmp"
	"fmt"
	"path"
	"slices"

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
	if result.Changes.Has(change.Held, change.Conflict) {
		suffix = "; changes held, see code actions"
	}
	level, changed := describeChanges(result.Changes)
	switch {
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
	}
	return client.Info, name + ": answer ready (hover, or Show answer)"
}

// describeChanges says in a few words what became of changes, or returns "" if nothing did.
func describeChanges(changes change.Set) (client.Level, string) {
	made := changes.In(change.Applied, change.Unconfirmed)
	switch {
	case changes.Has(change.Held, change.Conflict) && len(made) > 0:
		return client.Warning, "some changes held; see code actions"
	case changes.Has(change.Conflict):
		return client.Warning, "conflict, changes held; see code actions"
	case changes.Has(change.Held):
		return client.Warning, "changes held; see code actions"
	case changes.Has(change.Unconfirmed):
		return client.Warning, "edit sent, not confirmed; check " + path.Base(changes.In(change.Unconfirmed)[0].Path)
	case len(made) == 0:
		return client.Info, ""
	}
	totals := made.Totals()
	onDisk := totals.Files - totals.InBuffers
	what := "changed " + phrase.Count(len(made), "file")
	if len(made) == 1 {
		verb := map[change.Kind]string{change.Created: "created", change.Deleted: "deleted", change.Renamed: "renamed"}[made[0].Kind]
		what = cmp.Or(verb, "changed") + " " + markup.OneLine(path.Base(made[0].Path), 24)
	}
	what += fmt.Sprintf(" (+%d -%d)", totals.Added, totals.Removed)
	switch {
	case onDisk == len(made):
		what += " on disk"
	case onDisk > 0:
		what += fmt.Sprintf(", %d on disk", onDisk)
	}
	return client.Info, what
}

// heldReason says why changes are held, naming the file that is the cause if one is.
func heldReason(held change.Set) string {
	if conflicts := held.In(change.Conflict); len(conflicts) > 0 {
		return cmp.Or(conflicts[0].Reason.Text, change.SameLines.Reason().Text) + " in " + conflicts[0].Path
	}
	forAnother := func(c change.File) bool { return c.Reason.Code == change.WithAnother }
	i := slices.IndexFunc(held, func(c change.File) bool { return !c.Reason.IsZero() && !forAnother(c) })
	switch {
	case i < 0:
		return cmp.Or(held[0].Reason.Text, "they are a proposal")
	case slices.ContainsFunc(held, forAnother):
		return held[i].Path + ": " + held[i].Reason.Text
	}
	return held[i].Reason.Text
}

// fileNames names the first few files of some changes.
func fileNames(changes change.Set) string {
	var names []string
	for _, c := range changes {
		names = append(names, markup.OneLine(path.Base(c.Path), 40))
	}
	return phrase.Some(names, 3)
}
