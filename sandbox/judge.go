package sandbox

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

// A judge follows one command line in order. Its methods take the standard
// input of a piece of syntax and return its standard output.
type judge struct {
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

func newJudge(r *Rules) *judge {
	return &judge{Rules: r, vars: map[string]string{"HOME": r.home, "USER": path.Base(r.home)}}
}

func (j *judge) verdict() Verdict {
	switch {
	case j.denial != "":
		return Verdict{Denied, j.denial}
	case j.allowed && !j.unsure:
		return Verdict{Decision: Allowed}
	}
	return Verdict{}
}

func (j *judge) forbid(reason string) { j.denial = cmp.Or(j.denial, reason) }

// spend accounts for work, and reports whether there is reason to go on.
func (j *judge) spend(bytes int) bool {
	if j.work += bytes; j.work > maxWork || j.depth > maxUnwrapped {
		j.forbid(tooComplex)
	}
	return j.denial == ""
}

func (j *judge) script(text, in string) string {
	j.checkCode(text)
	if len(text) > maxScript {
		j.forbid(tooComplex)
	}
	if !j.spend(len(text)) {
		return unknown
	}
	j.unsure = j.unsure || isUnknown(text)
	// A shell runs the statements that come before a syntax error.
	var stmts []*syntax.Stmt
	for stmt, err := range syntax.NewParser().StmtsSeq(strings.NewReader(text)) {
		if err != nil {
			j.unsure = true
			break
		}
		stmts = append(stmts, stmt)
	}
	return j.list(stmts, in)
}

func (j *judge) list(stmts []*syntax.Stmt, in string) string {
	if len(stmts) == 1 {
		return j.stmt(stmts[0], in)
	}
	out := unknown
	for _, stmt := range stmts {
		out = derived(out, j.stmt(stmt, in))
	}
	return out
}

func (j *judge) stmt(s *syntax.Stmt, in string) string {
	if !j.spend(len(in)) {
		return unknown
	}
	for _, r := range s.Redirs {
		in = j.redirect(r, in)
	}
	switch cmd := s.Cmd.(type) {
	case nil:
		return unknown
	case *syntax.CallExpr:
		for _, a := range cmd.Assigns {
			j.assignment(a)
		}
		return j.call(j.fields(cmd.Args...), in)
	case *syntax.BinaryCmd:
		left := j.stmt(cmd.X, in)
		if cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll {
			return j.stmt(cmd.Y, left)
		}
		return derived(left, j.stmt(cmd.Y, in))
	case *syntax.Block:
		return j.list(cmd.Stmts, in)
	case *syntax.Subshell:
		defer func(dir string) { j.dir = dir }(j.dir)
		return j.list(cmd.Stmts, in)
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			return j.stmt(cmd.Stmt, in)
		}
	}
	return j.compound(s.Cmd, in)
}

// compound judges every statement within a node that is too involved to be
// allowed, such as a loop, a function or arithmetic.
func (j *judge) compound(node syntax.Node, in string) string {
	j.unsure = true
	out := unknown
	syntax.Walk(node, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			out = derived(out, j.stmt(node, in))
		case *syntax.Assign:
			j.assignment(node)
		case *syntax.WordIter:
			items := j.fields(node.Items...)
			if len(items) != 1 {
				items = []string{derived(items...)}
			}
			j.assign(node.Name.Value, items[0])
		default:
			return true
		}
		return false
	})
	return out
}

func (j *judge) redirect(r *syntax.Redirect, in string) string {
	if r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc {
		return j.document(r.Hdoc)
	}
	target := strings.Join(j.fields(r.Word), " ")
	j.unsure = j.unsure || r.N != nil && strings.HasPrefix(r.N.Value, "{") // sets a variable
	isDescriptor := (r.Op == syntax.DplIn || r.Op == syntax.DplOut) && strings.Trim(target, "0123456789-") == ""
	switch {
	case r.Op == syntax.WordHdoc:
		return target
	case strings.HasPrefix(target, "/dev/tcp/"), strings.HasPrefix(target, "/dev/udp/"):
		j.socket, j.unsure = true, true
		return fromSocket
	case isDescriptor && j.socket && r.Op == syntax.DplIn:
		return fromSocket
	case r.Op == syntax.RdrIn:
		return derived(target)
	case !isDescriptor && target != "/dev/null":
		j.unsure = true
		j.checkWrite(target)
	}
	return in
}

