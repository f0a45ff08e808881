package ledger

import (
	"crypto/rand"
	"os"
	"path"
	"slices"

	"github.com/sourcegraph/conc/pool"

	"acpbridge/adapter/internal/workspace/disk"
)

// manyFiles is how many it takes for one flush of their whole file system to be quicker than one for each.
const manyFiles = 100

// nameTemps says where each step that needs a new file will stage it.
func (p *plan) nameTemps() {
	var dir, nearest string
	for _, s := range p.steps {
		if !s.replaces() {
			continue
		}
		if name := p.files.name(s.Path); path.Dir(name) != dir {
			dir, nearest = path.Dir(name), disk.NearestDir(p.files.root, name)
		}
		s.temp = tempIn(nearest)
	}
}

func tempIn(dir string) string { return disk.Join(dir, ".acp-bridge-"+rand.Text()+".tmp") }

// stageAll brings the new files to the device, and holds the steps for which it cannot.
func (p *plan) stageAll() {
	steps := slices.DeleteFunc(slices.Clone(p.steps), func(s *step) bool { return s.temp == "" })
	var together disk.Flush
	flush := (*os.File).Sync
	if len(steps) >= manyFiles {
		flush = together.Add
	}
	const workers = 16 // Files that are flushed at the same time share one wait for the device.
	crew := pool.New()
	for share := range slices.Chunk(steps, len(steps)/workers+1) {
		crew.Go(func() {
			files := p.files
			defer files.sweep()()
			for _, s := range share {
				files.stage(s, flush)
			}
		})
	}
	crew.Wait()
	if err := together.Wait(); err != nil {
		steps[0].Hold("cannot write it: " + Cause(err).Error())
	}
}

// stage writes the new file of one step, anew if an earlier try has left it.
func (p *plan) stage(s *step) bool {
	_ = p.files.root.Remove(s.temp)
	return p.files.stage(s, (*os.File).Sync)
}

func (f Files) stage(s *step, flush func(*os.File) error) bool {
	root, temp := f.find(s.temp)
	if err := disk.Create(root, temp, s.after, flush); err != nil {
		s.Hold("cannot write it: " + Cause(err).Error())
		return false
	}
	owner := path.Dir(temp)
	if s.before.Type != disk.None {
		owner = path.Join(owner, path.Base(f.name(s.Path)))
	}
	disk.CopyOwner(root, temp, owner)
	return true
}
