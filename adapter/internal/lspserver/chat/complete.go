package chat

import (
	"maps"
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"acpbridge/adapter/internal/lazy"
	"acpbridge/adapter/internal/lspserver/markup"
)

// A Completion replaces the word before the cursor.
type Completion struct {
	Text, Detail string
	Kind         protocol.CompletionItemKind
}

const maxCompletions = 100

var (
	mentionAtEnd = lazy.Regexp(`(?:^|\s)(@(?:"[^"]*|[^\s"]*))$`)
	commandAtEnd = lazy.Regexp(`^\s*(/\S*)(?: +(\S*))?$`)
)

// Complete returns what may follow the start of a line of the draft, and how many bytes of that
// it replaces. A command must open the draft. It does not wait for the agent.
func (c *Chat) Complete(line string, opensDraft bool) (typed int, list []Completion) {
	mention, command := mentionAtEnd().FindStringSubmatch(line), commandAtEnd().FindStringSubmatch(line)
	switch {
	case mention != nil:
		return len(mention[1]), c.mentions(strings.TrimPrefix(mention[1][1:], `"`))
	case command == nil || !opensDraft:
		return 0, nil
	case command[2] == "" && strings.HasSuffix(line, command[1]):
		return len(command[1]), c.commands(command[1])
	}
	if what := ownCommands()[command[1]].takes; what != "" {
		for _, choice := range c.choices(c.standing(), what) {
			detail := strings.TrimSpace(strings.TrimPrefix(choice.Label, choice.Value) + " " + choice.Detail)
			if contains(choice.Value+" "+choice.Label, command[2]) {
				list = append(list, Completion{choice.Value, detail, protocol.CompletionItemKindValue})
			}
		}
	}
	return len(command[2]), list[:min(len(list), maxCompletions)]
}

func contains(s, part string) bool {
	return strings.Contains(strings.ToLower(s), strings.ToLower(part))
}

func (c *Chat) mentions(typed string) (list []Completion) {
	now := c.standing()
	for _, choice := range Agents(now.project, "") {
		if !choice.Missing && strings.HasPrefix(choice.Value, typed) {
			list = append(list, Completion{"@" + choice.Value, "agent", protocol.CompletionItemKindModule})
		}
	}
	for _, name := range now.project.FilesLike(typed, maxCompletions-len(list)) {
		kind := protocol.CompletionItemKindFile
		if strings.HasSuffix(name, "/") {
			kind = protocol.CompletionItemKindFolder
		}
		list = append(list, Completion{Text: now.project.Mention(name), Kind: kind})
	}
	return list
}

func (c *Chat) commands(typed string) (list []Completion) {
	own := ownCommands()
	for _, name := range slices.Sorted(maps.Keys(own)) {
		list = append(list, Completion{name, own[name].description, protocol.CompletionItemKindKeyword})
	}
	for _, command := range c.offer(c.standing()).Commands {
		if name := "/" + markup.OneLine(strings.TrimPrefix(command.Name, "/"), markup.MaxLine); own[name].run == nil {
			list = append(list, Completion{name, markup.OneLine(command.Description, markup.MaxLine), protocol.CompletionItemKindFunction})
		}
	}
	return slices.DeleteFunc(list, func(command Completion) bool { return !contains(command.Text, typed[1:]) })
}
