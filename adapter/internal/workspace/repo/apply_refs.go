package repo

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"acpbridge/adapter/internal/workspace/disk"
)

// The messages with which git logs the refs that it moves for the bridge. An entry
// with the first stands in for the agent's own entries, until writeLogs has put them there.
const (
	applyReason = "acp-bridge: apply a turn"
	undoReason  = "acp-bridge: undo a turn"
)

// keptRef names the ref that keeps a commit of an undone turn.
func keptRef(id string) string { return keptRefs + id[:12] }

const keptRefs = "refs/acp/undone/"

func reasonFor(undoing bool) string {
	if undoing {
		return undoReason
	}
	return applyReason
}

func (w *writer) moveRefs(ctx context.Context, d dirChange, reason string) error {
	git := w.git(d.dir())
	var kept []string
	for _, id := range d.Keep {
		kept = append(kept, "update "+keptRef(id), id, "")
	}
	if err := transact(ctx, git, reason, kept); err != nil {
		return err
	}
	var edits []edit
	for _, e := range d.Refs {
		edits = append(edits, e.edit)
	}
	if err := updateRefs(ctx, git, edits, d.Format, reason); err != nil {
		return err
	}
	return w.editStash(ctx, d)
}

// updateRefs moves refs from their expected values, in as few transactions as git allows.
func updateRefs(ctx context.Context, git command, edits []edit, f format, reason string) error {
	var first, main, head []string
	var symbolics []edit
	for _, e := range edits {
		old := e.from()
		if isSymbolic(old) {
			old = "" // git 2.39 cannot check it
		} else if old == "" && e.Name != "HEAD" {
			old = f.noObject()
		}
		switch {
		case isSymbolic(e.to()):
			symbolics = append(symbolics, e)
		case e.Name == "HEAD" && e.To == "":
			symbolics = append(symbolics, newEdit("HEAD", "", symbolic+unborn))
		case e.Name == "HEAD": // git does not move it together with its branch
			head = append(head, "update HEAD", e.to(), old)
		case e.To != "":
			main = append(main, "update "+e.name(), e.to(), old)
		case slices.ContainsFunc(edits, e.isInTheWayOf):
			first = append(first, "delete "+e.name(), old)
		default:
			main = append(main, "delete "+e.name(), old)
		}
	}
	for _, fields := range [][]string{first, main, head} {
		if err := transact(ctx, git, reason, fields); err != nil {
			return err
		}
	}
	for _, e := range symbolics {
		if err := git.do(ctx, "", "symbolic-ref", "-m", reason, e.name(), e.to()[len(symbolic):]); err != nil {
			return err
		}
	}
	return nil
}

// isInTheWayOf reports whether the other ref cannot be made while this one exists, as feat/x cannot beside feat.
func (e edit) isInTheWayOf(other edit) bool {
	short, long := e.name(), other.name()
	if len(short) > len(long) {
		short, long = long, short
	}
	return other.To != "" && len(long) > len(short) && long[len(short)] == '/' && strings.HasPrefix(long, short)
}

// transact runs commands of git update-ref. If their end does not arrive, git does none of them.
func transact(ctx context.Context, git command, reason string, fields []string) error {
	if len(fields) == 0 {
		return nil
	}
	input := terminated(slices.Concat([]string{"start"}, fields, []string{"commit"}), "\x00")
	return git.do(ctx, input, "update-ref", "--no-deref", "-m", reason, "-z", "--stdin")
}

