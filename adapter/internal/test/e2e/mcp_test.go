//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

// TestMCPRevisions takes the official SDK's client and a real agent through every tool.
func TestMCPRevisions(t *testing.T) {
	t.Parallel()
	for _, host := range []struct {
		revision string
		dialogs  bool
	}{{"2025-06-18", true}, {"2025-11-25", false}, {"2026-07-28", true}, {"2026-07-28", false}} {
		t.Run(fmt.Sprintf("%s/elicitation=%t", host.revision, host.dialogs), func(t *testing.T) {
			t.Parallel()
			f := newMCPFlow(t, host.revision, host.dialogs)
			f.listsTools()
			f.editsAndUndoes()
			f.asksPermission()
			f.holdsWhatToolsExecute()
			f.outlastsACall()
			f.pagesALongAnswer()
		})
	}
}

// An mcpFlow is one conversation between a host and Claude.
type mcpFlow struct {
	*harness.Host
	t       *testing.T
	w       *harness.World
	dialogs bool
	session string

	mu       sync.Mutex
	answer   string   // what the user picks in a dialog
	shown    []string // the dialogs' messages
	progress []string
}

func newMCPFlow(t *testing.T, revision string, dialogs bool) *mcpFlow {
	f := &mcpFlow{t: t, w: harness.New(t, harness.Claude()), dialogs: dialogs}
	f.w.Write("notes.txt", "one\ntwo\n")
	f.w.Commit()
	options := &mcp.ClientOptions{ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.progress = append(f.progress, r.Params.Message)
	}}
	if dialogs {
		options.ElicitationHandler = func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.shown = append(f.shown, r.Params.Message)
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"answer": f.answer}}, nil
		}
	}
	f.Host = f.w.Host(harness.HostOptions{Client: options, Session: &mcp.ClientSessionOptions{ProtocolVersion: revision}})
	if got := f.InitializeResult().ProtocolVersion; got != revision {
		t.Fatalf("the revision agreed is %s", got)
	}
	return f
}

func (f *mcpFlow) turn(steps ...model.Step) harness.Result {
	r := f.Prompt(harness.Args{"session": f.session, "prompt": model.Script(steps...)})
	f.session = r.Session
	return r
}

func (f *mcpFlow) act(action string) harness.Result {
	return f.Call("agent_changes", harness.Args{"session": f.session, "action": action})
}

func (f *mcpFlow) userWillPick(answer string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.answer, f.shown = answer, nil
}

func (f *mcpFlow) userSaw(text string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.shown) == 1 && strings.Contains(f.shown[0], text)
}

func mcpExpect(t *testing.T, ok bool, what string, r harness.Result) {
	t.Helper()
	if !ok {
		t.Fatalf("expected %s, got:\n%s\n%s", what, r.Text, r.Raw)
	}
}

func mcpChanged(r harness.Result, path, state string) bool {
	return len(r.Changes) == 1 && r.Changes[0].Path == path && r.Changes[0].State == state
}

func (f *mcpFlow) listsTools() {
	list, err := f.ListTools(f.t.Context(), nil)
	if err != nil || len(list.Tools) != 8 || !strings.Contains(list.Tools[0].Description, "Installed: claude.") {
		f.t.Fatalf("tools/list: %+v, %v", list, err)
	}
	r := f.Call("agent_prompt", harness.Args{"task": "hello"})
	mcpExpect(f.t, r.IsError && strings.Contains(r.Text, "agent_prompt(prompt,"), "an error that says what to send", r)
}

func (f *mcpFlow) editsAndUndoes() {
	r := f.turn(model.Read("notes.txt"), model.Edit("notes.txt", "two", "2"), model.Say("edited"))
	mcpExpect(f.t, r.Status == "done" && r.Answer == "edited" && mcpChanged(r, "notes.txt", "applied") && f.w.Read("notes.txt") == "one\n2\n", "an edit", r)
	r = f.act("show")
	mcpExpect(f.t, strings.Contains(r.Text, "-two\n+2\n"), "its diff", r)
	r = f.act("undo")
	mcpExpect(f.t, mcpChanged(r, "notes.txt", "undone") && f.w.Read("notes.txt") == "one\ntwo\n", "it undone", r)
	r = f.Call("agent_list", nil)
	mcpExpect(f.t, strings.Contains(r.Text, f.session+": claude, done"), "the session in the list", r)
}

// answering runs a turn that asks once, about something that mentions subject.
func (f *mcpFlow) answering(answer, subject string, steps ...model.Step) harness.Result {
	f.userWillPick(answer)
	r := f.turn(steps...)
	if f.dialogs {
		mcpExpect(f.t, f.userSaw(subject), "one dialog about "+subject, r)
		return r
	}
	mcpExpect(f.t, r.Status == "needs_input" && strings.Contains(r.Text, subject), "a question about "+subject, r)
	return f.Settle(f.Call("agent_respond", harness.Args{"session": f.session, "request": r.Request.ID, "answer": answer}))
}

func (f *mcpFlow) asksPermission() {
	r := f.answering("reject", "touch refused", model.Shell("touch refused"))
	mcpExpect(f.t, r.Status == "done" && !f.w.Exists("refused"), "the command not to run", r)
	r = f.answering("allow", "touch allowed", model.Shell("touch allowed"))
	mcpExpect(f.t, r.Status == "done" && f.w.Exists("allowed"), "the command to run", r)
}

