//go:build !windows

package sandbox

import "os/exec"

func runWithCmd(*exec.Cmd, string) {}
