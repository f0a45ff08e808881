package store

import (
	"bytes"
	"encoding/json"
	"os"
	"sort"
	"strconv"
	"strings"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/lazy"
)

// IsFormat1 reports whether the session is still to be migrated.
func (rec *Record) IsFormat1() bool { return rec.Format == 1 }

// A Turn1 is a turn of format 1, as the transcript tells of it.
type Turn1 struct {
	Prompt, Status string
	Changes        change.Set
	// What the user did before the next turn, as far as the record file still tells.
	AppliedLater, Settled bool // changes were applied; none were left held

	start int64 // in the transcript
}

var (
	statusLine = lazy.Regexp(`(?m)^> Status: (\w+)`)
	changeLine = lazy.Regexp(`(?m)^> Change: ("(?:[^"\\]|\\.)*") (\w+), \+(\d+) -(\d+), (\w+)`)
)

// Turns1 returns the turns in a session's transcript. Without one, the count starts anew.
func (st Store) Turns1(id string) (turns []Turn1) {
	transcript, _ := os.ReadFile(st.Transcript(id))
	const heading = "\n\n## User\n\n"
	sections := strings.Split(string(transcript), heading)
	at := len(sections[0])
	for _, section := range sections[1:] {
		t := Turn1{Status: "failed", start: int64(at)}
		at += len(heading) + len(section)
		t.Prompt, _, _ = strings.Cut(section, "\n\n## ")
		if found := statusLine().FindAllStringSubmatchIndex(section, -1); found != nil {
			last := found[len(found)-1]
			t.Status = section[last[2]:last[3]]
			for _, m := range changeLine().FindAllStringSubmatch(section[last[1]:], -1) {
				f := change.File{Kind: change.Kind(m[2]), State: change.State(m[5])}
				f.Path, _ = strconv.Unquote(m[1])
				f.Added, _ = strconv.Atoi(m[3])
				f.Removed, _ = strconv.Atoi(m[4])
				t.Changes = append(t.Changes, f)
			}
		}
		turns = append(turns, t)
	}
	st.addReviews(id, turns)
	return turns
}

// addReviews goes through the updates of a session's record.
func (st Store) addReviews(id string, turns []Turn1) {
	updates, _ := os.ReadFile(st.Path(id, recordFile)) // It has just been read.
	for line := range bytes.Lines(updates) {
		var rec Record
		if json.Unmarshal(line, &rec) != nil {
			continue
		}
		if i := sort.Search(len(turns), func(i int) bool { return turns[i].start >= rec.Transcribed }) - 1; i >= 0 {
			turns[i].AppliedLater = turns[i].AppliedLater || rec.Last.Changes.Has(change.Applied, change.Unconfirmed)
			turns[i].Settled = rec.Held == 0
		}
	}
}

// Upgrade saves a record of format 1, which has had so many turns, in the current format. That is no update to the session.
func (st Store) Upgrade(rec *Record, turns int) error {
	if rec.Last.Turn = turns; st.Unfinished(rec) {
		rec.Last.Turn--
	}
	rec.Format, rec.Turns, rec.Turns1 = format, turns, turns
	return st.write(rec)
}
