package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sourcegraph/conc"
)

const (
	defaultOutputLimit = 1 << 20
	maxOutputLimit     = 16 << 20
	maxTerminals       = 64
)

// ErrNoTerminal means that an id is unknown to a [Terminals], or was released.
var ErrNoTerminal = errors.New("no such terminal")

var errTerminalsClosed = errors.New("the session's terminals are closed")

// TerminalOptions holds what the commands of one [Terminals] have in common.
type TerminalOptions struct {
	Dir       string     // commands start in or below it; as they see it
	Env       []string   // the environment that each command's own is added to
	Container *Container // may be nil
}

// A TerminalCommand is an agent's request to run a command.
type TerminalCommand struct {
	// Command is a program if there are Args, and otherwise a line of shell.
	Command string
	Args    []string
	// Env holds more variables, as "NAME=value".
	Env []string
	// Dir is absolute or relative to [TerminalOptions].Dir.
	Dir string
	// OutputLimit is how many bytes of output are kept: 1 MiB if it is not
	// positive, and never more than 16 MiB.
	OutputLimit int
}

// TerminalOutput is the state of a terminal.
type TerminalOutput struct {
	Text      string // the end of standard output and error, as valid UTF-8
	Truncated bool   // whether earlier text was dropped
	Exit      *Exit  // nil while the command runs
}

// Terminals runs the commands of one session, at most 64 at a time. A command
// has no input, and what it leaves in the background ends when it exits. All
// methods are safe for concurrent use.
type Terminals struct {
	options TerminalOptions

	mu     sync.Mutex
	open   map[string]*Process
	closed bool
}

// NewTerminals returns an empty set, which the caller must close.
func NewTerminals(options TerminalOptions) *Terminals {
	return &Terminals{options: options, open: map[string]*Process{}}
}

// Create starts a command and returns its terminal's id. The error wraps
// [ErrOutside] if its directory is out of bounds. To judge the command first,
// use [Rules.Terminal].
func (t *Terminals) Create(c TerminalCommand) (id string, err error) {
	if strings.TrimSpace(c.Command) == "" {
		return "", errors.New("the command is empty")
	}
	command := Command{
		Args:      append([]string{c.Command}, c.Args...),
		Env:       slices.Concat(t.options.Env, c.Env),
		Container: t.options.Container,
	}
	if command.Dir, err = t.confine(c.Dir); err != nil {
		return "", err
	}
	if len(c.Args) == 0 {
		command.Args = command.shell(c.Command)
	}
	limit := min(cmp.Or(max(c.OutputLimit, 0), defaultOutputLimit), maxOutputLimit)

	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.closed:
		return "", errTerminalsClosed
	case len(t.open) == maxTerminals:
		return "", fmt.Errorf("%d terminals are open: release one first", maxTerminals)
	}
	p, err := start(command, &tail{limit: limit}, true)
	if err != nil {
		return "", err
	}
	p.Stdin.Close()
	id = "term-" + strings.ToLower(rand.Text()[:10])
	t.open[id] = p
	return id, nil
}

// confine returns the directory that a command asked for, as it will see it.
func (t *Terminals) confine(dir string) (string, error) {
	container := t.options.Container
	root, err := RealPath(container.source(t.options.Dir))
	if err != nil {
		return "", err
	}
	target, err := RealPath(container.source(from(t.options.Dir, dir)))
	if err != nil {
		return "", pathError("run in", dir, err)
	}
	rel, ok := within(root, target)
	if !ok {
		return "", pathError("run in", dir, ErrOutside)
	}
	return from(t.options.Dir, rel), nil
}

// Output returns what a command has written so far, and how it ended if it has.
func (t *Terminals) Output(id string) (TerminalOutput, error) {
	var out TerminalOutput
	p, err := t.find(id)
	if err != nil {
		return out, err
	}
	select {
	case <-p.Done():
		out.Exit = new(p.Wait())
	default:
	}
	out.Text, out.Truncated = p.stderr.text(out.Exit != nil)
	return out, nil
}

// Wait waits for a command to exit. After that its output is complete.
func (t *Terminals) Wait(ctx context.Context, id string) (Exit, error) {
	p, err := t.find(id)
	if err != nil {
		return Exit{}, err
	}
	select {
	case <-p.Done():
		return p.Wait(), nil
	case <-ctx.Done():
		return Exit{}, context.Cause(ctx)
	}
}

// Kill ends a command's whole tree. Its id stays valid.
func (t *Terminals) Kill(id string) error {
	p, err := t.find(id)
	if err == nil {
		p.Kill()
	}
	return err
}

// Release ends a command's whole tree and forgets its id.
func (t *Terminals) Release(id string) error {
	err := t.Kill(id)
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.open, id)
	return err
}

// KillAll ends every command's whole tree. Their ids stay valid.
func (t *Terminals) KillAll() {
	t.mu.Lock()
	all := slices.Collect(maps.Values(t.open))
	t.mu.Unlock()

	var killers conc.WaitGroup
	for _, p := range all {
		killers.Go(func() { p.Kill() })
	}
	killers.Wait()
}

// Close releases every terminal, and refuses new ones.
func (t *Terminals) Close() {
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()

	t.KillAll()

	t.mu.Lock()
	clear(t.open)
	t.mu.Unlock()
}

func (t *Terminals) find(id string) (*Process, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p, ok := t.open[id]; ok {
		return p, nil
	}
	return nil, fmt.Errorf("%w: %q", ErrNoTerminal, id)
}
