//go:build e2e && linux

package bench

import (
	"io"
	"strings"
	"testing"
	"time"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

func warmTurn(b *testing.B) []row {
	const prompt = "say 1"
	w := newWorld(b, "direct")
	bridge, echo, alone := startHost(b, w, "acp-mcp"), startHost(b, w, "floor"), startAgent(b, w, "floor", "agent")
	session := bridge.turn("", prompt).Session
	got, floor := pairs(2000, whole(func() { bridge.turn(session, prompt) }), whole(func() {
		echo.call("echo", object{"prompt": prompt})
		alone.turn(prompt, func() {})
	}))
	return []row{timed("Warm turn through MCP, direct view", "a bare mcp-go echo call, plus the prompt sent straight to the agent", 0, got, floor)}
}

func manyChunks(b *testing.B) []row {
	const prompt = "say 100000"
	w := newWorld(b, "direct")
	bridge, alone := startHost(b, w, "acp-mcp"), startAgent(b, w, "floor", "agent")
	session := bridge.turn("", "say 1").Session
	got, floor := pairs(9, whole(func() { bridge.turn(session, prompt) }), whole(func() {
		chunks := 0
		if alone.turn(prompt, func() { chunks++ }); chunks != 100_000 {
			b.Fatalf("read %d chunks", chunks)
		}
	}))
	return []row{timed("A turn of 100,000 chunks", "reading the agent with `acp` alone", 1.5, got, floor)}
}

func startUp(b *testing.B) []row {
	w := newWorld(b, "mirror")
	starting := func(program string) sample {
		return func() time.Duration {
			var h *host
			defer func() { h.stop() }()
			return whole(func() { h = startHost(b, w, program) })()
		}
	}
	got, floor := pairs(51, starting("acp-mcp"), starting("floor"))
	bridge, bare := startHost(b, w, "acp-mcp"), startHost(b, w, "floor")
	bridge.request("tools/list", object{})
	bare.request("tools/list", object{})
	const floorIs = "a bare mcp-go server"
	return []row{
		timed("Start to `initialize` answered", floorIs, 2, got, floor),
		{measure: "Resident memory when idle", floorIs: floorIs, bridge: bridge.mebibytes("VmRSS"), floor: bare.mebibytes("VmRSS"), unit: "MiB", limit: 20},
		{measure: "The part of that which is not shared code", floorIs: floorIs, bridge: bridge.mebibytes("RssAnon"), floor: bare.mebibytes("RssAnon"), unit: "MiB"},
	}
}

// firstChunk times each real agent from a cold process to its first words.
// The bridge's side is `run`, since MCP does not stream an answer.
func firstChunk(b *testing.B) []row {
	w := harness.New(b, harness.Presets()...)
	copyGoSource(b, w)
	prompt := model.Script(model.Say("hello"))
	var rows []row
	for _, a := range harness.Presets() {
		through := func() time.Duration {
			began := time.Now()
			p := start(b, w, "acp-mcp", "run", "--agent", a.Name, prompt)
			defer p.stop()
			_, err := p.out.Read(make([]byte, 1))
			took := time.Since(began)
			if rest, _ := io.ReadAll(p.out); err != nil || !strings.Contains(string(rest), "ello") {
				b.Fatalf("%s said %q: %v", a.Name, rest, err)
			}
			return took
		}
		alone := func() time.Duration {
			began := time.Now()
			agent := startAgent(b, w, a.Command...)
			defer agent.stop()
			started := time.Since(began)
			return started + agent.firstChunk(prompt)
		}
		through() // an agent's first start sets up its state, and the first of all makes the mirror
		got, floor := pairs(3, through, alone)
		rows = append(rows, timed("First chunk of a new session in Go's `src` tree: "+a.Name, "the agent alone", 1.3, got, floor))
	}
	return rows
}