func (j *judge) document(body *syntax.Word) string {
	if body == nil {
		return ""
	}
	text, err := expand.Document(j.config(), &syntax.Word{Parts: j.static(body.Parts)})
	if err != nil {
		return unknown
	}
	return text
}

func (j *judge) assignment(a *syntax.Assign) {
	value := unknown
	if a.Value != nil {
		value = strings.Join(j.fields(a.Value), " ")
	}
	if a.Array != nil {
		j.compound(a.Array, unknown)
	}
	if a.Index != nil {
		j.compound(a.Index, unknown)
	}
	if a.Append {
		value = derived(value)
	}
	if a.Name != nil && !a.Naked {
		j.assign(a.Name.Value, value)
	}
}

// assign notes a variable. Most variables can change what an allowed program
// runs, so setting any but a few takes a line out of the allow rules.
func (j *judge) assign(name, value string) {
	switch name {
	case "CI", "TERM", "NO_COLOR", "FORCE_COLOR", "LANG", "LC_ALL", "TZ", "CLAUDECODE",
		"CGO_ENABLED", "GOOS", "GOARCH", "NODE_ENV", "RUST_BACKTRACE", "RUST_LOG", "PYTHONUNBUFFERED":
		j.unsure = j.unsure || isUnknown(value)
	default:
		j.unsure = true
	}
	if len(value) > maxValue {
		value = derived(value)
	}
	j.vars[name] = value
}

// fields expands words as a shell would, but for globs.
func (j *judge) fields(words ...*syntax.Word) []string {
	var fields []string
	for _, word := range words {
		word = &syntax.Word{Parts: j.static(word.Parts)}
		if !j.spend(0) {
			break
		}
		end := len(fields) + maxFields
		for field, err := range expand.FieldsSeq(j.config(), word) {
			if err != nil || len(fields) == end || !j.spend(len(field)+1) {
				fields, j.unsure = append(fields, unknown), true
				break
			}
			fields = append(fields, field)
		}
	}
	return fields
}

func (j *judge) config() *expand.Config {
	return &expand.Config{Env: expand.FuncEnviron(func(name string) string {
		if user, ok := strings.CutPrefix(name, "HOME "); ok { // as in ~user
			return path.Join(path.Dir(j.home), user)
		}
		if name == "IFS" {
			return ""
		}
		return cmp.Or(j.vars[name], unknown)
	})}
}

// static judges the commands within a word, and puts stand-ins in place of all
// expansions but plain variables.
func (j *judge) static(parts []syntax.WordPart) []syntax.WordPart {
	static := make([]syntax.WordPart, len(parts))
	for i, part := range parts {
		standIn := func(text string) { static[i] = &syntax.SglQuoted{Value: derived(text)} }
		switch part := part.(type) {
		case *syntax.Lit, *syntax.SglQuoted:
			static[i] = part
		case *syntax.DblQuoted:
			static[i] = &syntax.DblQuoted{Parts: j.static(part.Parts)}
		case *syntax.CmdSubst:
			standIn(j.substitution(part.Stmts))
		case *syntax.ProcSubst:
			standIn(j.substitution(part.Stmts))
		case *syntax.ParamExp:
			if !isPlain(part) {
				standIn(j.compound(part, unknown))
			} else if value := j.vars[part.Param.Value]; value == "" {
				standIn("")
			} else {
				j.spend(len(value))
				static[i] = &syntax.ParamExp{Param: part.Param}
			}
		default:
			standIn(j.compound(part, unknown))
		}
	}
	return static
}

func (j *judge) substitution(stmts []*syntax.Stmt) string {
	defer func(dir string) { j.dir = dir }(j.dir)
	return j.list(stmts, unknown)
}

// isPlain reports whether p is $NAME, ${NAME} or ${NAME:?}.
func isPlain(p *syntax.ParamExp) bool {
	return p.Param != nil && !p.Excl && !p.Length && p.Index == nil && p.Slice == nil && p.Repl == nil &&
		(p.Exp == nil || p.Exp.Op == syntax.ErrorUnsetOrNull && p.Exp.Word == nil)
}
