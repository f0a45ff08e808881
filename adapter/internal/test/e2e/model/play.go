//go:build e2e

package model

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"
)

// A reply is an HTTP failure, a tool call, or text.
type reply struct {
	id, model string
	failure   int
	call      *call
	chunks    iter.Seq[string]
}

func say(text string) reply { return reply{chunks: slices.Values([]string{text})} }

// next returns the step that follows so many tool results, and the gates that stand before it.
func next(steps []Step, results int) (step Step, gates []string) {
	for _, step := range steps {
		switch {
		case results == 0 && step.Op == opGate:
			gates = append(gates, step.Text)
		case results == 0:
			return step, gates
		case step.Op != opGate:
			results--
		}
	}
	return Say("done"), gates
}

func play(ctx context.Context, step Step, c *conversation, results []string) reply {
	switch step.Op {
	case opSay:
		return say(step.Text)
	case opEcho:
		if len(results) == 0 || results[len(results)-1] == "" {
			return say("(nothing)")
		}
		return say(results[len(results)-1])
	case opSeen:
		seen := make([]bool, len(step.Texts))
		for i, text := range step.Texts {
			seen[i] = c.mentions(text)
		}
		return say(encode(seen))
	case opSlow:
		return reply{chunks: ticks(ctx, step.Number, step.Between)}
	case opFail:
		return reply{failure: step.Number}
	}
	step.Path = c.resolve(step.Path)
	if call := choose(step, c.tools); call != nil {
		return reply{call: call}
	}
	names := make([]string, len(c.tools))
	for i, t := range c.tools {
		names[i] = t.name
	}
	return say(fmt.Sprintf("NO TOOL for %s %s among %v", step.Op, step.Text, names))
}

func ticks(ctx context.Context, n int, pause time.Duration) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := 0; i < n && yield(fmt.Sprintf("tick%d ", i)); i++ {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
		}
	}
}

// aside answers a request that no script is behind.
func aside(c *conversation) reply {
	if c.format != nil {
		return say(encode(c.format.example()))
	}
	return say("mock")
}
