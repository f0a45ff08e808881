//go:build linux || darwin

package sandbox

import (
	"os/exec"
	"testing"
)

// BenchmarkStart measures what a supervisor and a container add to a command.
func BenchmarkStart(b *testing.B) {
	run := func(b *testing.B, container *Container) {
		for b.Loop() {
			p, err := Start(Command{Args: []string{"true"}, Dir: "/", Env: []string{"PATH=/usr/bin:/bin"}, Container: container})
			if err != nil {
				b.Fatal(err)
			}
			if exit := p.Stop(); exit != (Exit{}) {
				b.Fatal(exit, p.Stderr())
			}
		}
	}
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			if err := exec.Command("true").Run(); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("supervised", func(b *testing.B) { run(b, nil) })
	b.Run("contained", func(b *testing.B) {
		if err := ProbeContainer(b.Context()); err != nil {
			b.Skip(err)
		}
		run(b, &Container{Home: b.TempDir()})
	})
}