// editStash adds and drops entries as git stash does, around any that the user has made.
func (w *writer) editStash(ctx context.Context, d dirChange) error {
	git := w.git(d.dir())
	for _, e := range d.Stash {
		if id, message, _ := strings.Cut(e.name(), " "); e.To != "" {
			args := []string{"update-ref", "--create-reflog", stashRef, id}
			if message != "" {
				args = append(args, "-m", message)
			}
			if err := git.with(committer(e.to())...).do(ctx, "", args...); err != nil {
				return err
			}
		}
	}
	for _, e := range d.Stash {
		if e.To != "" {
			continue
		}
		_, now, err := w.current(d.dir())
		lines := split(now.logs[stashRef], "\n")
		i := slices.IndexFunc(lines, func(line string) bool { return parseLogEntry(line).stashName() == e.name() })
		switch {
		case err != nil || i < 0:
		case len(lines) == 1:
			err = git.do(ctx, "", "update-ref", "-d", stashRef, stashCommit(e.name()))
		default:
			err = git.do(ctx, "", "reflog", "delete", "--updateref", "--rewrite", entryName(stashRef, i, lines))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// entryName returns git's name for one of the lines of a reflog.
func entryName(ref string, i int, lines []string) string {
	return ref + "@{" + strconv.Itoa(len(lines)-1-i) + "}"
}

// writeIncidental moves the refs that a fetch moves, and completes the reflogs. It reports no
// error: the next fetch puts such refs right, and the turn is applied whether or not they are.
func (w *writer) writeIncidental(ctx context.Context, d dirChange, undoing bool) {
	git := w.git(d.dir())
	for range 2 { // a fetch may be quicker
		_, now, err := w.current(d.dir())
		var edits []edit
		for _, e := range d.Refs {
			value := now.values[e.name()]
			if err != nil || !isIncidental(e.name()) || e.isVoid() || value == e.to() {
				continue
			}
			isBehind := func() bool {
				return isObjectID(value) && isObjectID(e.to()) && git.do(ctx, "", "merge-base", "--is-ancestor", value, e.to()) == nil
			}
			if value == e.from() || isRootRef(e.name()) || isBehind() {
				edits = append(edits, newEdit(e.name(), value, e.to()))
			}
		}
		if updateRefs(ctx, git, edits, d.Format, reasonFor(undoing)) == nil {
			break
		}
	}
	w.writeLogs(ctx, d)
}

// writeLogs puts the agent's reflog entries in place of those that git made for the bridge.
func (w *writer) writeLogs(ctx context.Context, d dirChange) {
	files, now, err := w.current(d.dir())
	if err != nil || files == nil {
		return
	}
	edits := map[string]refEdit{}
	for _, e := range d.Refs {
		edits[e.name()] = e
	}
	for ref := range now.values {
		lines, e := split(now.logs[ref], "\n"), edits[ref]
		var added []string
		for _, line := range e.Log {
			// Renaming a branch logs an entry that ends in no object. To write one would empty a reftable's log.
			if !files.usesReftable() || parseLogEntry(string(line)).to != d.Format.noObject() {
				added = append(added, string(line))
			}
		}
		at := slices.IndexFunc(lines, isStandIn)
		if at < 0 {
			// Git has logged nothing for a ref that ends where it began, or that a fetch has moved instead.
			since := terminated(lines[min(e.LogStart, len(lines)):], "\n")
			if at = len(lines); !e.isVoid() && ref != "HEAD" || strings.Contains(since, terminated(added, "\n")) {
				continue
			}
		}
		if files.usesReftable() {
			w.rewriteTableLog(ctx, d.dir(), ref, lines, added)
		} else {
			w.rewriteLogFile(d.dir(), ref, slices.Insert(slices.DeleteFunc(lines, isStandIn), at, added...))
		}
	}
}

func isStandIn(line string) bool { return strings.HasSuffix(line, "\t"+applyReason) }

func (w *writer) rewriteLogFile(gitDir, ref string, lines []string) {
	name := filepath.Join(w.At.out(gitDir), "logs", ref)
	staged := name + ".lock" // which git and Sync pass over
	if writeFile(staged, terminated(lines, "\n")) != nil || disk.Replace(staged, name) != nil {
		_ = os.Remove(staged)
	}
}

// rewriteTableLog needs git reflog write. With an older git the bridge's entries stay.
func (w *writer) rewriteTableLog(ctx context.Context, gitDir, ref string, lines, added []string) {
	const most = 500 // entries in one apply, since each takes a process
	if w.logged += len(added) + 1; w.logged > most {
		return
	}
	git := w.git(gitDir)
	for _, line := range added {
		e := parseLogEntry(line)
		if git.with(committer(e.who)...).do(ctx, "", "reflog", "write", ref, e.from, e.to, e.message) != nil {
			return
		}
	}
	lines = slices.Concat(lines, added)
	args := []string{"reflog", "delete"}
	for i, line := range lines { // the oldest first, so that the others keep their numbers
		if isStandIn(line) {
			args = append(args, entryName(ref, i, lines))
		}
	}
	if len(args) > 2 {
		_ = git.do(ctx, "", args...)
	}
}
