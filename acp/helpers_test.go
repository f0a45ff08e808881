package acp_test

import (
	"context"
	"errors"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"acpbridge/acp"
	"acpbridge/acp/acptest"
	"acpbridge/acp/acptest/conform"
)

func TestMain(m *testing.M) {
	if os.Getenv("ACP_EXAMPLE_AGENT") != "" {
		acptest.Main()
	}
	if _, err := conform.Check(""); err != nil { // Loads the schema outside any synctest bubble.
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

// bubble runs f on a fake clock. The JSON-RPC library keeps channels in a pool,
// and they must not enter or leave the bubble: two collections empty it.
func bubble(t *testing.T, f func(*testing.T)) {
	emptyPools := func() {
		runtime.GC()
		runtime.GC()
	}
	emptyPools()
	defer emptyPools()
	synctest.Test(t, f)
}

// A peer is a scripted agent and the connection to it. When the test ends, all
// that the client sent is checked against the schema.
type peer struct {
	*acp.Conn
	agent *acptest.Agent
	dir   string
}

func connect(t *testing.T, script string, client acp.Client) *peer {
	t.Helper()
	agent := acptest.Start(t, script)
	conn, err := acp.Connect(t.Context(), agent.Stdout, agent.Stdin, client)
	check(t, err)
	t.Cleanup(func() {
		conn.Close()
		violations, err := violationsIn(agent.Traffic(), client.Protocol)
		check(t, err)
		for _, v := range violations {
			if v.ByClient {
				t.Errorf("%s\n%v", strings.Split(agent.Traffic(), "\n")[v.Line], v.Err)
			}
		}
	})
	return &peer{conn, agent, t.TempDir()}
}

// schemaV2 is the file of the published schema for version 2, which only the end-to-end tier has.
var schemaV2 string

func violationsIn(traffic string, version int) ([]conform.Violation, error) {
	switch {
	case version != 2:
		return conform.Check(traffic)
	case schemaV2 != "":
		return conform.CheckAgainst(schemaV2, traffic)
	}
	return nil, nil
}

func (p *peer) open(t *testing.T) *acp.Session {
	t.Helper()
	s, err := p.NewSession(t.Context(), acp.SessionOptions{Dir: p.dir})
	check(t, err)
	return s
}

// sent reports whether the client has sent a message that contains text.
func (p *peer) sent(text string) bool {
	for line := range strings.Lines(p.agent.Traffic()) {
		if strings.HasPrefix(line, "-> ") && strings.Contains(line, text) {
			return true
		}
	}
	return false
}

// A turn is what one prompt gave.
type turn struct {
	acp.Outcome
	err    error
	events []acp.Event
	said   []string
}

func prompt(ctx context.Context, s *acp.Session, text string) (got turn) {
	got.Outcome, got.err = s.Prompt(ctx, []acp.Block{acp.Text(text)}, func(e acp.Event) {
		got.events = append(got.events, e)
		if e.Kind == acp.EventMessage {
			got.said = append(got.said, e.Text)
		}
	})
	return got
}

// play runs one turn of a script.
func play(t *testing.T, script string, client acp.Client) turn {
	t.Helper()
	return prompt(t.Context(), connect(t, script, client).open(t), "go")
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %q, which lacks %q", got, want)
	}
}

// is checks an error's kind, where want is not nil, and its text.
func is(t *testing.T, err, want error, text string) {
	t.Helper()
	if err == nil || want != nil && !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
	contains(t, err.Error(), text)
}
