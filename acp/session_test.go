package acp_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"acpbridge/acp"
	"acpbridge/acp/acptest"
)

func TestInitialize(t *testing.T) {
	p := connect(t, "can load close image http\nauth key\nauth tui --login", acp.Client{TerminalAuth: true})
	equal(t, p.Agent(), acp.Agent{
		Name: "acptest", Version: "1.0.0",
		Can: acp.Capabilities{Load: true, Close: true, Images: true, MCPHTTP: true},
		AuthMethods: []acp.AuthMethod{
			{ID: "key", Name: "Log in with key"},
			{ID: "tui", Name: "Log in with tui", Terminal: true, Args: []string{"--login"}},
		},
	})
	equal(t, p.sent(`"auth":{"terminal":true},"fs":{"readTextFile":false,"writeTextFile":false}`), true)

	check(t, p.Authenticate(t.Context(), "key"))
	is(t, p.Authenticate(t.Context(), "tui"), errors.ErrUnsupported, "in a terminal")
	is(t, p.Logout(t.Context()), errors.ErrUnsupported, "cannot log out")
	is(t, p.DeleteSession(t.Context(), "s1"), errors.ErrUnsupported, "cannot delete")
}

func TestConnectFails(t *testing.T) {
	for script, want := range map[string]error{
		"on initialize\n" + `reply {"protocolVersion":2}`: errors.ErrUnsupported,
		"on initialize\nfail -32000 log in":               acp.ErrAuthRequired,
		"on initialize\nexit 1":                           acp.ErrClosed,
		"on initialize\nhang":                             context.DeadlineExceeded,
		"on start\nhang":                                  context.DeadlineExceeded,
	} {
		bubble(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			agent := acptest.Start(t, script)
			_, err := acp.Connect(ctx, agent.Stdout, agent.Stdin, acp.Client{})
			is(t, err, want, "")
		})
	}
}

func TestAgentErrors(t *testing.T) {
	p := connect(t, "obey\non new 1\nfail -32000 Authentication required", acp.Client{})
	_, err := p.NewSession(t.Context(), acp.SessionOptions{Dir: p.dir})
	is(t, err, acp.ErrAuthRequired, "session/new")

	s := p.open(t)
	is(t, prompt(t.Context(), s, "fail -32000 no key").err, acp.ErrAuthRequired, "no key")
	err = prompt(t.Context(), s, `fail 400 {"details":"bad model"}`).err
	is(t, err, nil, "the agent answered session/prompt with error 400: Internal error: bad model")
	equal(t, errors.Is(err, acp.ErrAuthRequired), false)
}

func TestAbandonedCallIsWithdrawn(t *testing.T) {
	bubble(t, func(t *testing.T) {
		p := connect(t, "on new 1\nhang", acp.Client{})
		_, err := p.NewSession(cancelWhenIdle(t), acp.SessionOptions{Dir: p.dir})
		is(t, err, context.Canceled, "did not answer session/new")
		equal(t, p.open(t).ID(), "s2")
		equal(t, p.sent(`"$/cancel_request","params":{"requestId":2}`), true)
	})
}

func TestRestore(t *testing.T) {
	tests := map[string]struct {
		script, by string
		err        error
	}{
		"resume":              {script: "", by: "session/resume"},
		"load":                {script: "can load\non load\nsay old", by: "session/load"},
		"replay after answer": {script: "can load\non load\nreply\nsleep 50ms\nsay old\nsleep 70ms\nsay older", by: "session/load"},
		"resume refused":      {script: "on resume\nfail -32603 no", by: "session/load"},
		"already loaded":      {script: "can load\non load\nfail -32602 Session old is already loaded", by: "session/load"},
		"said in the data":    {script: "can resume\non resume\n" + `fail -32603 {"details":"already active"}`, by: "session/resume"},
		"needs a login":       {script: "on resume\nfail -32000 log in", err: acp.ErrAuthRequired},
		"neither":             {script: "can nothing", err: errors.ErrUnsupported},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				p := connect(t, "sleep 1s\nsay $session\n"+test.script, acp.Client{})
				s, err := p.RestoreSession(t.Context(), "old-id", acp.SessionOptions{Dir: p.dir})
				if test.err != nil {
					is(t, err, test.err, "")
					return
				}
				check(t, err)
				equal(t, p.sent(test.by), true)
				equal(t, prompt(t.Context(), s, "go").said, []string{"old-id"})
			})
		})
	}
}

func TestCloseDeleteLogout(t *testing.T) {
	p := connect(t, "", acp.Client{})
	s := p.open(t)
	check(t, errors.Join(s.Close(t.Context()), p.DeleteSession(t.Context(), s.ID()), p.Logout(t.Context())))
	equal(t, p.sent("session/close") && p.sent("session/delete") && p.sent("logout"), true)

	p = connect(t, "can nothing", acp.Client{})
	check(t, p.open(t).Close(t.Context()))
	equal(t, p.sent("session/close"), false)
}

