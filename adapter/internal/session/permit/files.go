package permit

import (
	"context"
	"path/filepath"

	"acpbridge/acp"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/workspace"
	"acpbridge/sandbox"
)

const maxOwnFile = 16 << 20

func (s *scope) readFile(ctx context.Context, path string) (string, error) {
	if s.policy.Permissions == config.DenyAll {
		s.asker.Decided(turn.Question{Title: "Read: " + s.shortPath(path)}, false, s.policy.String())
		return "", errRejected
	}
	dir := s.ownDir(path)
	if dir == "" {
		return s.files.ReadFile(ctx, path)
	}
	root, err := sandbox.OpenRoot(dir, nil)
	if err != nil {
		return "", err
	}
	defer root.Close()
	data, err := root.ReadFile(path, maxOwnFile)
	return string(data), err
}

// writeFile serves fs/write_text_file. An agent need not ask first, so the policy is applied
// here too; the workspace itself refuses the places that no answer could open.
func (s *scope) writeFile(ctx context.Context, path, text string) error {
	s.asker.MarkAccepted()
	if dir := s.ownDir(path); dir != "" && s.policy.Permissions != config.DenyAll {
		root, err := sandbox.OpenRoot(dir, nil)
		if err != nil {
			return err
		}
		defer root.Close()
		return root.WriteFile(path, []byte(text), 0)
	}
	place := s.files.Locate(path)
	if place == workspace.Outside || place == workspace.Hidden {
		return s.files.WriteFile(ctx, path, text)
	}
	if !s.policy.Direct {
		place = workspace.Inside // The mirror holds a sensitive file for a person to apply.
	}
	verdict := s.decide(act{kind: acp.ToolEdit, places: []workspace.Place{place}})
	if verdict.decision == reject || verdict.decision == ask && !s.grants.hasFile(s.shortPath(path)) {
		// A file that cannot be read shows as new.
		old, _ := s.files.Peek(ctx, path)
		call := acp.ToolCall{Kind: acp.ToolEdit, Diffs: []acp.Diff{{Path: path, Old: old, New: text}}}
		if !s.resolve(ctx, verdict, s.question(&call)).Allow {
			return errRejected
		}
	}
	return s.files.WriteFile(ctx, path, text)
}

// ownDir returns the directory to reach a path through, if that path is part of the agent's own
// state and not of the workspace.
func (s *scope) ownDir(path string) string {
	if len(s.policy.Own) == 0 || !filepath.IsAbs(path) || s.files.Locate(path) != workspace.Outside {
		return ""
	}
	target, err := sandbox.RealPath(path)
	for _, own := range s.policy.Own {
		switch own, ownErr := sandbox.RealPath(own); {
		case err != nil || ownErr != nil:
		case own == target:
			return filepath.Dir(own)
		case paths.Within(own, target):
			return own
		}
	}
	return ""
}
