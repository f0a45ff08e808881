//go:build e2e

package parity

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// A step is a line of a job: a word, and for most words a command.
type step struct{ verb, command string }

type job struct {
	name  string
	steps []step
}

var verbs = []string{"given", "user", "agent", "held", "apply", "discarded", "undone", "restart"}

func (j job) proposes() bool {
	return slices.ContainsFunc(j.steps, func(s step) bool { return s.verb == "held" || s.verb == "discarded" })
}

// readJobs returns the jobs of a file, and adds its parts to those given.
func readJobs(file string, parts map[string]*job) (jobs []*job, err error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var current *job
	for i, line := range strings.Split(string(data), "\n") {
		verb, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch {
		case verb == "" || verb == "#":
		case verb == "job":
			current = &job{name: rest}
			jobs = append(jobs, current)
		case verb == "part":
			current = &job{name: rest}
			parts[rest] = current
		case current != nil && slices.Contains(verbs, verb):
			current.steps = append(current.steps, step{verb, rest})
		case current != nil && verb == "use":
			for name := range strings.FieldsSeq(rest) {
				if parts[name] == nil {
					return nil, fmt.Errorf("%s:%d: there is no part %s", file, i+1, name)
				}
				current.steps = append(current.steps, parts[name].steps...)
			}
		default:
			return nil, fmt.Errorf("%s:%d: %q starts no job, and is no step of one", file, i+1, verb)
		}
	}
	return jobs, nil
}
