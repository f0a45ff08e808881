// Package permit answers an agent's requests: by the policy, by what was already granted, or by
// asking. It reaches the workspace and the user only through two interfaces.
package permit

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"acpbridge/acp"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/workspace"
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
	Decided(q turn.Question, allowed bool, reason string)
	Note(string)
	MarkAccepted()
}

// A Gate serves the requests of one session's agent, in its turns and between them. It is safe
// for concurrent use.
type Gate struct {
	files Files
	asker Asker

	mu      sync.Mutex
	current *scope // nil while nothing is granted
	mode    Mode
	allowed map[string]bool // the grants that last for the session
	audit   audit
}

// A scope is what requests are decided by from the start of one turn to that of the next.
type scope struct {
	*Gate
	policy Policy
	grants grants
}

// NewGate returns a closed gate, which knows the grants of the session so far.
func NewGate(files Files, asker Asker, allowed []string) *Gate {
	g := &Gate{files: files, asker: asker, allowed: map[string]bool{}}
	for _, grant := range allowed {
		g.allowed[grant] = true
	}
	return g
}

// Open serves requests by a turn's policy, until the next Open or Close.
func (g *Gate) Open(policy Policy, mode Mode) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.current, g.mode = &scope{Gate: g, policy: policy}, mode
}

// Close refuses all further requests.
func (g *Gate) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.current = nil
}

func (g *Gate) scope() *scope {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.current
}

// Allowed returns what the user has allowed for the session, to be stored.
func (g *Gate) Allowed() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Sorted(maps.Keys(g.allowed))
}

func (g *Gate) isAllowed(grant string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.allowed[grant]
}

func (g *Gate) allowForSession(grant string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.allowed[grant] = true
}

// Client returns the handlers for a process with the given terminals.
func (g *Gate) Client(set Terminals) acp.Client {
	return acp.Client{
		Terminals: terminals{g, set},
		ReadFile: func(ctx context.Context, _, path string) (string, error) {
			if s := g.scope(); s != nil {
				return s.readFile(ctx, path)
			}
			return "", errNoTurn
		},
		WriteFile: func(ctx context.Context, _, path, text string) error {
			if s := g.scope(); s != nil {
				return s.writeFile(ctx, path, text)
			}
			return errNoTurn
		},
		Permit: func(ctx context.Context, p acp.Permission) acp.Option {
			g.markChecked(p.Tool.ID)
			if s := g.scope(); s != nil {
				return s.permit(ctx, p)
			}
			return acp.Option{}
		},
		Elicit: func(ctx context.Context, e acp.Elicitation) acp.Reply {
			if s := g.scope(); s != nil {
				return s.elicit(ctx, e)
			}
			return acp.Reply{}
		},
	}
}
