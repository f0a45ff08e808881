package lspserver

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session/turn"
)

// summarize says in one line how a turn ended. findings is negative unless it was a review.
func (r *run) summarize(findings int) (protocol.MessageType, string) {
	name, result := label(r.agent), r.result
	var suffix string
	if len(inState(result.Changes, change.Held, change.Conflict)) > 0 {
		suffix = "; changes held, see code actions"
	}
	level, changed := describeChanges(result.Changes)
	switch {
	case result.Status == turn.Failed:
		return protocol.MessageTypeError, name + " failed: " + result.Error
	case result.Status == turn.Cancelled:
		return protocol.MessageTypeInfo, name + ": stopped" + suffix
	case result.Status == turn.Incomplete && suffix != "":
		return protocol.MessageTypeWarning, name + ": did not finish" + suffix
	case result.Status == turn.Incomplete:
		return protocol.MessageTypeWarning, name + ": did not finish; see Show answer"
	case findings == 0:
		return protocol.MessageTypeInfo, name + ": no findings in this file; see Show answer"
	case findings > 0:
		return protocol.MessageTypeInfo, name + ": " + phrase.Count(findings, "finding")
	case r.action.Result == config.ResultEdit && changed != "":
		return level, name + ": " + changed
	case r.action.Result == config.ResultEdit && r.action.Name != "":
		return protocol.MessageTypeInfo, name + ": changed nothing; see Show answer"
	}
	return protocol.MessageTypeInfo, name + ": answer ready (hover, or Show answer)"
}

// describeChanges says in a few words what became of changes, or returns "" if nothing did.
func describeChanges(changes change.Set) (protocol.MessageType, string) {
	report, made := change.Report{Changes: changes}, inState(changes, change.Applied, change.Unconfirmed)
	switch {
	case report.Has(change.Held, change.Conflict) && len(made) > 0:
		return protocol.MessageTypeWarning, "some changes held; see code actions"
	case report.Has(change.Conflict):
		return protocol.MessageTypeWarning, "conflict, changes held; see code actions"
	case report.Has(change.Held):
		return protocol.MessageTypeWarning, "changes held; see code actions"
	case report.Has(change.Unconfirmed):
		return protocol.MessageTypeWarning, "edit sent, not confirmed; check " + path.Base(inState(changes, change.Unconfirmed)[0].Path)
	case len(made) == 0:
		return protocol.MessageTypeInfo, ""
	}
	var added, removed, onDisk int
	for _, c := range made {
		added, removed = added+c.Added, removed+c.Removed
		if c.Target == change.ToDisk {
			onDisk++
		}
	}
	what := "changed " + phrase.Count(len(made), "file")
	if len(made) == 1 {
		verb := map[change.Kind]string{change.Created: "created", change.Deleted: "deleted", change.Renamed: "renamed"}[made[0].Kind]
		what = cmp.Or(verb, "changed") + " " + oneLine(path.Base(made[0].Path), 24)
	}
	what += fmt.Sprintf(" (+%d -%d)", added, removed)
	switch {
	case onDisk == len(made):
		what += " on disk"
	case onDisk > 0:
		what += fmt.Sprintf(", %d on disk", onDisk)
	}
	return protocol.MessageTypeInfo, what
}

// heldReason says why changes are held, naming the file that is the cause if one is.
func heldReason(held change.Set) string {
	if conflicts := inState(held, change.Conflict); len(conflicts) > 0 {
		return cmp.Or(conflicts[0].Reason.Text, reasonConflict) + " in " + conflicts[0].Path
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
	const named = 3
	var names []string
	for _, c := range changes[:min(named, len(changes))] {
		names = append(names, oneLine(path.Base(c.Path), 40))
	}
	if len(changes) > named {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(changes)-named)
	}
	return strings.Join(names, ", ")
}
