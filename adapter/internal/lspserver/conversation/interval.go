package conversation

import (
	"time"

	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/lspserver/markup"
)

const (
	// maxLater is how much of what an agent says between turns is kept for the page. The transcript has it all.
	maxLater = 1 << 20
	// laterPause is the silence after which more words are announced again.
	laterPause = 30 * time.Second
	// lateWorkPatience is how long after an agent's end the files that it wrote between turns may turn up as held.
	lateWorkPatience = 30 * time.Second
)

// watchInterval shows what the agent says and asks by itself after a turn, as a part of that turn.
func (l *List) watchInterval(t *Turn) {
	interval := t.live.After()
	if interval == nil {
		return
	}
	stream := statusStream{list: l, turn: t, source: interval, lead: "\n\n", sent: l.status(t)}
	var said, asked string
	var noted int
	var lastNews time.Time
	for result := range interval.FollowWhile(l.client.Context(), pace, 0) {
		var words string
		if len(said) < maxLater {
			words, _ = interval.Said(int64(len(said))) // The stream reports a transcript that cannot be read.
		}
		said += words
		q, news := result.Question, words != "" || len(result.Notes) > noted
		l.update(func() {
			t.later, t.laterNotes, t.Result.Question = said, result.Notes, q
			if news || q != nil {
				l.remember(t, nil)
			}
		})
		l.logNotes(t, result.Notes[noted:])
		noted = len(result.Notes)
		if news && time.Since(lastNews) > laterPause {
			l.client.Tell(client.Info, markup.Label(t.Agent)+": went on after its turn; see Show answer", t.showButton("Show Answer", "answer"))
		}
		if news {
			lastNews = time.Now()
		}
		if q != nil && q.ID != asked {
			asked, lastNews = q.ID, time.Time{}
			l.announce(t, q)
		}
		for more := true; more; {
			more = !l.client.Behind() && stream.update()
		}
	}
	l.update(func() {
		t.Result.Question = nil
		if c := l.state.Conversation(t.Session); c != nil {
			c.recheck = time.Now().Add(lateWorkPatience)
		}
	})
}
