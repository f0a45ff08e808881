package text

// A run of marked lines can move down by one when its first line equals the
// line after it, and up likewise. The script stays right, and as long as it was.

// runEnd returns the first line from i on that is not marked.
func runEnd(marked []bool, i int) int {
	for i < len(marked) && marked[i] {
		i++
	}
	return i
}

// runStart returns the start of the marked lines that end before i.
func runStart(marked []bool, i int) int {
	for i > 0 && marked[i-1] {
		i--
	}
	return i
}

// slideDown moves each run as far down as it goes. Runs that meet move on as one.
func slideDown(lines sequence, marked []bool) {
	for start := 0; start < len(marked); start++ {
		end := runEnd(marked, start)
		for start < end && end < len(marked) && lines.at(start) == lines.at(end) {
			marked[start], marked[end] = false, true
			start, end = start+1, runEnd(marked, end)
		}
		start = end
	}
}

// slideUp is the reverse of slideDown.
func slideUp(lines sequence, marked []bool) {
	for end := len(marked); end > 0; end-- {
		start := runStart(marked, end)
		for start < end && start > 0 && lines.at(start-1) == lines.at(end-1) {
			marked[start-1], marked[end-1] = true, false
			start, end = runStart(marked, start), end-1
		}
		end = start
	}
}

// gather joins the runs that can meet, and leaves each at the lowest place where
// it faces a run of the other side, or else at the lowest of all.
func gather(lines sequence, marked, other []bool) {
	slideUp(lines, marked)
	slideDown(lines, marked)
	faced, pairs := -1, 0 // the other side's latest run came after so many pairs
	for start, j := 0, 0; start < len(marked); pairs++ {
		end, otherEnd := runEnd(marked, start), runEnd(other, j)
		if otherEnd > j {
			faced = pairs
		}
		if start < end && faced >= 0 {
			moveUp(lines, marked, start, end, pairs-faced)
		}
		start, j = end+1, otherEnd+1
	}
}

// moveUp moves the run from start to end up by n lines, if it can go all the way.
func moveUp(lines sequence, marked []bool, start, end, n int) {
	for i := 1; i <= n; i++ {
		if marked[start-i] || lines.at(start-i) != lines.at(end-i) {
			return
		}
	}
	for i := 1; i <= n; i++ {
		marked[start-i], marked[end-i] = true, false
	}
}
