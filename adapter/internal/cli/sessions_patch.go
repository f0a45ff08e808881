package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/cli/console"
	"acpbridge/adapter/internal/workspace"
)

const hunkHelp = `y - %[1]s this hunk
n - leave this hunk as it is
q - quit, and %[1]s only the hunks chosen so far
a - %[1]s this hunk and the rest of the file
d - leave this hunk and the rest of the file`

// chooseHunks asks about each hunk that a request selects, and returns a selection of those chosen.
func (s *sessions) chooseHunks(ctx context.Context, b *bridge, id string, r workspace.Request) (change.Selection, error) {
	shown, none := r.Selection, workspace.ErrNothingHeld
	if r.Action == change.ActionUndo {
		shown.Applied, none = true, workspace.ErrNothingToUndo
	}
	diff, err := b.pool.Changes(id, shown)
	if err != nil {
		return change.Selection{}, err
	}
	files := slices.DeleteFunc(diff.Files, func(f change.FileDiff) bool { return f.State.IsHeld() == shown.Applied })
	if len(files) == 0 && diff.Has(change.Held, change.Conflict) && !shown.Applied {
		return change.Selection{}, errors.New("what is held has no hunks; leave out --patch")
	} else if len(files) == 0 {
		return change.Selection{}, none
	}
	chosen := change.Selection{Turn: r.Turn}
	chosen.Hunks, err = askAboutHunks(ctx, console.NewInput(s.process.Stdin), s.stderr, r.Action, files)
	if err == nil && len(chosen.Hunks) == 0 {
		s.stderr.Line(console.Plain, "No hunk was chosen, so nothing has changed.")
	}
	return chosen, err
}

// askAboutHunks returns the ids of the hunks that the user chooses. The end of the input quits.
func askAboutHunks(ctx context.Context, in *console.Input, out *console.Output, action change.Action, files []change.FileDiff) (ids []string, err error) {
	for _, file := range files {
		out.Diff(file.Header)
		answer := ""
		for i, h := range file.Hunks {
			if answer != "a" && answer != "d" {
				if h.Patch != "" {
					out.Diff(h.Patch)
				}
				what := "this hunk"
				if h.Whole {
					what = "this whole file"
				}
				prompt := fmt.Sprintf("(%d/%d) %s%s %s [y,n,q,a,d,?]? ", i+1, len(file.Hunks), strings.ToUpper(string(action[:1])), action[1:], what)
				if answer, err = askAboutHunk(ctx, in, out, action, prompt); err != nil || answer == "q" {
					return ids, err
				}
			}
			if answer == "y" || answer == "a" {
				ids = append(ids, h.ID)
			}
		}
	}
	return ids, nil
}

func askAboutHunk(ctx context.Context, in *console.Input, out *console.Output, action change.Action, prompt string) (string, error) {
	for {
		answer, err := in.Ask(ctx, out, prompt)
		answer = strings.ToLower(answer)
		switch answer = cmp.Or(map[string]string{"yes": "y", "no": "n", "quit": "q"}[answer], answer); {
		case errors.Is(err, io.EOF):
			return "q", nil
		case err != nil || slices.Contains([]string{"y", "n", "q", "a", "d"}, answer):
			return answer, err
		}
		out.Line(console.Plain, hunkHelp, action)
	}
}