func TestMCPServers(t *testing.T) {
	p := connect(t, "can http", acp.Client{})
	o := acp.SessionOptions{Dir: p.dir, MCPServers: []acp.MCPServer{
		{Name: "db", Command: []string{"/bin/db"}, Env: map[string]string{"B": "2", "A": "1"}},
		{Name: "web", URL: "https://mcp.example"},
	}}
	_, err := p.NewSession(t.Context(), o)
	check(t, err)
	contains(t, p.agent.Traffic(), `[{"args":[],"command":"/bin/db","env":[{"name":"A","value":"1"},{"name":"B","value":"2"}],"name":"db"},`+
		`{"headers":[],"name":"web","type":"http","url":"https://mcp.example"}]`)

	o.MCPServers[1].SSE = true
	_, err = p.NewSession(t.Context(), o)
	is(t, err, errors.ErrUnsupported, `"web" over sse`)
}

func TestCommands(t *testing.T) {
	equal(t, connect(t, "commands init", acp.Client{}).open(t).Commands(t.Context()), []acp.Command{{Name: "init", Description: "Runs init"}})

	const early = `on new
		update {"sessionUpdate":"available_commands_update","availableCommands":[{"name":"web","input":{"hint":"query"}}]}`
	equal(t, connect(t, early, acp.Client{}).open(t).Commands(t.Context()), []acp.Command{{Name: "web", Hint: "query"}})

	bubble(t, func(t *testing.T) {
		s := connect(t, "", acp.Client{}).open(t)
		equal(t, s.Commands(cancelWhenIdle(t)), nil)
	})
}

func TestSettings(t *testing.T) {
	const grouped = `on new
		reply {"configOptions":[{"id":"brain","category":"thought_level","type":"select","currentValue":"a",` +
		`"options":[{"group":"g","options":[{"value":"a"}]},{"group":"h","options":[{"value":"b"}]}]},` +
		`{"id":"fast","category":"model","type":"boolean","currentValue":true}]}
		on set_config_option
		reply {"configOptions":null}`
	tests := map[string]struct {
		script  string
		setting acp.Setting
		sends   string
	}{
		"option":            {"option model a b", acp.Model, `"configId":"model"`},
		"option over field": {"option mode a b\nmodes x y", acp.Mode, `"configId":"mode"`},
		"reasoning_effort":  {"option reasoning_effort a b", acp.Effort, `"configId":"reasoning_effort"`},
		"grouped":           {grouped, acp.Effort, `"configId":"brain"`},
		"modes":             {"modes a b", acp.Mode, `"modeId":"b"`},
		"models":            {"models a b", acp.Model, `"modelId":"b"`},
		"no set_mode":       {"modes a b\non set_mode\nfail -32601 no", acp.Mode, `"configId":"mode"`},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			p := connect(t, test.script, acp.Client{})
			s := p.open(t)
			check(t, s.Set(t.Context(), test.setting, "a"))
			equal(t, p.sent("session/set_"), false)

			wrong, _ := errors.AsType[*acp.ValueError](s.Set(t.Context(), test.setting, "c"))
			equal(t, wrong, &acp.ValueError{Setting: test.setting, Value: "c", Valid: []string{"a", "b"}})
			contains(t, wrong.Error(), "choose one of: a, b")

			check(t, s.Set(t.Context(), test.setting, "b"))
			equal(t, p.sent(test.sends), true)
			equal(t, s.Choice(test.setting), acp.Choice{Current: "b", Values: []string{"a", "b"}})
		})
	}
}

func TestSettingsFollowTheAgent(t *testing.T) {
	s := connect(t, `
		modes a b
		update {"sessionUpdate":"current_mode_update","currentModeId":"b"}
		on set_mode
		fail -32603 untrusted folder`, acp.Client{}).open(t)
	check(t, prompt(t.Context(), s, "go").err)
	is(t, s.Set(t.Context(), acp.Mode, "a"), nil, "untrusted folder")
	equal(t, s.Choice(acp.Mode).Current, "b")
	is(t, s.Set(t.Context(), acp.Effort, "high"), nil, "no choice of effort")
}

func TestSettingsOfASessionRestoredWithoutThem(t *testing.T) {
	p := connect(t, "say $model\noption model a b\non resume\nfail -32602 already loaded", acp.Client{})
	s, err := p.RestoreSession(t.Context(), "old", acp.SessionOptions{Dir: p.dir})
	check(t, err)
	check(t, s.Set(t.Context(), acp.Model, "b"))
	equal(t, prompt(t.Context(), s, "go").said, []string{"b"})
}
