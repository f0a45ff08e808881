package ledger

import (
	"cmp"
	"context"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/workspace/disk"
)

// edit has the editor make a change, merged anew with what was typed meanwhile.
func (p *plan) edit(ctx context.Context, s *step, ed editor.Editor) bool {
	s.State = change.Applied
	if s.before.Data != s.after.Data {
		done := ed.Edit(ctx, s.edit)
		if s.Set(cmp.Or(done.State, change.Held), change.Parse(done.Reason)); s.IsHeld() {
			return false
		}
		if done.State == change.Applied || done.Before != done.After { // else the plan is all that is known
			s.before.Data, s.after.Data = disk.Raw(done.Before), disk.Raw(done.After)
		}
	}
	s.Target = change.ToBuffer
	if now, _ := p.files.Read(s.Path); now.Type == disk.File && s.Base.Type == disk.File && s.Base.Perm != s.Result.Perm {
		if err := p.files.root.Chmod(p.files.name(s.Path), s.Result.Perm); err != nil {
			s.Reason = change.Because("cannot change its mode: " + Cause(err).Error())
		}
	}
	return true
}

// putBackBuffers reverses the edits that were made. One that cannot be reversed stays applied.
func (p *plan) putBackBuffers(ctx context.Context, ed editor.Editor) {
	for _, s := range p.steps {
		if s.target != change.ToBuffer || s.State != change.Applied {
			continue
		}
		back := editor.Edit{Path: s.edit.Path, Base: s.after.Text(), Result: s.before.Text()}
		if back.Base == back.Result || ed.Edit(ctx, back).State == change.Applied {
			s.Reset()
		}
	}
}
