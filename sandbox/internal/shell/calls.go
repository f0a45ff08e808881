package shell

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// call checks a simple command, and whatever that runs in turn.
func (a *analyzer) call(args []string, in string) string {
	a.depth++
	defer func() { a.depth-- }()
	if len(args) == 0 || !a.spend(len(args)) {
		return unknown
	}
	a.checkCode(args[0])
	for _, r := range a.deny {
		if r.denies(args, wordMatches) {
			a.forbid(fmt.Sprintf("it matches the deny rule %q", strings.Join(r, " ")))
		}
		a.unsure = a.unsure || r.denies(args, func(want, got string) bool { return isUnknown(got) || wordMatches(want, got) })
	}
	name := programName(args[0])
	a.checkDefaults(name, args[1:], in)

	out, transparent := a.run(name, args[1:], in)
	switch {
	case slices.ContainsFunc(a.allow, func(r rule) bool { return r.allows(args) }):
		a.allowed = true
	case !transparent || !isSystemProgram(args[0]):
		a.unsure = true
	}
	return out
}

func isSystemProgram(program string) bool {
	dir, _ := path.Split(program)
	return program == dir+programName(program) &&
		slices.Contains([]string{"", "/bin/", "/usr/bin/", "/usr/local/bin/", "/opt/homebrew/bin/"}, dir)
}

// run follows what a program does with its arguments and its input. A program
// is transparent if it does nothing but run a command that has been checked.
func (a *analyzer) run(name string, args []string, in string) (out string, transparent bool) {
	if w, ok := wrapperNamed(name); ok {
		return a.unwrap(name, w, args, in)
	}
	switch strings.TrimRight(name, "0123456789.") {
	case "sh", "bash", "dash", "zsh", "ksh", "mksh", "ash", "fish", "csh", "tcsh":
		return a.shell(args, in)
	case "python", "perl", "ruby", "node", "php", "lua", "source", "":
		a.interpreter(args, in)
	case "cmd", "powershell", "pwsh":
		if i := slices.IndexFunc(args, isCommandFlag); i >= 0 {
			return a.script(strings.Join(args[i+1:], " "), in), false
		}
		a.interpreter(args, in)
	case "iex", "invoke-expression":
		a.checkCode(derived(append(args, in)...))
	case "eval":
		return a.script(strings.Join(args, " "), in), false
	case "trap":
		if actions := operands(args); len(actions) > 1 {
			a.script(actions[0], in)
		}
	case "find":
		a.find(args)
	case "cd", "pushd":
		a.dir = a.resolve(append(operands(args), a.home)[0])
	case "read":
		for _, variable := range operands(args) {
			a.assign(variable, derived(in))
		}
	default:
		return outputOf(name, args, in), false
	}
	return derived(in), false
}

func isCommandFlag(arg string) bool {
	return slices.Contains([]string{"/c", "-c", "-command"}, strings.ToLower(arg))
}

// outputOf says what is known of a program's output.
func outputOf(name string, args []string, in string) string {
	switch name {
	case "echo", "printf":
		for len(args) > 0 && isOption(args[0]) {
			args = args[1:]
		}
		if name == "printf" && len(args) > 1 {
			return strings.Join(args[1:], "\n")
		}
		return strings.ReplaceAll(strings.Join(args, " "), `\n`, "\n")
	case "cat":
		if len(operands(args)) == 0 {
			return in
		}
	case "curl", "wget", "fetch", "http", "https", "iwr", "irm", "invoke-webrequest", "invoke-restmethod":
		return downloaded
	case "nc", "ncat", "netcat", "socat", "telnet":
		return fromSocket
	case "pgrep", "pidof", "ps":
		if !selectsByID(name, args) {
			return foundByName
		}
	}
	return derived(derived(args...), in)
}

// selectsByID reports whether ps, pgrep or pkill is told which process, parent,
// group or session it is about.
func selectsByID(name string, args []string) bool {
	if name == "ps" {
		return slices.ContainsFunc(args, func(arg string) bool { return arg == "-p" || arg == "--pid" || arg == "--ppid" })
	}
	return hasAnyOption(slices.DeleteFunc(slices.Clone(args), isSignalName), "-P", "--parent", "-g", "-F", "--pidfile")
}

