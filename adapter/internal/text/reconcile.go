package text

import "slices"

// reconcile merges a region for Merge, or reports a conflict.
func reconcile(base, yours, agent []string) ([]string, bool) {
	y, a := newRevision(base, yours), newRevision(base, agent)
	between := newRevision(yours, agent).edits
	switch {
	case a.edits+between <= y.edits && includes(base, yours, agent):
		return yours, true
	case y.edits+between <= a.edits && includes(base, agent, yours):
		return agent, true
	}
	common := base
	if shared := sharedPatches(y.likely, a.likely); len(shared) > 0 {
		common = patched(base, shared)
		y, a = newRevision(common, yours), newRevision(common, agent)
	}
	merged, ok := combine(common, y.likely, a.likely)
	if !ok || repeatsDeletion(common, y.likely, a.likely) || repeatsDeletion(common, a.likely, y.likely) {
		return nil, false
	}
	if touch(y.likely, a.likely) {
		return merged, alwaysGives(merged, common, y, a) && addsUp(base, yours, agent, merged, hasText)
	}
	return merged, addsUp(base, yours, agent, merged, hasWord)
}

// includes reports whether whole has the changes that part made to base, and its
// others apart from those. Part must lie on a shortest way from base to whole.
func includes(base, whole, part []string) bool {
	back, on := newRevision(part, base), newRevision(part, whole)
	always, ever := true, false
	for _, undone := range back.readings {
		for _, further := range on.readings {
			apart := !touch(undone, further)
			always, ever = always && apart, ever || apart
		}
	}
	// New text that both have is seldom there by chance, so then one reading is enough.
	addsText := slices.ContainsFunc(back.likely, func(p patch) bool { return slices.ContainsFunc(part[p.from:p.to], hasText) })
	return always || ever && addsText
}

// alwaysGives reports whether two revisions combine into merged however they are read.
func alwaysGives(merged, base []string, y, a revision) bool {
	for _, yours := range append(y.readings[:], y.coarse) {
		for _, agent := range append(a.readings[:], a.coarse) {
			if other, ok := combine(base, yours, agent); !ok || !slices.Equal(other, merged) {
				return false
			}
		}
	}
	return true
}

// addsUp checks a merge without pairing any lines. Of each line that counts, merged
// must have gained or lost what the sides did, and only once what both gained.
func addsUp(base, yours, agent, merged []string, counts func(line string) bool) bool {
	copies := map[string][4]int{}
	for n, lines := range [...][]string{base, yours, agent, merged} {
		for _, line := range lines {
			if counts(line) {
				c := copies[line]
				c[n]++
				copies[line] = c
			}
		}
	}
	for _, c := range copies {
		byYou, byAgent, gained := c[1]-c[0], c[2]-c[0], c[3]-c[0]
		least, most := byYou+byAgent, byYou+byAgent
		switch {
		case byYou > 0 && byAgent > 0:
			least, most = max(byYou, byAgent), max(byYou, byAgent)
		case byYou < 0 && byAgent < 0: // they may have removed the same copies, or others
			most = min(byYou, byAgent)
		}
		if gained < least || gained > most {
			return false
		}
	}
	return true
}

// repeatsDeletion reports whether one side deletes lines whose like the other removes too.
// Among repeated lines, that may be one deletion.
func repeatsDeletion(base []string, one, other []patch) bool {
	removed := map[string]bool{}
	for _, p := range other {
		for _, line := range base[p.from:p.to] {
			removed[line] = true
		}
	}
	return slices.ContainsFunc(one, func(p patch) bool {
		return len(p.lines) == 0 && !slices.ContainsFunc(base[p.from:p.to], func(line string) bool { return !removed[line] })
	})
}
