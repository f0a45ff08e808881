package permit

// A Mode says whether the agent is in one of its own modes that forbid edits. In those, agents
// do not refuse an edit: they ask, and the policy would allow it.
type Mode int

// The modes.
const (
	Editing         Mode = iota
	Planning             // as the user chose, so only the user can end it
	PlanningByAgent      // as the agent chose, during the turn
)

// Mode returns the mode in force.
func (g *Gate) Mode() Mode {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.mode
}

// FollowMode takes in whether the agent's current mode forbids edits. It reports false if the
// agent has left such a mode without the user's consent; edits then stay forbidden.
func (g *Gate) FollowMode(forbidsEdits bool) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.mode == Planning:
		return forbidsEdits
	case forbidsEdits:
		g.mode = PlanningByAgent
	default:
		g.mode = Editing
	}
	return true
}

func (g *Gate) endPlanning() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.mode = Editing
}

// decide applies the turn's policy in the current mode. A plan may be kept in the agent's own state.
func (s *scope) decide(a act) ruling {
	p := s.policy
	p.ReadOnly = (p.ReadOnly || s.Mode() != Editing) && !a.own
	return p.decide(a)
}