func isSignalName(arg string) bool {
	return len(arg) > 3 && strings.Trim(arg, "-ABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}

// shell follows a shell to its commands: an argument, its input or a file.
func (a *analyzer) shell(args []string, in string) (out string, transparent bool) {
	defer func(dir string) { a.dir = dir }(a.dir)
	var short []byte
	transparent = true
	for len(args) > 0 && (strings.HasPrefix(args[0], "-") || strings.HasPrefix(args[0], "+")) {
		option := args[0]
		args = args[1:]
		if option == "--" || option == "-" {
			break
		}
		if strings.HasPrefix(option, "--") {
			transparent = transparent && option == "--login"
		} else {
			short = append(short, option[1:]...)
		}
		takesValue := option == "--rcfile" || option == "--init-file" || strings.HasSuffix(strings.ToLower(option), "o")
		if takesValue && len(args) > 0 {
			args = args[1:]
		}
	}
	letters := string(short)
	transparent = transparent && strings.Trim(letters, "celuox") == ""
	switch {
	case strings.Contains(letters, "n"): // only checks the syntax
	case strings.Contains(letters, "c") && len(args) > 0:
		for i, arg := range args[1:] {
			a.assign(fmt.Sprint(i), arg)
		}
		return a.script(args[0], in), transparent
	case strings.Contains(letters, "s") || len(args) == 0 || args[0] == "/dev/stdin":
		a.script(in, unknown)
		if isUnknown(in) {
			return shellOutput, false
		}
	default:
		a.checkCode(args[0])
	}
	return derived(in), false
}

// interpreter checks where a program in another language comes from.
func (a *analyzer) interpreter(args []string, in string) {
	i := slices.IndexFunc(args, func(arg string) bool { return !isOption(arg) })
	switch {
	case i < 0 || args[i] == "-" || args[i] == "/dev/stdin":
		if !slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-m") }) {
			a.checkCode(in)
		}
	case strings.Trim(args[i], standIns) == "":
		a.checkCode(args[i])
	case strings.Contains(strings.ToLower(args[i]), "socket") && containsAny(args[i], "pty.spawn", "dup2", "/bin/sh", "/bin/bash"):
		a.forbid(reverseShell)
	}
}

func (a *analyzer) find(args []string) {
	for len(args) > 0 && slices.Contains([]string{"-H", "-L", "-P"}, args[0]) {
		args = args[1:]
	}
	// Without a test of names, what is found is all that lies in the first place.
	found := unknown
	if len(args) > 0 && !containsAny(strings.Join(args[1:], " "), "name ", "path ", "regex ", "-empty") {
		found = path.Join(args[0], "*")
		if isOption(args[0]) {
			found = "*"
		}
	}
	for i := 0; i < len(args); i++ {
		switch args[i] {
		case "-delete":
			a.checkTrees([]string{found})
		case "-exec", "-execdir", "-ok", "-okdir":
			var command []string
			for i++; i < len(args) && args[i] != ";" && args[i] != "+"; i++ {
				if command = append(command, strings.ReplaceAll(args[i], "{}", unknown)); args[i] == "{}" {
					command[len(command)-1] = found
				}
			}
			a.call(command, unknown)
		}
	}
}

// A wrapper is a program whose last arguments are a command.
type wrapper struct {
	valued   string // the options that take a value, separated by spaces
	operands int    // before the command
}

func wrapperNamed(name string) (wrapper, bool) {
	switch name {
	case "command", "builtin", "nohup", "setsid", "busybox", "unbuffer", "caffeinate":
		return wrapper{}, true
	case "env":
		return wrapper{valued: "-u -C -P --unset --chdir"}, true
	case "exec":
		return wrapper{valued: "-a"}, true
	case "nice", "ionice", "watch":
		return wrapper{valued: "-n -c --adjustment --interval"}, true
	case "time":
		return wrapper{valued: "-f -o --format --output"}, true
	case "stdbuf", "strace":
		return wrapper{valued: "-i -o -e"}, true
	case "timeout", "gtimeout":
		return wrapper{valued: "-k -s --kill-after --signal", operands: 1}, true
	case "flock", "taskset", "chrt":
		return wrapper{valued: "-w -E --timeout", operands: 1}, true
	case "xargs":
		return wrapper{valued: "-a -d -E -I -J -L -n -P -s --max-args --max-procs --delimiter"}, true
	}
	return wrapper{}, false
}

// unwrap checks the command that a wrapper runs.
func (a *analyzer) unwrap(name string, w wrapper, args []string, in string) (out string, transparent bool) {
	transparent = slices.Contains([]string{"env", "command", "exec", "nice", "time", "timeout"}, name)
	for len(args) > 0 {
		arg := args[0]
		variable, value, assigns := strings.Cut(arg, "=")
		switch {
		case name == "command" && (arg == "-v" || arg == "-V"):
			return unknown, false
		case name == "env" && (strings.HasPrefix(arg, "-S") || variable == "--split-string"):
			first := strings.TrimLeft(strings.TrimPrefix(strings.TrimPrefix(arg, "-S"), "--split-string"), "=")
			return a.script("env "+first+" "+strings.Join(args[1:], " "), in), false
		case name == "flock" && arg == "-c", name == "watch" && !isOption(arg):
			return a.script(strings.TrimPrefix(strings.Join(args, " "), "-c"), in), false
		case strings.HasPrefix(arg, "-"):
			transparent = false
			if len(args) > 1 && slices.Contains(strings.Fields(w.valued), arg) {
				args = args[1:]
			}
		case name == "env" && assigns:
			a.assign(variable, value)
		case w.operands > 0:
			w.operands--
			transparent = transparent && !isUnknown(arg)
		case name == "xargs":
			return a.call(slices.Concat(args, strings.Fields(in)), unknown), false
		default:
			return a.call(args, in), transparent
		}
		args = args[1:]
	}
	return unknown, false
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
