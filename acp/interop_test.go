package acp_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"testing"

	sdk "github.com/coder/acp-go-sdk"

	"acpbridge/acp"
)

// sdkAgent is an agent on an independent implementation of the protocol.
type sdkAgent struct {
	sdk.Agent // the methods that the test does not reach

	conn      *sdk.AgentSideConnection
	loggedIn  bool
	mode      sdk.SessionModeId
	cancelled chan struct{}
}

func (a *sdkAgent) Initialize(context.Context, sdk.InitializeRequest) (sdk.InitializeResponse, error) {
	return sdk.InitializeResponse{ProtocolVersion: sdk.ProtocolVersionNumber}, nil
}

func (a *sdkAgent) Authenticate(context.Context, sdk.AuthenticateRequest) (sdk.AuthenticateResponse, error) {
	a.loggedIn = true
	return sdk.AuthenticateResponse{}, nil
}

func (a *sdkAgent) NewSession(context.Context, sdk.NewSessionRequest) (sdk.NewSessionResponse, error) {
	if !a.loggedIn {
		return sdk.NewSessionResponse{}, sdk.NewAuthRequired(nil)
	}
	modes := []sdk.SessionMode{{Id: "ask", Name: "Ask"}, {Id: "code", Name: "Code"}}
	return sdk.NewSessionResponse{SessionId: "s", Modes: &sdk.SessionModeState{CurrentModeId: "ask", AvailableModes: modes}}, nil
}

func (a *sdkAgent) SetSessionMode(_ context.Context, r sdk.SetSessionModeRequest) (sdk.SetSessionModeResponse, error) {
	a.mode = r.ModeId
	return sdk.SetSessionModeResponse{}, nil
}

func (a *sdkAgent) Cancel(context.Context, sdk.CancelNotification) error {
	close(a.cancelled)
	return nil
}

func (a *sdkAgent) Prompt(ctx context.Context, r sdk.PromptRequest) (none sdk.PromptResponse, err error) {
	edit := sdk.StartToolCall("e", "Edit", sdk.WithStartKind(sdk.ToolKindEdit))
	if err := a.conn.SessionUpdate(ctx, sdk.SessionNotification{SessionId: r.SessionId, Update: edit}); err != nil {
		return none, err
	}
	permission, err := a.conn.RequestPermission(ctx, sdk.RequestPermissionRequest{
		SessionId: r.SessionId,
		ToolCall:  sdk.ToolCallUpdate{ToolCallId: "e"},
		Options:   []sdk.PermissionOption{{OptionId: "yes", Name: "Yes", Kind: sdk.PermissionOptionKindAllowOnce}},
	})
	if err != nil {
		return none, err
	}
	file, err := a.conn.ReadTextFile(ctx, sdk.ReadTextFileRequest{SessionId: r.SessionId, Path: r.Prompt[0].Text.Text})
	if err != nil {
		return none, err
	}
	report := sdk.UpdateAgentMessageText(fmt.Sprintf("%s %s %s", a.mode, permission.Outcome.Selected.OptionId, file.Content))
	if err := a.conn.SessionUpdate(ctx, sdk.SessionNotification{SessionId: r.SessionId, Update: report}); err != nil {
		return none, err
	}
	<-a.cancelled
	return sdk.PromptResponse{StopReason: sdk.StopReasonCancelled}, nil
}

func TestIndependentAgent(t *testing.T) {
	stdout, out := io.Pipe()
	in, stdin := io.Pipe()
	agent := &sdkAgent{cancelled: make(chan struct{})}
	agent.conn = sdk.NewAgentSideConnection(agent, out, in)
	agent.conn.SetLogger(slog.New(slog.DiscardHandler))

	conn, err := acp.Connect(t.Context(), stdout, stdin, acp.Client{
		ReadFile: func(context.Context, string, string) (string, error) { return "text", nil },
		Permit: func(_ context.Context, p acp.Permission) acp.Option {
			equal(t, p.Tool.Kind, acp.ToolEdit)
			allow, _ := p.Allow()
			return allow
		},
	})
	check(t, err)
	defer conn.Close()

	options := acp.SessionOptions{Dir: t.TempDir(), MCPServers: []acp.MCPServer{{Name: "db", Command: []string{"db"}}}}
	_, err = conn.NewSession(t.Context(), options)
	is(t, err, acp.ErrAuthRequired, "")
	check(t, conn.Authenticate(t.Context(), "any"))
	s, err := conn.NewSession(t.Context(), options)
	check(t, err)
	check(t, s.Set(t.Context(), acp.Mode, "code"))

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var said string
	outcome, err := s.Prompt(ctx, []acp.Block{acp.Text(options.Dir)}, func(e acp.Event) {
		if e.Kind == acp.EventMessage {
			said = e.Text
			cancel()
		}
	})
	check(t, err)
	equal(t, said, "code yes text")
	equal(t, outcome.Stop, acp.Cancelled)
}
