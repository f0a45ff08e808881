package text

import "iter"

// A region is the same stretch in all three texts of a merge.
type region struct {
	base, yours, agent lineRange
	byYou, byAgent     bool // who changed it
}

// A cursor goes through one side's changes to the base.
type cursor struct {
	rest  []block
	shift int // how far the changes so far have moved the lines of the base
}

// take passes the next change if it belongs to a region that so far ends at end, and returns the new end.
func (c *cursor) take(base sequence, end int) (int, bool) {
	if len(c.rest) == 0 {
		return end, false
	}
	next := c.rest[0]
	for i := end; i < next.A0; i++ {
		if i-end == maxWeakGap || hasWord(base.at(i)) {
			return end, false
		}
	}
	c.rest, c.shift = c.rest[1:], next.B1-next.A1
	return max(end, next.A1), true
}

// maxWeakGap is how many lines without a word may lie between the changes of one region.
const maxWeakGap = 8

// regions joins the two sides' changes where they overlap or touch, or have
// only blank lines and brackets between them, which may be paired by chance.
func regions(base sequence, yourChanges, agentChanges []block) iter.Seq[region] {
	return func(yield func(region) bool) {
		yours, agent := cursor{rest: yourChanges}, cursor{rest: agentChanges}
		for len(yours.rest)+len(agent.rest) > 0 {
			start := base.len
			for _, c := range []cursor{yours, agent} {
				if len(c.rest) > 0 {
					start = min(start, c.rest[0].A0)
				}
			}
			r := region{yours: lineRange{from: start + yours.shift}, agent: lineRange{from: start + agent.shift}}
			end := start
			for byYou, byAgent := true, true; byYou || byAgent; {
				end, byYou = yours.take(base, end)
				end, byAgent = agent.take(base, end)
				r.byYou, r.byAgent = r.byYou || byYou, r.byAgent || byAgent
			}
			r.base, r.yours.to, r.agent.to = lineRange{start, end}, end+yours.shift, end+agent.shift
			if !yield(r) {
				return
			}
		}
	}
}
