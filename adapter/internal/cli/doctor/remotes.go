package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"acpbridge/adapter/internal/config"
)

// remoteCheckers covers every remote, or only that of the agent that the user asked for.
func (d *Doctor) remoteCheckers() (checkers []checker) {
	for _, name := range slices.Sorted(maps.Keys(d.Config.Remotes)) {
		if d.Agent != "" && d.Config.Agents[d.Agent].Remote != name {
			continue
		}
		checkers = append(checkers, checker{"remote " + name, func(ctx context.Context) Check { return d.checkRemote(ctx, name) }})
	}
	return checkers
}

func (d *Doctor) checkRemote(ctx context.Context, name string) Check {
	trouble := Warn
	if usual, _ := d.Config.Agent(""); usual.Remote == name {
		trouble = Fail
	}
	found, err := d.Pool.Inspect(ctx, name)
	if err != nil {
		// The first line of such an error is a cause, and then its cure.
		first, said, _ := strings.Cut(err.Error(), "\n")
		cause, cure, ok := strings.Cut(first, "; ")
		if !ok {
			cure = fmt.Sprintf("run command under [remotes.%s] by hand", name)
		}
		return Check{Status: trouble, Detail: cause + "\n" + said, Fix: cure}
	}
	program := d.Config.Remotes[name].Program
	facts := []string{fmt.Sprintf("%s %s on %s", program, found.Version, found.System)}
	check := Check{Status: OK}
	if found.Version != d.Version {
		check = Check{Status: Warn, Fix: fmt.Sprintf("install version %s there; the two still speak the same protocol", d.Version)}
	}
	if found.Git == "" {
		facts, check = append(facts, "no git"), Check{Status: Warn, Fix: "install git there, or agents cannot see the history or commit"}
	} else {
		facts = append(facts, "git "+found.Git)
	}
	switch {
	case d.Config.Contain == config.ContainOff:
	case found.ContainmentProblem == "":
		facts = append(facts, "agents are contained")
	case d.Config.Contain == config.ContainRequire:
		check = Check{Status: trouble, Fix: `mend that there, or set contain = "auto"`}
		facts = append(facts, "agents cannot be contained: "+found.ContainmentProblem)
	default:
		facts = append(facts, "no bubblewrap for agents")
	}
	if found.CacheProblem != "" {
		check = Check{Status: trouble, Fix: "give its user a home directory that can be written to, or set XDG_CACHE_HOME there"}
		facts = append(facts, "no place for mirrors: "+found.CacheProblem)
	}
	check.Detail = strings.Join(facts, ", ")
	return check
}
