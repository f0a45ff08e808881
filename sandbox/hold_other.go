//go:build !linux

package sandbox

import "os"

// hold has nothing to do without containers: a process itself holds its working directory.
func hold(string) *os.File { return nil }
