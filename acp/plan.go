package acp

import "slices"

const maxPlans = 16

// A PlanEntry is one step of the agent's plan.
type PlanEntry struct {
	Text     string `json:"content"`
	Priority string `json:"priority"` // high, medium or low
	Status   string `json:"status"`   // pending, in_progress, completed or cancelled
}

type wirePlan struct {
	Type    string      `json:"type"`
	ID      string      `json:"planId"`
	Entries []PlanEntry `json:"entries"`
	Text    string      `json:"content"`
}

// reportPlan gives the steps of all the agent's plans as one list.
func (t *turn) reportPlan(u *wireUpdate) {
	plan := u.Plan
	switch {
	case u.Kind == "plan":
		plan = wirePlan{Entries: u.Entries}
	case u.Kind == "plan_removed":
		plan = wirePlan{ID: u.PlanID}
	case plan.Type == "markdown":
		t.emit(Event{Kind: EventPlanText, Text: plan.Text})
		return
	case plan.Type != "items":
		t.emit(unknownEvent("update", u.Kind, u.params))
		return
	}
	plans := t.seen.plans
	if i := slices.IndexFunc(plans, func(p wirePlan) bool { return p.ID == plan.ID }); i >= 0 {
		plans[i] = plan
	} else {
		plans = append(plans, plan)
	}
	t.seen.plans = plans[max(0, len(plans)-maxPlans):]

	var steps []PlanEntry
	for _, p := range t.seen.plans {
		steps = append(steps, p.Entries...)
	}
	t.emit(Event{Kind: EventPlan, Plan: steps})
}
