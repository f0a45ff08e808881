package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Text that only running a command would reveal is stood in for by one of these
// noncharacters, which says where it came from. They travel through words,
// variables and pipes as the text would.
const (
	unknown     = "\uFDD0"
	downloaded  = "\uFDD1"
	fromSocket  = "\uFDD2"
	foundByName = "\uFDD3" // process ids
	shellOutput = "\uFDD4" // of a shell that takes its commands from its input

	standIns = unknown + downloaded + fromSocket + foundByName + shellOutput
)

const (
	maxScript    = 1 << 20 // bytes in one script
	maxWork      = 8 << 20 // bytes parsed and expanded in all
	maxUnwrapped = 32      // commands within commands
	maxFields    = 64      // followed from one word, such as {1..1000}
	maxValue     = 4 << 10 // followed in one variable
)

func isUnknown(text string) bool { return strings.ContainsAny(text, standIns) }

// derived stands in for text that is made from other texts.
func derived(from ...string) string {
	return unknown + strings.Map(func(standIn rune) rune {
		if slices.ContainsFunc(from, func(source string) bool { return strings.ContainsRune(source, standIn) }) {
			return standIn
		}
		return -1
	}, standIns[len(unknown):])
}

// An analyzer follows one command line in order. Its methods take the standard
// input of a piece of syntax and return its standard output.
type analyzer struct {
	*Rules
	vars   map[string]string
	dir    string // where a cd has led, if that is known
	socket bool   // whether a descriptor has been opened on the network
	depth  int
	work   int

	denial  string
	unsure  bool // something is not covered by an allow rule
	allowed bool // something is
}

func newAnalyzer(r *Rules) *analyzer {
	return &analyzer{Rules: r, vars: map[string]string{"HOME": r.home, "USER": path.Base(r.home)}}
}

func (a *analyzer) forbid(reason string) { a.denial = cmp.Or(a.denial, reason) }

// spend accounts for work, and reports whether there is reason to go on.
func (a *analyzer) spend(bytes int) bool {
	if a.work += bytes; a.work > maxWork || a.depth > maxUnwrapped {
		a.forbid(tooComplex)
	}
	return a.denial == ""
}

func (a *analyzer) script(text, in string) string {
	a.checkCode(text)
	if len(text) > maxScript {
		a.forbid(tooComplex)
	}
	if !a.spend(len(text)) {
		return unknown
	}
	a.unsure = a.unsure || isUnknown(text)
	// A shell runs the statements that come before a syntax error.
	var stmts []*syntax.Stmt
	for stmt, err := range syntax.NewParser().StmtsSeq(strings.NewReader(text)) {
		if err != nil {
			a.unsure = true
			break
		}
		stmts = append(stmts, stmt)
	}
	return a.list(stmts, in)
}

func (a *analyzer) list(stmts []*syntax.Stmt, in string) string {
	if len(stmts) == 1 {
		return a.stmt(stmts[0], in)
	}
	out := unknown
	for _, stmt := range stmts {
		out = derived(out, a.stmt(stmt, in))
	}
	return out
}

func (a *analyzer) stmt(s *syntax.Stmt, in string) string {
	if !a.spend(len(in)) {
		return unknown
	}
	for _, r := range s.Redirs {
		in = a.redirect(r, in)
	}
	switch cmd := s.Cmd.(type) {
	case nil:
		return unknown
	case *syntax.CallExpr:
		for _, assign := range cmd.Assigns {
			a.assignment(assign)
		}
		return a.call(a.fields(cmd.Args...), in)
	case *syntax.BinaryCmd:
		left := a.stmt(cmd.X, in)
		if cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll {
			return a.stmt(cmd.Y, left)
		}
		return derived(left, a.stmt(cmd.Y, in))
	case *syntax.Block:
		return a.list(cmd.Stmts, in)
	case *syntax.Subshell:
		defer func(dir string) { a.dir = dir }(a.dir)
		return a.list(cmd.Stmts, in)
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			return a.stmt(cmd.Stmt, in)
		}
	}
	return a.compound(s.Cmd, in)
}

// compound checks every statement within a node that is too involved to be
// allowed, such as a loop, a function or arithmetic.
func (a *analyzer) compound(node syntax.Node, in string) string {
	a.unsure = true
	out := unknown
	syntax.Walk(node, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			out = derived(out, a.stmt(node, in))
		case *syntax.Assign:
			a.assignment(node)
		case *syntax.WordIter:
			items := a.fields(node.Items...)
			if len(items) != 1 {
				items = []string{derived(items...)}
			}
			a.assign(node.Name.Value, items[0])
		default:
			return true
		}
		return false
	})
	return out
}

