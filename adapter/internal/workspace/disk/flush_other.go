//go:build !linux

package disk

import "os"

// A Flush brings many files to their devices, which this system does one by one.
type Flush struct{}

// Add takes a file that has been written.
func (*Flush) Add(f *os.File) error { return f.Sync() }

// Wait has nothing left to do.
func (*Flush) Wait() error { return nil }
