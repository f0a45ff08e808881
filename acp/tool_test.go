package acp_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"acpbridge/acp"
)

func TestShapesOfACommand(t *testing.T) {
	s := connect(t, "obey", acp.Client{}).open(t)
	for input, want := range map[string]string{
		`{"commands":["a b","c"]}`:                      "a b\nc",
		`{"commands":"a b"}`:                            "a b",
		`{"commands":[{"command":"a","args":["b c"]}]}`: "a 'b c'",
		`{"commands":[["a","b c"],"d"]}`:                "a 'b c'\nd",
		`{"command":"a","commands":["a"]}`:              "a",
		`{"command":"a","commands":["b"]}`:              "a\nb",
		`{"commands":["echo '","rm x #'"]}`:             `sh -c "echo '"` + "\nrm x #'",
		`{"commands":["echo \\","rm x"]}`:               `sh -c 'echo \'` + "\nrm x",
		`{"argv":["a","b c"]}`:                          "a 'b c'",
		`{"script":"a; b"}`:                             "a; b",
		`["a","b c"]`:                                   "a 'b c'",
		`"a | b"`:                                       "a | b",
		`"{\"command\":\"a\"}"`:                         "a",
		`{"commands":["a",7]}`:                          "",
		`{"command":["a",{}]}`:                          "",
		`{"args":"b","command":"a"}`:                    "",
		`{"run":"a"}`:                                   "",
	} {
		call := lastTool(prompt(t.Context(), s, "tool execute Run input=`"+input+"`").events)
		equal(t, call.Command, want)
		if want != "" {
			input = ""
		}
		equal(t, call.UnreadCommand(), input)
	}
}

func TestWhereACommandComesFrom(t *testing.T) {
	s := connect(t, "obey", acp.Client{}).open(t)
	for script, want := range map[string][2]string{
		"tool execute Bash id=a text=`{\"command\":\"ls\"}`\ntool \"\" Bash id=a text=Allow?": {"ls", ""},
		"tool execute reboot text=`{\"command\":\"ls\"}`":                                     {"", "reboot\n{\"command\":\"ls\"}"},
		"tool execute Run id=a command=ls\ntool \"\" \"\" id=a input=`{\"command\":7}`":       {"", `{"command":7}`},
		"tool read Look input=`{\"script\":\"a.sh\"}`":                                        {"", ""},
	} {
		call := lastTool(prompt(t.Context(), s, script).events)
		equal(t, [2]string{call.Command, call.UnreadCommand()}, want)
	}
}

func TestCallsThatHideWhatTheyDo(t *testing.T) {
	s := connect(t, "obey", acp.Client{}).open(t)
	for script, want := range map[string][3]string{
		`tool "" Bash "text=Requesting approval to Running: ls -l"`: {"ls -l", "ls -l", ""},
		`tool "" Bash "text=Requesting approval to Running: ls -…"`: {"ls -…", "", `{"start_of_command":"ls -…"}`},
		"tool think \"spawn_agent: go\" input=`{\"task\":\"go\"}`":  {"spawn_agent: go", "", `{"task":"go"}`},
		`tool other Why id=enter_plan_mode__1`:                      {"Enter plan mode: Why", "", ""},
	} {
		call := lastTool(prompt(t.Context(), s, script).events)
		equal(t, [3]string{call.Title, call.Command, call.UnreadCommand()}, want)
	}
}

func TestPathsInAnInput(t *testing.T) {
	for input, want := range map[string][]string{
		`{"files":[{"path":"a"},"b"],"paths":"c"}`: {"c", "a", "b"},
		`{"input":"*** Begin Patch\n*** Update File: a b\n*** Move to: c\n+*** Add File: no\n*** Delete File: d\n"}`: {"a b", "c", "d"},
	} {
		equal(t, (&acp.ToolCall{Input: []byte(input)}).Paths(), want)
	}
}

