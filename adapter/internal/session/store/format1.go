package store

import (
	"os"
	"regexp"
	"strconv"
	"strings"

	"acpbridge/adapter/internal/change"
)

// IsFormat1 reports whether the session is still to be migrated.
func (rec *Record) IsFormat1() bool { return rec.Format == 1 }

// A Turn1 is a turn of format 1, as the transcript tells of it.
type Turn1 struct {
	Prompt, Status string
	Changes        change.Set
}

var (
	statusLine = regexp.MustCompile(`(?m)^> Status: (\w+)`)
	changeLine = regexp.MustCompile(`(?m)^> Change: ("(?:[^"\\]|\\.)*") (\w+), \+(\d+) -(\d+), (\w+)`)
)

// Turns1 returns the turns in a session's transcript. Without one, the count starts anew.
func (st Store) Turns1(id string) (turns []Turn1) {
	transcript, _ := os.ReadFile(st.Transcript(id))
	for _, section := range strings.Split(string(transcript), "\n\n## User\n\n")[1:] {
		t := Turn1{Status: "failed"}
		t.Prompt, _, _ = strings.Cut(section, "\n\n## ")
		if found := statusLine.FindAllStringSubmatchIndex(section, -1); found != nil {
			last := found[len(found)-1]
			t.Status = section[last[2]:last[3]]
			for _, m := range changeLine.FindAllStringSubmatch(section[last[1]:], -1) {
				f := change.File{Kind: change.Kind(m[2]), State: change.State(m[5])}
				f.Path, _ = strconv.Unquote(m[1])
				f.Added, _ = strconv.Atoi(m[3])
				f.Removed, _ = strconv.Atoi(m[4])
				t.Changes = append(t.Changes, f)
			}
		}
		turns = append(turns, t)
	}
	return turns
}

// Upgrade saves a record of format 1, which has had so many turns, in the current format. That is no update to the session.
func (st Store) Upgrade(rec *Record, turns int) error {
	if rec.Last.Turn = turns; st.Unfinished(rec) {
		rec.Last.Turn--
	}
	rec.Format, rec.Turns, rec.Turns1 = format, turns, turns
	return st.write(rec)
}