func (a *analyzer) redirect(r *syntax.Redirect, in string) string {
	if r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc {
		return a.document(r.Hdoc)
	}
	target := strings.Join(a.fields(r.Word), " ")
	a.unsure = a.unsure || r.N != nil && strings.HasPrefix(r.N.Value, "{") // sets a variable
	isDescriptor := (r.Op == syntax.DplIn || r.Op == syntax.DplOut) && strings.Trim(target, "0123456789-") == ""
	switch {
	case r.Op == syntax.WordHdoc:
		return target
	case strings.HasPrefix(target, "/dev/tcp/"), strings.HasPrefix(target, "/dev/udp/"):
		a.socket, a.unsure = true, true
		return fromSocket
	case isDescriptor && a.socket && r.Op == syntax.DplIn:
		return fromSocket
	case r.Op == syntax.RdrIn:
		return derived(target)
	case !isDescriptor && target != "/dev/null":
		a.unsure = true
		a.checkWrite(target)
	}
	return in
}

func (a *analyzer) document(body *syntax.Word) string {
	if body == nil {
		return ""
	}
	text, err := expand.Document(a.config(), &syntax.Word{Parts: a.static(body.Parts)})
	if err != nil {
		return unknown
	}
	return text
}

func (a *analyzer) assignment(n *syntax.Assign) {
	value := unknown
	if n.Value != nil {
		value = strings.Join(a.fields(n.Value), " ")
	}
	if n.Array != nil {
		a.compound(n.Array, unknown)
	}
	if n.Index != nil {
		a.compound(n.Index, unknown)
	}
	if n.Append {
		value = derived(value)
	}
	if n.Name != nil && !n.Naked {
		a.assign(n.Name.Value, value)
	}
}

// assign notes a variable. Most variables can change what an allowed program
// runs, so setting any but a few takes a line out of the allow rules.
func (a *analyzer) assign(name, value string) {
	switch name {
	case "CI", "TERM", "NO_COLOR", "FORCE_COLOR", "LANG", "LC_ALL", "TZ", "CLAUDECODE",
		"CGO_ENABLED", "GOOS", "GOARCH", "NODE_ENV", "RUST_BACKTRACE", "RUST_LOG", "PYTHONUNBUFFERED":
		a.unsure = a.unsure || isUnknown(value)
	default:
		a.unsure = true
	}
	if len(value) > maxValue {
		value = derived(value)
	}
	a.vars[name] = value
}

// fields expands words as a shell would, but for globs.
func (a *analyzer) fields(words ...*syntax.Word) []string {
	var fields []string
	for _, word := range words {
		word = &syntax.Word{Parts: a.static(word.Parts)}
		if !a.spend(0) {
			break
		}
		end := len(fields) + maxFields
		for field, err := range expand.FieldsSeq(a.config(), word) {
			if err != nil || len(fields) == end || !a.spend(len(field)+1) {
				fields, a.unsure = append(fields, unknown), true
				break
			}
			fields = append(fields, field)
		}
	}
	return fields
}

func (a *analyzer) config() *expand.Config {
	return &expand.Config{Env: expand.FuncEnviron(func(name string) string {
		if user, ok := strings.CutPrefix(name, "HOME "); ok { // as in ~user
			return path.Join(path.Dir(a.home), user)
		}
		if name == "IFS" {
			return ""
		}
		return cmp.Or(a.vars[name], unknown)
	})}
}

// static checks the commands within a word, and puts stand-ins in place of all
// expansions but plain variables.
func (a *analyzer) static(parts []syntax.WordPart) []syntax.WordPart {
	static := make([]syntax.WordPart, len(parts))
	for i, part := range parts {
		standIn := func(text string) { static[i] = &syntax.SglQuoted{Value: derived(text)} }
		switch part := part.(type) {
		case *syntax.Lit, *syntax.SglQuoted:
			static[i] = part
		case *syntax.DblQuoted:
			static[i] = &syntax.DblQuoted{Parts: a.static(part.Parts)}
		case *syntax.CmdSubst:
			standIn(a.substitution(part.Stmts))
		case *syntax.ProcSubst:
			standIn(a.substitution(part.Stmts))
		case *syntax.ParamExp:
			if !isPlain(part) {
				standIn(a.compound(part, unknown))
			} else if value := a.vars[part.Param.Value]; value == "" {
				standIn("")
			} else {
				a.spend(len(value))
				static[i] = &syntax.ParamExp{Param: part.Param}
			}
		default:
			standIn(a.compound(part, unknown))
		}
	}
	return static
}

func (a *analyzer) substitution(stmts []*syntax.Stmt) string {
	defer func(dir string) { a.dir = dir }(a.dir)
	return a.list(stmts, unknown)
}

// isPlain reports whether p is $NAME, ${NAME} or ${NAME:?}.
func isPlain(p *syntax.ParamExp) bool {
	return p.Param != nil && !p.Excl && !p.Length && p.Index == nil && p.Slice == nil && p.Repl == nil &&
		(p.Exp == nil || p.Exp.Op == syntax.ErrorUnsetOrNull && p.Exp.Word == nil)
}
