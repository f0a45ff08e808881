//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
)

const (
	vscodeSettings  = "~/.local/share/code-server/User/settings.json"
	vscodeMachine   = "~/.local/share/code-server/Machine/settings.json" // the settings that code-server watches
	vscodeStatus    = `[id="acp-bridge.acp-bridge.status"]`
	vscodeButtons   = ".codelens-decoration"
	vscodeActiveTab = ".editor-group-container.active .tab.active"
	vscodePicker    = ".quick-input-widget"
	vscodeToasts    = ".notifications-toasts"
)

// vscode is code-server with the packaged extension, in Chromium, driven through editors/vscode/test/driver.ts.
type vscode struct {
	t       *testing.T
	w       *harness.World
	steps   *json.Encoder
	replies *json.Decoder
}

// packageExtension builds a .vsix from the checkout, which is read-only, and returns its path.
func packageExtension(t *testing.T, w *harness.World) string {
	source, build := harness.Checkout()+"/editors/vscode", w.Path("~/extension")
	if !w.Exists(source + "/node_modules") {
		t.Fatal("run `npm ci` in editors/vscode first")
	}
	w.Run("mkdir", build)
	w.Run("cp", "-r", source+"/src", source+"/package.json", source+"/tsconfig.json", source+"/README.md", source+"/conversation.tmLanguage.json", build)
	w.Run("ln", "-s", source+"/node_modules", build)
	w.Run("env", "PATH="+harness.Peers()+"/bin:/usr/bin:/bin", "npm", "--prefix", build, "run", "package")
	return build + "/acp-bridge.vsix"
}

func writeVSCodeSettings(w *harness.World) {
	w.Write(vscodeMachine, "{}")
	w.Write(vscodeSettings, `{
		"files.autoSave": "off", "files.trimTrailingWhitespace": true, "git.enabled": false, "editor.minimap.enabled": false,
		"workbench.reduceMotion": "on", "editor.cursorBlinking": "solid", "workbench.startupEditor": "none", "chat.disableAIFeatures": true,
		"workbench.secondarySideBar.defaultVisibility": "hidden", "security.workspace.trust.startupPrompt": "never"}`)
}

// configure changes a setting of the extension, and waits for the server to end, as it then does.
func (e vscode) configure(setting string) {
	e.command("Notifications: Clear All Notifications")
	old := vscodeServer(e.w)
	e.w.Write(vscodeMachine, "{"+setting+"}")
	e.w.Await("a restart", func() bool { return vscodeServer(e.w) != old })
}

// vscodeServer returns the server's process id, or 0.
func vscodeServer(w *harness.World) int {
	for _, p := range w.Processes() {
		if strings.HasSuffix(p.Args[0], "acp-lsp") && slices.Contains(p.Args, "lsp") {
			return p.PID
		}
	}
	return 0
}

// startVSCode opens the project, and returns in Restricted Mode.
func startVSCode(t *testing.T, w *harness.World) vscode {
	writeVSCodeSettings(w)
	w.Write("~/.bash_profile", "export PATH="+w.Run("printenv", "PATH")) // VS Code takes a login shell's
	w.Run("code-server", "--install-extension", packageExtension(t, w))
	address := vscodeServe(t, w)

	driver := w.Command("node", harness.Checkout()+"/editors/vscode/test/driver.ts", w.Program("chromium"), "http://"+address+"/?folder="+w.Dir)
	driver.Stderr = t.Output()
	in, err := driver.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	out, err := driver.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := driver.Start(); err != nil {
		t.Fatal(err)
	}
	e := vscode{t, w, json.NewEncoder(in), json.NewDecoder(out)}
	t.Cleanup(func() {
		defer func() {
			in.Close()
			_ = driver.Wait()
		}()
		if t.Failed() {
			e.snap("failure")
			t.Logf("the screen: %q", e.do("read", ".monaco-workbench"))
		}
	})
	e.seesIn(".statusbar", "Restricted Mode")
	return e
}

// vscodeServe starts code-server on loopback, and returns its address.
func vscodeServe(t *testing.T, w *harness.World) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := free.Addr().String()
	free.Close()
	server := w.Command("code-server", "--auth", "none", "--bind-addr", address, "--disable-telemetry", "--disable-update-check")
	server.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-server.Process.Pid, syscall.SIGTERM)
		_ = server.Wait()
	})
	w.Await("code-server to listen", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return address
}

// do runs a step of the driver.
func (e vscode) do(step, argument string) string {
	e.t.Helper()
	var reply struct{ Value, Error string }
	if err := e.steps.Encode([]string{step, argument}); err != nil {
		e.t.Fatal(err)
	}
	if err := e.replies.Decode(&reply); err != nil || reply.Error != "" {
		e.t.Fatalf("%s %s: %v %s", step, argument, err, reply.Error)
	}
	return reply.Value
}

