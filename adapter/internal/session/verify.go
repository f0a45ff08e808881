package session

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"acpbridge/adapter/internal/paths"
)

// staleReason says why a running agent is not what starting l would give, or nothing if it is.
func (proc *process) staleReason(l launch) (string, error) {
	outdated, err := proc.snapshot.Outdated(proc.command(l))
	switch {
	case err != nil:
		return "", err
	case !reflect.DeepEqual(proc.launch.agent, l.agent):
		return "its settings have changed", nil
	case len(outdated) > 0:
		return listPaths(outdated) + " had been made, replaced or removed", nil
	case proc.launch.generation != l.generation || proc.launch.dir != l.dir:
		return "the project or its mirror had been replaced", nil
	}
	return "", nil
}

// checkPlacement reports what was replaced under the agent during the turn, and whether the
// agent could from then on reach the workspace itself.
func (r *run) checkPlacement() (exposed bool) {
	proc := r.placed
	if proc == nil {
		return false
	}
	proc.snapshot.AcceptNewEntries()
	replaced := proc.replaced()
	if len(replaced) == 0 {
		return false
	}
	list := r.view.ToUser(listPaths(replaced))
	if !r.view.contained {
		r.turn.note(fmt.Sprintf("%s was replaced during the turn, and the agent went on in the old directory.", list))
		return false
	}
	r.turn.note(fmt.Sprintf("Containment was incomplete: %s was replaced or removed during the turn, "+
		"and from then on the agent may have seen an old copy, or read and changed the real one.", list))
	// What it left running must not go on either.
	proc.kill()
	return !r.view.direct && slices.ContainsFunc(replaced, func(path string) bool { return paths.Within(path, r.view.Root()) })
}

// replaced lists what has been replaced under the process, while it ran.
func (proc *process) replaced() []string {
	if lost := proc.replacedAtEnd.Load(); lost != nil {
		return *lost
	}
	return proc.snapshot.Replaced()
}

func listPaths(list []string) string {
	const most = 3
	if len(list) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(list[:most], ", "), len(list)-most)
	}
	return strings.Join(list, ", ")
}