func (f *mcpFlow) holdsWhatToolsExecute() {
	r := f.answering("allow", ".envrc", model.Shell("echo export A=1 > .envrc"))
	mcpExpect(f.t, mcpChanged(r, ".envrc", "held"), ".envrc held", r)
	f.userWillPick("allow")
	if r = f.act("apply"); f.dialogs {
		mcpExpect(f.t, f.userSaw("+export A=1") && f.w.Exists(".envrc"), "it applied, once the user has seen the diff", r)
		return
	}
	mcpExpect(f.t, r.IsError && strings.Contains(r.Text, "sessions apply") && !f.w.Exists(".envrc"), "a refusal", r)
	r = f.act("discard")
	mcpExpect(f.t, mcpChanged(r, ".envrc", "discarded"), "it discarded", r)
}

func (f *mcpFlow) outlastsACall() {
	args := harness.Args{"session": f.session, "prompt": model.Script(model.Gate("never")), "wait_seconds": 0}
	r := f.Call("agent_prompt", args)
	mcpExpect(f.t, r.Status == "running" && strings.Contains(r.Text, "agent_wait"), "a handle", r)
	r = f.Call("agent_prompt", args)
	mcpExpect(f.t, r.IsError && strings.Contains(r.Text, "busy"), "a second prompt refused", r)
	f.w.Await("the model's request", func() bool { return f.w.Model.Reached("never") })
	r = f.Settle(f.Call("agent_cancel", harness.Args{"session": f.session}))
	mcpExpect(f.t, r.Status == "cancelled", "the turn cancelled", r)

	ctx, abandon := context.WithCancel(f.t.Context())
	var call sync.WaitGroup
	defer call.Wait()
	defer abandon()
	call.Go(func() {
		params := &mcp.CallToolParams{Name: "agent_prompt", Arguments: harness.Args{"session": f.session, "prompt": model.Script(model.Gate("again"))}}
		params.SetProgressToken("p")
		_, _ = f.CallTool(ctx, params) // it is cancelled
	})
	f.w.Await("progress", func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		return f.w.Model.Reached("again") && slices.ContainsFunc(f.progress, func(m string) bool { return strings.HasPrefix(m, "claude: ") })
	})
	abandon()
	r = f.Settle(f.Call("agent_wait", harness.Args{"session": f.session}))
	mcpExpect(f.t, r.Status == "cancelled", "the turn cancelled with its call", r)
}

func (f *mcpFlow) pagesALongAnswer() {
	long := strings.Repeat("長い答え。", 1500) + "END"
	r := f.turn(model.Say(long))
	mcpExpect(f.t, r.Status == "done" && r.NextOffset > 0, "a cut answer", r)
	pages := []string{r.Answer}
	for r.NextOffset > 0 {
		mcpExpect(f.t, len(r.Text) < 8000 && len(r.Raw) < 8000, "under 8 KB", r)
		r = f.Call("agent_transcript", harness.Args{"session": f.session, "offset": r.NextOffset})
		page, _, _ := strings.Cut(r.Text, "\n")
		pages = append(pages, page)
	}
	if whole := strings.Join(pages, ""); whole != long {
		f.t.Errorf("the pages make %d bytes, and not the answer of %d", len(whole), len(long))
	}
}

func TestMCPRoots(t *testing.T) {
	t.Parallel()
	for _, revision := range []string{"2025-06-18", "2026-07-28"} {
		t.Run(revision, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			w.Write("~/the other/plan.txt", "TODO: found through the root\n")
			client := mcp.NewClient(&mcp.Implementation{Name: "e2e", Version: "1"}, nil)
			client.AddRoots(&mcp.Root{URI: (&url.URL{Scheme: "file", Path: w.Path("~/the other")}).String()}) //nolint:staticcheck // hosts still send roots
			host, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: w.Command("acp-mcp")}, &mcp.ClientSessionOptions{ProtocolVersion: revision})
			if err != nil {
				t.Fatal(err)
			}
			defer host.Close()
			r, err := host.CallTool(t.Context(), &mcp.CallToolParams{Name: "agent_prompt", Arguments: harness.Args{"agent": "demo", "prompt": "list the TODOs"}})
			if err != nil {
				t.Fatal(err)
			}
			if text := r.Content[0].(*mcp.TextContent).Text; !strings.Contains(text, "found through the root") {
				t.Error(text)
			}
		})
	}
}

func TestMCPCompare(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Claude(), harness.Codex(), harness.Gemini().LoggedOut())
	w.Write("notes.txt", "one\ntwo\n")
	w.Commit()
	host := w.Host(harness.HostOptions{})
	all := host.Call("agent_compare", harness.Args{
		"agents": []string{"claude", "gemini", "codex"}, "wait_seconds": 150,
		"prompt": model.Script(model.Read("notes.txt"), model.Edit("notes.txt", "two", "2")),
	})
	mcpExpect(t, len(all.Results) == 3 && all.Results[1].Status == "failed" && !all.IsError, "three results, Gemini's a failure", all)
	for _, r := range []harness.Result{all.Results[0], all.Results[2]} {
		mcpExpect(t, r.Status == "done" && mcpChanged(r, "notes.txt", "held") && r.Usage.OutputTokens > 0, "a proposal from "+r.Agent, all)
	}
	mcpExpect(t, w.Read("notes.txt") == "one\ntwo\n", "nothing applied", all)
	r := host.Call("agent_changes", harness.Args{"session": all.Results[2].Session, "action": "apply"})
	mcpExpect(t, w.Read("notes.txt") == "one\n2\n", "the chosen one applied", r)
}
