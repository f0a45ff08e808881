//go:build !linux

package watch

import "acpbridge/adapter/internal/workspace/disk"

// Other systems deliver events late, so that a change made just before a question could be missed.
type (
	source struct{}
	budget struct{}
)

func openSource(string, *budget) *source { return nil }

func (*source) add(disk.Folder) (ok, exhausted bool) { return false, false }

func (*source) read(func(path string)) (complete bool) { return false }

func (*source) close() {}
