// Package doctor checks an installation, and says how to mend what is wrong.
package doctor

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/sourcegraph/conc/iter"

	"acpbridge/adapter/internal/cli/console"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/remote"
	"acpbridge/adapter/internal/session/agent"
)

// Status is the verdict of a check.
type Status string

// The verdicts. Only Fail keeps a turn with the default agent from working.
const (
	OK   Status = "ok"
	Info Status = "info"
	Warn Status = "warn"
	Fail Status = "fail"
)

// A Check is one finding.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Prober is what the doctor needs of a [session.Pool].
type Prober interface {
	Probe(ctx context.Context, agent string) (agent.Info, error)
	Inspect(ctx context.Context, name string) (remote.Inspection, error)
	Containment(config.Agent) error
}

// A Doctor checks one configuration.
type Doctor struct {
	Config  *config.Config
	Pool    Prober
	Program string          // this program's name, for the commands that mend
	Version string          // this program's
	Dir     string          // the working directory
	System  fs.FS           // the root of the file system, for the kernel's settings
	Agent   string          // check this agent alone
	Status  *console.Output // shows what is still being checked
}

type checker struct {
	name string
	run  func(context.Context) Check
}

// Run makes the checks in parallel, and returns them in a fixed order.
func (d *Doctor) Run(ctx context.Context) []Check {
	checkers := slices.Concat([]checker{
		{"config", d.checkConfig},
		{"directories", d.checkDirs},
		{"git", checkGit},
		{"containment", d.checkContainment},
		{"editor", d.checkEditors},
	}, d.remoteCheckers(), d.agentCheckers())

	var mu sync.Mutex
	var waiting []string
	for _, p := range checkers {
		waiting = append(waiting, p.name)
	}
	finished := func(name string) {
		mu.Lock()
		defer mu.Unlock()
		waiting = slices.DeleteFunc(waiting, func(n string) bool { return n == name })
		d.Status.Live("Checking " + strings.Join(waiting, ", "))
	}
	finished("")
	defer d.Status.Live("")
	return iter.Mapper[checker, Check]{MaxGoroutines: d.Config.MaxAgents}.Map(checkers, func(p *checker) Check {
		defer finished(p.name)
		check := p.run(ctx)
		check.Name = p.name
		return check
	})
}

// Healthy reports whether no check failed.
func Healthy(checks []Check) bool { return count(checks, Fail) == 0 }

func count(checks []Check, status Status) (n int) {
	for _, c := range checks {
		if c.Status == status {
			n++
		}
	}
	return n
}

// Print writes the checks for a person.
func Print(out *console.Output, checks []Check) {
	styles := map[Status]console.Style{OK: console.Green, Info: console.Dim, Warn: console.Yellow, Fail: console.Red}
	width := 0
	for _, c := range checks {
		width = max(width, len(c.Name))
	}
	margin := 6 + width + 2
	for _, c := range checks {
		out.Print(styles[c.Status], fmt.Sprintf("%-6s", c.Status))
		out.Line(console.Plain, "%-*s  %s", width, c.Name, out.Hang(margin, strings.TrimSpace(console.Strip(c.Detail))))
		if c.Fix != "" {
			out.Line(console.Bold, "%*sfix: %s", margin, "", out.Hang(margin+len("fix: "), c.Fix))
		}
	}
	if faults, warnings := count(checks, Fail), count(checks, Warn); faults+warnings > 0 {
		out.Line(console.Plain, "\n%s, %s.", phrase.Count(faults, "fault"), phrase.Count(warnings, "warning"))
	} else {
		out.Line(console.Plain, "\nAll is well.")
	}
}
