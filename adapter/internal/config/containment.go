package config

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"acpbridge/sandbox"
)

// ErrNoInnerSandbox means that containers work here, but not for an agent that makes a sandbox of its own.
var ErrNoInnerSandbox = errors.New("a sandbox of its own, which does not start inside the bridge's on this machine")

// Containment knows what can be contained on this machine. It tries each kind of container once,
// when first asked, and is safe for concurrent use.
type Containment struct{ plain, nested func() error }

// NewContainment tries nothing yet.
func NewContainment(ctx context.Context) Containment {
	return Containment{
		plain:  sync.OnceValue(func() error { return sandbox.ProbeContainer(ctx) }),
		nested: sync.OnceValue(func() error { return sandbox.ProbeInnerSandbox(ctx) }),
	}
}

// For returns nil if the agent can be contained, else why not. The zero Agent stands for most.
func (c Containment) For(a Agent) error {
	if err := c.plain(); err != nil || !a.OwnSandbox {
		return err
	}
	if err := c.nested(); err != nil {
		return fmt.Errorf("%s runs its commands in %w (%w)", a.Name, ErrNoInnerSandbox, err)
	}
	return nil
}
