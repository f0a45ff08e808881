//go:build e2e && linux

package bench

import (
	"fmt"
	"strconv"
	"syscall"
	"testing"
	"time"

	"acpbridge/adapter/internal/test/e2e/harness"
)

// A madeUp is a project of small files, ten to a directory. Ten copies of Go's tree would take minutes to set up.
type madeUp struct {
	*harness.World
	*host
	files int
}

const source = "package p\n"

func fileName(i int) string {
	return fmt.Sprintf("module%d/package%d/file%d.go", i/1000, i%1000/10, i%10)
}

func newMadeUp(b *testing.B, files int) *madeUp {
	p := &madeUp{World: newWorld(b, "mirror")}
	p.Write(".gitignore", "node_modules\n")
	p.growTo(files, "", source)
	commit(p.World)
	p.host = startHost(b, p.World, "acp-mcp")
	return p
}

func (p *madeUp) growTo(files int, dir, text string) {
	for ; p.files < files; p.files++ {
		p.Write(dir+fileName(p.files), text)
	}
}

// prompting returns a sample of the time from the call until the agent has the prompt.
// The agent changed a file in the turn before, and the user has just saved another.
func (p *madeUp) prompting(session string) sample {
	saves := 0
	next := func() time.Duration {
		saves++
		p.Write(fileName(1500), fmt.Sprintln("// version", saves))
		called := time.Now()
		arrived, err := strconv.ParseInt(p.turn(session, "time "+fileName(0)).Answer, 10, 64)
		check(p.b, err)
		return time.Unix(0, arrived).Sub(called)
	}
	next() // it copies the files that are new
	return next
}

func scale(b *testing.B) []row {
	small, large := newMadeUp(b, 11_000), newMadeUp(b, 110_000)
	inSmall, inLarge := small.turn("", "say 1").Session, large.turn("", "say 1").Session
	syscall.Sync()
	turn, smallTurn := pairs(9, large.editingIn(inLarge, fileName(0)), small.editingIn(inSmall, fileName(0)))
	memory, smallMemory := large.mebibytes("VmHWM"), small.mebibytes("VmHWM")

	small.growTo(30_000, "", source)
	commit(small.World)
	large.growTo(300_000, "node_modules/", "") // empty files are far quicker to make and remove
	smallPrompt, largePrompt := small.prompting(inSmall), large.prompting(inLarge)
	syscall.Sync()
	prompt, status := pairs(21, smallPrompt, whole(func() { small.Run("git", "status") }))
	tenfold, onefold := pairs(11, largePrompt, smallPrompt)

	const floorIs = "the same in 11,000 files"
	return []row{
		timed("From the call until a warm agent has the prompt, in 30,000 files", "`git status`", 0.25, prompt, status),
		timed("The same in 300,000 files, of which 190,000 are ignored", "the same in 30,000 files", 2, tenfold, onefold),
		timed("Warm turn in 110,000 files", floorIs, 12, turn, smallTurn),
		{measure: "Peak memory in 110,000 files", floorIs: floorIs, bridge: memory, floor: smallMemory, unit: "MiB", ratio: 12},
	}
}
