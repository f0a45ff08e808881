package session

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"acpbridge/acp"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/workspace"
)

var (
	errNoTurn   = errors.New("no turn is running")
	errRejected = errors.New("the user's permission settings rejected this")
)

// client serves the agent's requests on behalf of the turn that is running. Between turns it
// grants nothing.
func (proc *process) client(advertise bool) acp.Client {
	return acp.Client{
		Unadvertised: !advertise,
		Terminals:    terminals{proc},
		ReadFile: func(ctx context.Context, _, path string) (string, error) {
			if r := proc.current.Load(); r != nil {
				return r.readFile(ctx, path)
			}
			return "", errNoTurn
		},
		WriteFile: func(ctx context.Context, _, path, text string) error {
			if r := proc.current.Load(); r != nil {
				return r.writeFile(ctx, path, text)
			}
			return errNoTurn
		},
		Permit: func(ctx context.Context, p acp.Permission) acp.Option {
			if r := proc.current.Load(); r != nil {
				return r.permit(ctx, p)
			}
			return acp.Option{}
		},
		Elicit: func(ctx context.Context, e acp.Elicitation) acp.Reply {
			if r := proc.current.Load(); r != nil {
				return r.elicit(ctx, e)
			}
			return acp.Reply{}
		},
	}
}

func (r *run) readFile(ctx context.Context, path string) (string, error) {
	if r.policy.permissions == config.DenyAll {
		r.turn.decided("Read: "+r.shortPath(path), r.policy.decide(act{kind: acp.ToolRead}))
		return "", errRejected
	}
	return r.view.ReadFile(ctx, path)
}

// writeFile serves fs/write_text_file. An agent need not ask first, so the policy is applied
// here too; the workspace itself refuses the places that no answer could open.
func (r *run) writeFile(ctx context.Context, path, text string) error {
	r.turn.markHeard()
	place := r.view.Locate(path)
	if place == workspace.Outside || place == workspace.Hidden {
		return r.view.WriteFile(ctx, path, text)
	}
	if !r.view.direct {
		place = workspace.Inside // The mirror holds a sensitive file for a person to apply.
	}
	verdict := r.policy.decide(act{kind: acp.ToolEdit, places: []workspace.Place{place}})
	if verdict.decision != allow && !r.grants.hasFile(r.shortPath(path)) {
		// A file that cannot be read shows as new.
		old, _ := r.view.Peek(ctx, path)
		call := acp.ToolCall{Kind: acp.ToolEdit, Diffs: []acp.Diff{{Path: path, Old: old, New: text}}}
		if !r.resolve(ctx, verdict, &call) {
			return errRejected
		}
	}
	return r.view.WriteFile(ctx, path, text)
}

func (r *run) permit(ctx context.Context, p acp.Permission) acp.Option {
	verdict := r.policy.decide(r.act(&p.Tool))
	yes, ok := p.Allow()
	if !ok && verdict.decision != reject {
		verdict = ruling{reject, "the agent offered no way to allow it only once"}
	}
	if r.view.direct && p.Tool.Kind == acp.ToolEdit {
		for _, path := range p.Tool.Paths() {
			// The write that follows was made by now, and must not take back what is saved meanwhile.
			_, _ = r.view.Peek(ctx, path)
		}
	}
	if !r.resolve(ctx, verdict, &p.Tool) {
		return p.Reject()
	}
	r.grant(&p.Tool)
	return yes
}

// resolve carries out a ruling, asking if it says so, and reports whether the call may go ahead.
func (r *run) resolve(ctx context.Context, verdict ruling, call *acp.ToolCall) bool {
	if verdict.decision == ask {
		return r.turn.ask(ctx, Question{Title: r.title(call), Detail: r.detail(call)}).Allow
	}
	r.turn.decided(r.title(call), verdict)
	return verdict.decision == allow
}

// elicit asks for information. No policy answers for the user.
func (r *run) elicit(ctx context.Context, e acp.Elicitation) acp.Reply {
	message := r.view.ToUser(phrase.Prefix(e.Message, maxDetail))
	q := Question{Title: oneLine(message), Detail: message, URL: e.URL, Schema: e.Schema}
	if e.URL != "" {
		// Hosts and editors open the address, and other schemes start programs.
		if u, err := url.Parse(e.URL); err != nil || u.Scheme != "https" && u.Scheme != "http" {
			r.turn.decided(q.Title, ruling{reject, fmt.Sprintf("%q is not a web address", oneLine(e.URL))})
			return acp.Reply{Action: acp.Decline}
		}
	}
	if answer := r.turn.ask(ctx, q); answer.Allow {
		return acp.Reply{Action: acp.Accept, Values: answer.Values}
	}
	return acp.Reply{Action: acp.Decline}
}
