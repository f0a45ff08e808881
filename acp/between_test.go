package acp_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"acpbridge/acp"
)

func TestWorkBetweenTurns(t *testing.T) {
	forVersions(t, func(t *testing.T, connect func(string, acp.Client) *peer) {
		var late []acp.Event
		s := connect(`
			option mode plan code
			tool execute Build command=make
			stop end_turn
			done
			mode code
			ask edit Fix
			say $result`, acp.Client{Permit: allow, Background: func(session string, e acp.Event) {
			equal(t, session, "s1")
			late = append(late, e)
		}}).open(t)
		equal(t, prompt(t.Context(), s, "go").said, nil)
		synctest.Wait()
		equal(t, []any{late[0].Tool.Command, late[0].Tool.Status, late[0].New}, []any{"make", acp.ToolCompleted, false})
		equal(t, late[1].Kind, acp.EventSettings)
		equal(t, s.Choice(acp.Mode).Current, "code")
		equal(t, late[3].Text, "allow")
	})
}

func TestQuestionsBetweenTurnsLastUntilAnInterrupt(t *testing.T) {
	forVersions(t, func(t *testing.T, connect func(string, acp.Client) *peer) {
		var said []string
		s := connect("on prompt 1\nstop end_turn\nask edit Fix\nsay $result", acp.Client{
			Permit: func(ctx context.Context, p acp.Permission) acp.Option {
				<-ctx.Done()
				return allow(ctx, p)
			},
			Background: func(_ string, e acp.Event) {
				if e.Kind == acp.EventMessage {
					said = append(said, e.Text)
				}
			},
		}).open(t)
		for range 2 {
			check(t, prompt(t.Context(), s, "go").err)
			synctest.Wait()
		}
		equal(t, said, nil)
		s.Interrupt()
		synctest.Wait()
		equal(t, said, []string{"cancelled"})
	})
}

func TestWithoutAListenerNothingIsAllowedBetweenTurns(t *testing.T) {
	forVersions(t, func(t *testing.T, connect func(string, acp.Client) *peer) {
		p := connect("stop end_turn\nask edit Fix", acp.Client{Permit: allow})
		check(t, prompt(t.Context(), p.open(t), "go").err)
		synctest.Wait()
		equal(t, p.sent(`"outcome":"cancelled"`), true)
	})
}

func TestAReplayIsNotWorkBetweenTurns(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var late []string
		p := connect(t, "can load\non load\nsay old\nreply\nsay older\nsleep 1s\nsay new", acp.Client{
			Background: func(_ string, e acp.Event) { late = append(late, e.Text) },
		})
		_, err := p.RestoreSession(t.Context(), "old", acp.SessionOptions{Dir: p.dir})
		check(t, err)
		time.Sleep(time.Minute)
		synctest.Wait()
		equal(t, late, []string{"new"})
	})
}

func TestSteer(t *testing.T) {
	more := []acp.Block{acp.Text("also this")}
	forVersions(t, func(t *testing.T, connect func(string, acp.Client) *peer) {
		is(t, connect("", acp.Client{}).open(t).Steer(t.Context(), more), errors.ErrUnsupported, "during a turn")

		s := connect("also steer\nwait steer\nsay $result\non steering 1\n"+`reply {"outcome":"promptRequired"}`, acp.Client{}).open(t)
		is(t, s.Steer(t.Context(), more), acp.ErrIdle, "")
		done := make(chan turn)
		go func() { done <- prompt(t.Context(), s, "go") }()
		synctest.Wait()
		is(t, s.Steer(t.Context(), more), acp.ErrIdle, "")
		equal(t, (<-done).said, []string{"also this"})

		go func() { done <- prompt(t.Context(), s, "go") }()
		synctest.Wait()
		check(t, s.Steer(t.Context(), more))
		equal(t, (<-done).said, []string{"also this"})
	})
}
