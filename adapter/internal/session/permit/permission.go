package permit

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"acpbridge/acp"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session/turn"
)

// permit serves session/request_permission.
func (s *scope) permit(ctx context.Context, p acp.Permission) acp.Option {
	call := &p.Tool
	q, verdict := s.permissionQuestion(ctx, p), s.ruleOn(p)
	if s.policy.Direct && call.Kind == acp.ToolEdit {
		for _, path := range call.Paths() {
			// The write that follows was made by now, and must not take back what is saved meanwhile.
			_, _ = s.files.Peek(ctx, path)
		}
	}
	answer := s.resolve(ctx, verdict, q)
	if !answer.Allow {
		return p.Reject()
	}
	chosen, _ := p.Allow()
	if i := slices.IndexFunc(p.Options, func(o acp.Option) bool { return o.ID == answer.Option }); i >= 0 && answer.Option != "" {
		chosen = p.Options[i]
	}
	switch {
	case chosen.Kind != acp.AllowOnce:
	case call.Kind == acp.ToolSwitchMode:
		s.endPlanning()
	default:
		s.grant(call)
	}
	if verdict.decision == allow && isUnread(call) {
		s.asker.Note("Allowed unchecked, since its command cannot be read: " + q.Title)
	}
	return chosen
}

// ruleOn applies the policy, except that it never answers a question or changes a mode for the user.
func (s *scope) ruleOn(p acp.Permission) ruling {
	a := s.act(&p.Tool)
	verdict := s.decide(a)
	_, allowsOnce := p.Allow()
	onlyAsks := (a.kind == acp.ToolOther || a.kind == acp.ToolThink) && a.ordinary() && p.Tool.UnreadCommand() == ""
	switch {
	case verdict.decision == reject && (!onlyAsks || !p.IsQuestion()):
		return verdict
	case !allowsOnce:
		return ruling{reject, "the agent offered no way to allow it only once"}
	case a.kind == acp.ToolSwitchMode && s.policy.ReadOnly:
		return ruling{reject, readOnly}
	case a.kind == acp.ToolSwitchMode, p.IsQuestion():
		return ruling{decision: ask}
	}
	return verdict
}

func (s *scope) permissionQuestion(ctx context.Context, p acp.Permission) turn.Question {
	q := s.question(&p.Tool)
	if p.IsQuestion() {
		q.Options, q.Grant = options(p), ""
		if q.Kind != turn.CommandQuestion {
			q.Kind = turn.ChoiceQuestion
			q.Detail = s.files.ToUser(cmp.Or(p.Description, p.Tool.Output, q.Detail))
		}
		if title := s.files.ToUser(cmp.Or(p.Title, p.Tool.Title)); !strings.Contains(q.Title+q.Detail, title) {
			q.Detail = strings.TrimSpace(title + "\n\n" + q.Detail)
		}
	}
	if p.Tool.Kind == acp.ToolSwitchMode {
		q.Kind, q.Detail = turn.PlanQuestion, s.files.ToUser(p.Plan())
		q.Title = strings.TrimSuffix(q.Title, ":") // Qwen's leads up to the plan.
		if path := p.PlanFile(); path != "" {
			// If the file is out of reach, as on another machine, the title still names it.
			if plan, err := s.readFile(ctx, path); err == nil {
				q.Title, q.Detail = "Approve the plan", s.files.ToUser(plan)
			}
		}
	}
	if p.Subagent != "" {
		q.Title = phrase.Title(q.Title + " (for the subagent " + p.Subagent + ")")
	}
	return q
}

// options lists the answers that hold for this request alone. One plain rejection is no option:
// it is what rejecting gives.
func options(p acp.Permission) []turn.Option {
	var allows, rejections []turn.Option
	for _, o := range p.Options {
		option := turn.Option{ID: o.ID, Name: phrase.Title(cmp.Or(o.Name, o.ID))}
		switch o.Kind {
		case acp.AllowOnce:
			allows = append(allows, option)
		case acp.RejectOnce:
			rejections = append(rejections, option)
		}
	}
	if len(rejections) > 1 {
		return append(allows, rejections...)
	}
	return allows
}

// resolve carries out a ruling, and asks if it says so.
func (s *scope) resolve(ctx context.Context, verdict ruling, q turn.Question) turn.Answer {
	if verdict.decision == ask && s.isAllowed(q.Grant) {
		verdict = ruling{allow, "allowed for this session"}
	}
	if verdict.decision != ask {
		s.asker.Decided(q, verdict.decision == allow, verdict.reason)
		return turn.Answer{Allow: verdict.decision == allow}
	}
	answer := s.asker.Ask(ctx, q)
	if answer.Allow && answer.Session && q.Grant != "" {
		s.allowForSession(q.Grant)
	}
	return answer
}
