// Package permit answers an agent's requests: by the policy, by what was already granted, or by
// asking. It reaches files and people only through two interfaces.
package permit

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync/atomic"

	"acpbridge/acp"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/workspace"
	"acpbridge/sandbox"
)

var (
	errNoTurn   = errors.New("no turn is running")
	errRejected = errors.New("the user's permission settings rejected this")
)

// Files is the workspace, as the agent's requests reach it.
type Files interface {
	Dir() string
	Locate(path string) workspace.Place
	ToUser(text string) string
	ToAgent(text string) string
	AgentDir(dir string) (string, error)
	Peek(ctx context.Context, path string) (string, error)
	ReadFile(ctx context.Context, path string) (string, error)
	WriteFile(ctx context.Context, path, text string) error
}

// An Asker puts questions to the user, and records what was decided without one.
type Asker interface {
	Ask(context.Context, turn.Question) turn.Answer
	Decided(title string, allowed bool, reason string)
	MarkAccepted()
}

// A Gate serves the requests of one session's agent. The zero value is closed, and grants
// nothing. It is safe for concurrent use.
type Gate struct{ current atomic.Pointer[scope] }

// A scope is what requests are decided by in one turn.
type scope struct {
	policy Policy
	files  Files
	asker  Asker
	grants grants
}

// Open serves requests on behalf of a turn, until Close.
func (g *Gate) Open(policy Policy, files Files, asker Asker) {
	g.current.Store(&scope{policy: policy, files: files, asker: asker})
}

// Close refuses all further requests.
func (g *Gate) Close() { g.current.Store(nil) }

// Client returns the handlers for a process with the given terminals.
func (g *Gate) Client(set *sandbox.Terminals) acp.Client {
	return acp.Client{
		Terminals: terminals{g, set},
		ReadFile: func(ctx context.Context, _, path string) (string, error) {
			if s := g.current.Load(); s != nil {
				return s.readFile(ctx, path)
			}
			return "", errNoTurn
		},
		WriteFile: func(ctx context.Context, _, path, text string) error {
			if s := g.current.Load(); s != nil {
				return s.writeFile(ctx, path, text)
			}
			return errNoTurn
		},
		Permit: func(ctx context.Context, p acp.Permission) acp.Option {
			if s := g.current.Load(); s != nil {
				return s.permit(ctx, p)
			}
			return acp.Option{}
		},
		Elicit: func(ctx context.Context, e acp.Elicitation) acp.Reply {
			if s := g.current.Load(); s != nil {
				return s.elicit(ctx, e)
			}
			return acp.Reply{}
		},
	}
}

func (s *scope) readFile(ctx context.Context, path string) (string, error) {
	if s.policy.Permissions == config.DenyAll {
		s.record("Read: "+s.shortPath(path), s.policy.decide(act{kind: acp.ToolRead}))
		return "", errRejected
	}
	return s.files.ReadFile(ctx, path)
}

// writeFile serves fs/write_text_file. An agent need not ask first, so the policy is applied
// here too; the workspace itself refuses the places that no answer could open.
func (s *scope) writeFile(ctx context.Context, path, text string) error {
	s.asker.MarkAccepted()
	place := s.files.Locate(path)
	if place == workspace.Outside || place == workspace.Hidden {
		return s.files.WriteFile(ctx, path, text)
	}
	if !s.policy.Direct {
		place = workspace.Inside // The mirror holds a sensitive file for a person to apply.
	}
	verdict := s.policy.decide(act{kind: acp.ToolEdit, places: []workspace.Place{place}})
	if verdict.decision != allow && !s.grants.hasFile(s.shortPath(path)) {
		// A file that cannot be read shows as new.
		old, _ := s.files.Peek(ctx, path)
		call := acp.ToolCall{Kind: acp.ToolEdit, Diffs: []acp.Diff{{Path: path, Old: old, New: text}}}
		if !s.resolve(ctx, verdict, &call) {
			return errRejected
		}
	}
	return s.files.WriteFile(ctx, path, text)
}

func (s *scope) permit(ctx context.Context, p acp.Permission) acp.Option {
	verdict := s.policy.decide(s.act(&p.Tool))
	yes, ok := p.Allow()
	if !ok && verdict.decision != reject {
		verdict = ruling{reject, "the agent offered no way to allow it only once"}
	}
	if s.policy.Direct && p.Tool.Kind == acp.ToolEdit {
		for _, path := range p.Tool.Paths() {
			// The write that follows was made by now, and must not take back what is saved meanwhile.
			_, _ = s.files.Peek(ctx, path)
		}
	}
	if !s.resolve(ctx, verdict, &p.Tool) {
		return p.Reject()
	}
	s.grant(&p.Tool)
	return yes
}

// resolve carries out a ruling, asking if it says so, and reports whether the call may go ahead.
func (s *scope) resolve(ctx context.Context, verdict ruling, call *acp.ToolCall) bool {
	if verdict.decision == ask {
		return s.asker.Ask(ctx, turn.Question{Title: s.title(call), Detail: s.detail(call)}).Allow
	}
	s.record(s.title(call), verdict)
	return verdict.decision == allow
}

func (s *scope) record(title string, verdict ruling) {
	s.asker.Decided(title, verdict.decision == allow, verdict.reason)
}

// elicit asks for information. No policy answers for the user.
func (s *scope) elicit(ctx context.Context, e acp.Elicitation) acp.Reply {
	message := s.files.ToUser(phrase.Prefix(e.Message, maxDetail))
	q := turn.Question{Title: phrase.Title(message), Detail: message, URL: e.URL, Schema: e.Schema}
	if e.URL != "" {
		// Hosts and editors open the address, and other schemes start programs.
		if u, err := url.Parse(e.URL); err != nil || u.Scheme != "https" && u.Scheme != "http" {
			s.record(q.Title, ruling{reject, fmt.Sprintf("%q is not a web address", phrase.Title(e.URL))})
			return acp.Reply{Action: acp.Decline}
		}
	}
	if answer := s.asker.Ask(ctx, q); answer.Allow {
		return acp.Reply{Action: acp.Accept, Values: answer.Values}
	}
	return acp.Reply{Action: acp.Decline}
}