func (e vscode) sees(text string) { e.seesIn(".editor-container, .statusbar, "+vscodeToasts, text) }

func (e vscode) seesIn(selector, text string) {
	e.t.Helper()
	e.w.Await(text+" in "+selector, func() bool { return strings.Contains(e.do("read", selector), text) })
}

func (e vscode) snap(name string) {
	e.do("screenshot", filepath.Join(harness.Artifacts(e.t), name+".png"))
}

// pick opens the quick input with a key, types a query, and takes the first row once it shows want.
func (e vscode) pick(key, query, want string) {
	e.t.Helper()
	e.do("press", key)
	e.do("click", vscodePicker+" input")
	e.do("paste", query)
	e.seesIn(vscodePicker+" .monaco-list-row.focused", want)
	e.do("press", "Enter")
}

func (e vscode) command(title string) { e.pick("F1", title, title) }

// choose takes a row of the picker that is open.
func (e vscode) choose(row string) {
	e.do("click", fmt.Sprintf("%s .monaco-list-row:has-text(%q)", vscodePicker, row))
}

// closeConversation closes the active editor, which must ask nothing.
func (e vscode) closeConversation() {
	e.do("press", "Control+w")
	e.w.Await("the conversation to close", func() bool { return !strings.Contains(e.do("read", ".tab"), ".acp.md") })
}

// trust leaves Restricted Mode.
func (e vscode) trust() {
	e.command("Workspaces: Manage Workspace Trust")
	e.do("click", `.workspace-trust-editor .monaco-button:text-is("Trust")`)
	e.sees("You trust this folder")
	e.do("click", `[class*="modal-editor"] [aria-label^="Close"]`)
}

func (e vscode) open(file string) {
	e.pick("Control+p", file, file)
	e.seesIn(".tab.active", file)
	e.do("click", ".editor-group-container.active .view-lines")
}

func (e vscode) goTo(line int) {
	e.pick("Control+g", fmt.Sprint(line), fmt.Sprint("line ", line))
	e.seesIn(".statusbar", fmt.Sprintf("Ln %d,", line))
}

func (e vscode) insert()      {}
func (e vscode) leaveInsert() {}
func (e vscode) undo()        { e.do("press", "Control+z") }
func (e vscode) redo()        { e.do("press", "Control+Shift+z") }

// typeLine pastes a script for the model, which is long.
func (e vscode) typeLine(text string) {
	if strings.HasPrefix(text, "SCRIPT:") {
		e.do("paste", text)
		text = ""
	}
	e.do("type", text+"\n")
}

// text copies the buffer, which moves the cursor.
func (e vscode) text() string {
	for _, key := range []string{"Control+a", "Control+c", "ArrowLeft"} {
		e.do("press", key)
	}
	return e.do("clipboard", "")
}

func (e vscode) typeText(text string) { e.do("type", text) }
func (e vscode) offers(item string)   { e.seesIn(".suggest-widget", item) }
func (e vscode) send()                { e.do("press", "Control+Enter") }
func (e vscode) backToCode()          { e.command("View: Focus First Editor Group") }

// complete lets the answer end under the menu, which must outlast that.
func (e vscode) complete(item string) {
	e.sees("**Done**")
	e.offers(item)
	e.do("press", "Tab")
}

func (e vscode) quote(first, last int) {
	e.goTo(first)
	for range last - first + 1 {
		e.do("press", "Shift+ArrowDown")
	}
	e.command("ACP: Open the Conversation")
	e.seesIn(vscodeButtons, "Send")
}

func (e vscode) allow() {
	e.seesIn(vscodeButtons, "Stop")
	e.do("click", vscodeButtons+` a:text-is("Allow")`)
	wantNoText(e.t, "the notifications", e.do("read", vscodeToasts), "asks")
}

// press presses a notification's button.
func (e vscode) press(button string) {
	e.do("click", fmt.Sprintf("%s .monaco-button:has-text(%q)", vscodeToasts, button))
}

func (e vscode) act(title string) {
	e.t.Helper()
	e.do("press", "Control+.")
	e.w.Await(title+" among the code actions", func() bool {
		menu := e.do("read", ".action-widget")
		// VS Code drops its own request when diagnostics arrive meanwhile, and says that there are no actions.
		if menu == "" && e.do("read", ".monaco-editor-overlaymessage") != "" {
			e.do("press", "Escape")
			e.do("press", "Control+.")
		}
		return strings.Contains(menu, title)
	})
	e.do("choose", fmt.Sprintf(".action-widget .monaco-list-row:has-text(%q)", title))
}
