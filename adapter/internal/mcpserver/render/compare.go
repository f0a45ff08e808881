package render

import (
	"fmt"
	"slices"
	"strings"

	"acpbridge/adapter/internal/session/turn"
)

// A compareForm has one result for each agent, in the order in which they were named.
type compareForm struct {
	Status  turn.Status `json:"status"`
	Results []*turnForm `json:"results"`
}

// Comparison shares the room equally, and gives what a short answer leaves to the longer ones.
func Comparison(results []turn.Result) Result {
	f := &compareForm{Status: overall(results), Results: make([]*turnForm, len(results))}
	order := make([]int, len(results))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return len(results[a].Answer) - len(results[b].Answer) })
	room := MaxResult - len(compareAdvice) - 50 - len(results)*len(compareRule)
	for served, i := range order {
		f.Results[i] = fitTurn(results[i], room/(len(order)-served))
		room -= size(f.Results[i])
	}
	return resultOf(f, f.Status == turn.Failed)
}

// overall is failed only if every agent failed.
func overall(results []turn.Result) turn.Status {
	for _, status := range []turn.Status{turn.NeedsInput, turn.Running, turn.Done, turn.Incomplete, turn.Cancelled} {
		if slices.ContainsFunc(results, func(r turn.Result) bool { return r.Status == status }) {
			return status
		}
	}
	return turn.Failed
}

const (
	compareAdvice = "Each agent works in its own copy, and nothing is applied. Apply the changes of the one that the user prefers."
	compareRule   = "\n\n=== "
)

func (f *compareForm) text() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Comparison: %s.", f.Status)
	if f.Status != turn.Failed {
		b.WriteString(" " + compareAdvice)
	}
	for _, r := range f.Results {
		b.WriteString(compareRule + r.text())
	}
	return b.String()
}
