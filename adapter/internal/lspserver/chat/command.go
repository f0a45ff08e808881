package chat

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/lspserver/action"
	"acpbridge/adapter/internal/lspserver/conversation"
	"acpbridge/adapter/internal/lspserver/document"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/session"
)

// A Draft is what stood under a document's heading at one moment. The zero Draft is empty.
type Draft struct {
	text  string
	after *sent  // the last prompt that had been sent by then
	doubt string // why the text may not be the editor's
}

// Drafts returns what sending each document would send at this moment. Of an open one, that is only what the user can see.
func (s *Set) Drafts() map[*Chat]Draft {
	drafts := map[*Chat]Draft{}
	for _, c := range s.All() {
		current, doubt := c.text(), ""
		c.locked(func() {
			if b := s.Buffers.Snapshot(c.buffer); b != nil {
				current, doubt = b.Content.Text, b.Content.UnsafeReason
			}
			drafts[c] = Draft{c.sheet.prompt(current), c.lastSent, doubt}
		})
	}
	return drafts
}

// unsent returns the draft without what earlier commands have sent of it meanwhile.
func (d Draft) unsent() string {
	parts := document.Parts{Draft: d.text}
	for prompt := d.after; prompt != nil && prompt.next != nil; prompt = prompt.next {
		parts = parts.Without(prompt.next.text)
	}
	return parts.Prompt()
}

// Send starts a turn on a draft, or runs the bridge's command that it is. The draft stays if that is refused.
func (c *Chat) Send(d Draft) error {
	if d.doubt != "" {
		return errors.New("not sent: " + d.doubt)
	}
	draft := d.unsent()
	if draft == "" {
		return errors.Join(errors.New("there is nothing to send; write under the last "+document.Heading), c.Flush())
	}
	run := c.ask
	if name, argument := cutWord(draft); ownCommands()[name].run != nil {
		run = func(string) (bool, error) { return true, ownCommands()[name].run(c, argument) }
	}
	taken, err := run(draft)
	if err != nil {
		return err
	}
	if taken {
		c.locked(func() {
			prompt := &sent{text: draft}
			c.lastSent.next, c.sheet.removals = prompt, append(c.sheet.removals, prompt)
			c.lastSent = prompt
		})
	}
	return c.Flush()
}

func cutWord(s string) (word, rest string) {
	if i := strings.IndexAny(s, " \t\n"); i >= 0 {
		return s[:i], strings.TrimSpace(s[i:])
	}
	return s, ""
}

// ask sends a prompt. If the turn does not start, the user has been told why.
func (c *Chat) ask(draft string) (taken bool, err error) {
	c.starting.Lock()
	defer c.starting.Unlock()
	now := c.standing()
	named, words, err := now.project.Mentioned(document.HideCode(draft))
	if err != nil {
		return false, err
	}
	if named != "" && words == "" {
		return true, c.use(named)
	}
	task := action.Task{Place: c.Place, WhenBusy: session.Steer, Action: config.Action{Prompt: document.ShowCode(words), Result: config.ResultEdit}}
	task.Title = markup.OneLine(task.Prompt, conversation.MaxTitle)
	if task.Files, err = now.project.MentionedFiles(words, c.parts.Buffers.Has); err != nil {
		return false, err
	}
	now = now.with(cmp.Or(named, now.agent))
	if other := now.Conversation(now.session); other != nil && other.Phase == conversation.Settling {
		return false, errors.New("changes are being applied; send again in a moment")
	}
	live := c.parts.Turns.Start(now.request(task))
	if live == nil {
		return false, nil
	}
	c.locked(func() {
		if c.agent, c.followed, c.problem = cmp.Or(named, c.agent), live.Session(), ""; live.Result().Turn == 0 {
			c.queued = append(c.queued, queuedPrompt{draft, live})
		}
	})
	return true, nil
}

// use sends the prompts to come to an agent.
func (c *Chat) use(name string) error {
	agent, err := c.standing().project.Config.Agent(name)
	if err == nil {
		_, err = agent.Program()
	}
	if err == nil {
		c.restart(func() { c.agent = name })
	}
	return err
}

// restart changes where the next prompt goes, and starts that agent if the document is open.
func (c *Chat) restart(work func()) {
	c.recall()
	isOpen := c.open() != nil
	c.change(func() {
		if work(); isOpen {
			c.readiness = wanted
		}
		c.problem = ""
	})
}

// Clear empties the history, and has the next turn in the place start afresh.
func (c *Chat) Clear() (err error) {
	c.restart(func() {
		c.sessions, c.followed = nil, ""
		_, err = c.parts.Turns.Retire(conversation.Scope{Place: c.Place})
	})
	return err
}

// Resume goes on with a stored session of the place. Without an id, that is the latest which is not in the document.
func (c *Chat) Resume(id string) error {
	stored, err := c.toResume(id)
	if err == nil {
		err = c.Clear()
	}
	if err != nil {
		return err
	}
	c.parts.Turns.Resume(c.Place, stored)
	c.parts.Turns.Unchoose(c.Place, stored.Agent)
	c.restart(func() {
		c.agent, c.followed, c.sheet.restores = "", stored.ID, true
		c.include(stored)
	})
	return nil
}

func (c *Chat) toResume(id string) (session.Summary, error) {
	if id != "" {
		stored, err := c.parts.Pool.Summary(id)
		if err == nil && !c.parts.Projects.Holds(c.Place, stored.Dir) {
			err = fmt.Errorf("session %s belongs to %s", id, stored.Dir)
		}
		return stored, err
	}
	now, all := c.standing(), c.stored()
	for _, stored := range all {
		if !now.shows(stored.ID) {
			return stored, nil
		}
	}
	if len(all) == 0 {
		return session.Summary{}, errors.New("this project has no session to resume")
	}
	return all[0], nil
}

// stored returns the place's sessions, newest first.
func (c *Chat) stored() []session.Summary {
	all, _ := c.parts.Pool.List() // The damaged ones cannot be resumed.
	return slices.DeleteFunc(all, func(stored session.Summary) bool { return !c.parts.Projects.Holds(c.Place, stored.Dir) })
}

// An ownCommand is a slash command of the bridge's. It hides an agent's of the same name.
type ownCommand struct {
	description string
	takes       Subject // what its argument is, if it has one
	run         func(c *Chat, argument string) error
}

func ownCommands() map[string]ownCommand {
	setting := func(what Subject) ownCommand {
		return ownCommand{"Choose the " + string(what), what, func(c *Chat, value string) error { return c.Set(what, value) }}
	}
	return map[string]ownCommand{
		"/model": setting(Model), "/mode": setting(Mode), "/effort": setting(Effort),
		"/resume": {"Go on with a stored session", Session, (*Chat).Resume},
		"/new": {"Start a new conversation", "", func(c *Chat, argument string) error {
			if argument != "" {
				return errors.New("send /new alone, and then the prompt")
			}
			return c.Clear()
		}},
	}
}
