//go:build !unix

package acptest

import "os/exec"

// detach has nothing to do: here a child does not share its parent's fate.
func detach(*exec.Cmd) {}
