package workspace_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"acpbridge/adapter/internal/change"
)

// A builder writes and removes the files of an ignored directory. No two versions have the same size.
type builder struct {
	rand  *rand.Rand
	count int
}

func (b *builder) build(dir string) {
	for range b.rand.IntN(4) {
		b.count++
		name := fmt.Sprintf("out/d%d/f%d", b.rand.IntN(2), b.rand.IntN(3))
		switch b.rand.IntN(8) {
		case 0:
			remove(dir, filepath.Dir(name))
		case 1, 2:
			remove(dir, name)
		default:
			write(dir, tree{name: strings.Repeat("x", b.count)})
		}
	}
}

// moved returns the files after each that is still as in from has become as in to.
func moved(now, from, to tree, alsoMissing bool) tree {
	result, all := maps.Clone(now), maps.Clone(from)
	maps.Copy(all, to)
	for name := range all {
		if from[name] != to[name] && (now[name] == from[name] || alsoMissing && now[name] == "") {
			result[name] = to[name]
		}
	}
	maps.DeleteFunc(result, func(_, content string) bool { return content == "" })
	return result
}

func TestNothingIsLostInIgnoredFiles(t *testing.T) {
	t.Parallel()
	f, b := newRepo(t, tree{".gitignore": "out\n"}), &builder{rand: rand.New(rand.NewPCG(*seed, 4))}
	for round := 0; round < rounds(40) && !t.Failed(); round++ {
		if b.rand.IntN(10) == 0 {
			f.restart()
		}
		base := read(f.dir)
		f.begin()
		f.wantMirror(base)
		b.build(f.agent)
		write(f.agent, tree{"source": fmt.Sprintln(round)})
		result := read(f.agent)
		b.build(f.dir)

		end := f.finish
		if way := b.rand.IntN(3); way > 0 {
			users := read(f.dir)
			f.propose()
			f.wantDisk(users)
			b.build(f.dir)
			if end = f.apply; way == 2 {
				end, result = func() change.Report { return must(f.discard()) }, base
			}
		}
		before := read(f.dir)
		isApplied := end().Has(change.Applied)
		after := moved(before, base, result, true)
		f.wantDisk(after)

		if isApplied && b.rand.IntN(2) == 0 {
			b.build(f.dir)
			want := moved(read(f.dir), after, before, false)
			f.undo()
			f.wantDisk(want)
		}
	}
}
