package adapter_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"acpbridge/adapter/internal/test/testkit"
)

// isSetUp reports whether a command may come before the archive's buffers are opened.
func isSetUp(line string) bool {
	return slices.Contains([]string{"env", "flags", "show", "git", "write", "link", "size", "chmod"}, strings.Fields(line)[0])
}

// command runs one line of the host section, and returns what it shows.
func (w *world) command(line string) string {
	name, rest, _ := strings.Cut(line, " ")
	switch name {
	case "quiet":
		w.command(rest)
		return ""
	case "&":
		name, rest, _ = strings.Cut(rest, " ")
		w.background = w.callTool(name, w.expand(rest))
		return ""
	case "send":
		return w.mcp().sendRaw(w.expand(rest))
	case "command":
		return w.lsp().execute(w.expand(rest))
	}
	if rest = w.expand(rest); name == "prompt" || name == "more" || strings.HasPrefix(name, "agent_") {
		return w.callTool(name, rest)()
	}

	args := w.words(rest)
	switch name {
	case "env":
		w.env = append(w.env, args...)
	case "flags":
		w.flags = args
		return w.stop()
	case "show":
		w.shown.Store(args[0], true)
	case "restart":
		return w.stop()
	case "kill":
		w.kill()
	case "cli":
		return w.run(programs.Bridge(w.t), slices.Concat(args, w.flags))
	case "git":
		return w.run("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...))
	case "await":
		return w.await(args)
	case "chat", "draft", "conversation":
		return w.chatCommand(name, args)
	case "open", "type", "save", "close", "actions", "action":
		return w.editorCommand(name, args)
	default:
		return w.fileCommand(name, args)
	}
	return ""
}

var word = regexp.MustCompile("\"(?:[^\"\\\\]|\\\\.)*\"|`[^`]*`|\\S+")

func (w *world) words(line string) []string {
	words := word.FindAllString(line, -1)
	for i := range words {
		if words[i][0] == '"' || words[i][0] == '`' {
			var err error
			words[i], err = strconv.Unquote(words[i])
			w.check(err)
		}
	}
	return words
}

func (w *world) await(args []string) string {
	if len(args) == 0 {
		return w.background()
	}
	var holds func() bool
	switch what, arg := args[0], args[len(args)-1]; what {
	case "acp":
		holds = func() bool { return strings.Contains(w.allTraffic(), arg) }
	case "editor":
		holds = func() bool { return w.lsp().saw(arg) }
	case "status":
		holds = func() bool { return strings.Contains(w.callTool("agent_wait", `{"wait_seconds": 0}`)(), arg) }
	case "transcript":
		holds = func() bool { return strings.Contains(w.callTool("agent_transcript", "")(), arg) }
	case "file":
		holds = func() bool { return w.contentOf(w.path(arg)) != absent }
	case "exit":
		holds = func() bool {
			pid, err := strconv.Atoi(strings.TrimSpace(w.contentOf(w.path(arg))))
			return err == nil && hasExited(pid)
		}
	default:
		w.t.Fatalf("cannot await %q", what)
	}
	testkit.Eventually(w.t, fmt.Sprintf("%q, after\n%s", args, &w.transcript), holds)
	return ""
}

func (w *world) fileCommand(name string, args []string) string {
	if len(args) == 0 {
		w.t.Fatalf("unknown command %q", name)
	}
	path := w.path(args[0])
	switch name {
	case "cat":
		return indent(printable(w.contentOf(path)))
	case "grep":
		return indent(strings.Join(regexp.MustCompile(args[1]).FindAllString(w.contentOf(path), -1), "\n"))
	case "write":
		w.write(path, args[1])
	case "link":
		w.check(os.Symlink(args[1], path))
	case "remove":
		w.check(os.Remove(path))
	case "size":
		size, err := strconv.Atoi(args[1])
		w.check(err)
		w.write(path, strings.Repeat("x", size))
	case "chmod":
		mode, err := strconv.ParseUint(args[1], 8, 32)
		w.check(errors.Join(err, os.Chmod(path, os.FileMode(mode))))
	default:
		w.t.Fatalf("unknown command %q", name)
	}
	w.written[path] = w.contentOf(path)
	return ""
}

func (w *world) path(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(w.work, name)
}

func (w *world) write(name, text string) {
	path := w.path(name)
	w.check(os.MkdirAll(filepath.Dir(path), 0o755))
	w.check(os.WriteFile(path, []byte(text), 0o644))
	w.written[path] = w.contentOf(path)
}

// run runs a program to its end, and shows its output and status.
func (w *world) run(program string, args []string) string {
	ctx, cancel := context.WithTimeout(w.t.Context(), testkit.Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = w.work, w.env, &stdout, &stderr
	err := cmd.Run()
	w.check(ctx.Err())
	shown := indent(stdout.String()) + indent(prefixLines("stderr: ", stderr.String()))
	if err != nil {
		shown += indent(err.Error())
	}
	return shown
}

// stop ends the servers as their clients would, and shows any that exits badly.
func (w *world) stop() (shown string) {
	if w.host != nil {
		shown += w.host.stop()
	}
	if w.editor != nil {
		shown += w.editor.stop()
		w.editorLog.WriteString(strings.Join(w.editor.log, ""))
	}
	w.host, w.editor = nil, nil
	return shown
}

func (w *world) kill() {
	if w.host != nil {
		w.check(w.host.cmd.Process.Kill())
	}
	if w.editor != nil {
		w.check(w.editor.cmd.Process.Kill())
	}
	w.stop()
}

func indent(text string) string { return prefixLines("  ", text) }

func prefixLines(prefix, text string) string {
	var lines strings.Builder
	for line := range strings.Lines(text) {
		lines.WriteString(strings.TrimRight(prefix+line, " \n") + "\n")
	}
	return lines.String()
}