func TestToolOutput(t *testing.T) {
	s := connect(t, "obey", acp.Client{}).open(t)
	call := func(members string) string {
		return `update {"sessionUpdate":"tool_call_update","toolCallId":"t",` + members + "}\n"
	}
	terminal := func(kind, members string) string {
		return `update {"sessionUpdate":"terminal_` + kind + `","terminalId":"x",` + members + "}\n"
	}
	const chunk = `update {"sessionUpdate":"tool_call_content_chunk","toolCallId":"t","content":{"type":"content","content":{"type":"text","text":"b"}}}` + "\n"
	shown := call(`"content":[{"type":"terminal","terminalId":"x"}]`)
	delta := call(`"_meta":{"terminal_output_delta":{"data":"a"}}`)
	for script, want := range map[string]string{
		"tool read Look\noutput a":                     "a",
		call(`"rawOutput":"a"`):                        "a",
		call(`"rawOutput":{"stdout":"a"}`):             "a",
		call(`"rawOutput":[1]`):                        "[1]",
		delta + delta + call(`"rawOutput":"again"`):    "aa",
		"tool read Look id=t text=a\n" + chunk:         "ab",
		chunk + "tool read Look id=t text=a\n" + chunk: "ab",

		shown + terminal("output_chunk", `"data":"ww=="`) + terminal("output_chunk", `"data":"qQ=="`):      "é",
		terminal("output_chunk", `"data":"Yg=="`) + terminal("update", `"output":{"data":"YQ=="}`) + shown: "a",
		terminal("update", `"command":"ls","output":{"data":"YQ=="},"exitStatus":{}`):                      "a",
	} {
		equal(t, lastTool(prompt(t.Context(), s, script).events).Output, want)
	}
	for _, script := range []string{call(`"_meta":{"terminal_exit":{"exit_code":3}}`), shown + terminal("update", `"exitStatus":{"exitCode":3}`)} {
		equal(t, lastTool(prompt(t.Context(), s, script).events).Exit, &acp.Exit{Code: 3})
	}

	image := lastTool(prompt(t.Context(), s, call(`"content":[{"type":"content","content":{"type":"image","data":"AQI="}}]`)).events)
	equal(t, image.Blocks, []acp.Block{{Kind: acp.BlockImage, Data: []byte{1, 2}}})

	long := call(`"_meta":{"terminal_output":{"data":"` + strings.Repeat("x", 200<<10) + `"}}`)
	output := lastTool(prompt(t.Context(), s, long+long+long+delta).events).Output
	equal(t, strings.HasPrefix(output, "[earlier output is left out]") && strings.HasSuffix(output, "xa") && len(output) < 300<<10, true)
}

func TestQuestionsAndPlans(t *testing.T) {
	var got []string
	play(t, `
		ask execute Run
		ask other Table? choices=Drop,Keep
		quiz Table? Drop Keep
		tool switch_mode Plan id=p text="# Steps"
		ask "" "" id=p
		ask edit Fix text=why`, acp.Client{Permit: func(_ context.Context, p acp.Permission) acp.Option {
		got = append(got, fmt.Sprint(p.IsQuestion(), len(p.Options), p.Plan()))
		return p.Reject()
	}})
	equal(t, got, []string{"false 4", "true 3", "true 2", "false 4# Steps", "false 4"})
}

func TestQuestionsAreForms(t *testing.T) {
	got := play(t, "quiz Table? Drop Keep\nsay $result\nchoose Table? Drop Keep\nsay $result\nquiz Never? Drop Keep\nsay $result", acp.Client{
		Permit: allow,
		Elicit: func(_ context.Context, e acp.Elicitation) acp.Reply {
			if e.Message != "Table?" {
				return acp.Reply{Action: acp.Decline}
			}
			field := e.Fields()[0]
			equal(t, field.Choices, []acp.FieldChoice{{Value: "Drop", Title: "Drop"}, {Value: "Keep", Title: "Keep"}})
			return acp.Reply{Action: acp.Accept, Values: map[string]any{field.Name: "Keep"}}
		},
	})
	equal(t, got.said, []string{"Keep", `{"action":"accept","content":{"question_0":"Keep"}}`, "reject"})
}

func TestFields(t *testing.T) {
	e := acp.Elicitation{Schema: []byte(`{"required":["z"],"properties":{"z":{"type":"boolean","title":"Z"},"a":{"type":"array","items":{"enum":["x"]}},"b":7}}`)}
	equal(t, e.Fields(), []acp.Field{
		{Name: "z", Title: "Z", Type: "boolean", Required: true},
		{Name: "a", Type: "array", Choices: []acp.FieldChoice{{Value: "x", Title: "x"}}},
		{Name: "b"},
	})
	equal(t, acp.Elicitation{URL: "https://example.com"}.Fields(), nil)
}

func TestToolsThatComeAsOther(t *testing.T) {
	s := connect(t, "option mode plan default\nobey", acp.Client{}).open(t)
	equal(t, lastTool(prompt(t.Context(), s, `tool other "apply_patch: {"`).events).Kind, acp.ToolEdit)

	const exit = "tool other ExitPlanMode id=e\ntool other Presenting id=e\ndone "
	equal(t, lastTool(prompt(t.Context(), s, exit+"failed").events).Kind, acp.ToolSwitchMode)
	equal(t, s.Choice(acp.Mode).Current, "plan")
	equal(t, len(ofKind(prompt(t.Context(), s, exit).events, acp.EventSettings)), 1)
	equal(t, s.Choice(acp.Mode).Current, "default")
}

func TestANeedlessChangeOfDirectoryIsDropped(t *testing.T) {
	const create = `call terminal/create {"command":"/bin/bash","args":["-c","cd '%s' && make"],"cwd":"/w"}` + "\n"
	var terminals recorder
	play(t, fmt.Sprintf(create, "/w")+fmt.Sprintf(create, "/other"), acp.Client{Terminals: &terminals})
	contains(t, terminals.calls[0], "[-c make]")
	contains(t, terminals.calls[1], "[-c cd '/other' && make]")
}
