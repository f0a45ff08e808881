package acp

import (
	"context"
	"slices"
	"strings"
)

// A Command is a slash command: a prompt of "/" and its name runs it.
type Command struct {
	Name, Description string
	Hint              string // what may follow the name
}

type wireCommand struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Input       struct {
		Hint string `json:"hint"`
	} `json:"input"`
}

// Commands returns the slash commands. Agents list them shortly after a session
// opens, or never; Commands waits for that until ctx ends.
func (s *Session) Commands(ctx context.Context) []Command {
	select {
	case <-s.hasCommands:
	case <-ctx.Done():
	case <-s.conn.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.commands)
}

// IsCommand reports whether a prompt runs one of the slash commands listed so
// far. Such a turn may succeed without a message.
func (s *Session) IsCommand(prompt string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for word := range strings.FieldsSeq(prompt) {
		return slices.ContainsFunc(s.commands, func(c Command) bool { return word == "/"+strings.TrimPrefix(c.Name, "/") })
	}
	return false
}

// takeCommands needs s.mu held.
func (s *Session) takeCommands(listed []wireCommand) {
	if s.commands == nil {
		close(s.hasCommands)
	}
	s.commands = make([]Command, len(listed))
	for i, c := range listed {
		s.commands[i] = Command{Name: c.Name, Description: c.Description, Hint: c.Input.Hint}
	}
}
