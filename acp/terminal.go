package acp

import (
	"context"
	"math"
)

// Terminals runs commands for the agent. An implementation keeps each session's
// terminals apart, and ends them with the session.
type Terminals interface {
	// Create starts a command and returns at once. The command outlives ctx.
	Create(ctx context.Context, session string, c TerminalCommand) (id string, err error)
	Output(session, id string) (TerminalOutput, error)
	Wait(ctx context.Context, session, id string) (Exit, error)
	// Kill ends the command; its output can still be read.
	Kill(session, id string) error
	// Release ends the command and forgets the terminal.
	Release(session, id string) error
}

// A TerminalCommand is what the agent wants run.
type TerminalCommand struct {
	Command     string   // a program; with no Args, some agents send a whole shell line
	Args, Env   []string // Env holds NAME=value
	Dir         string   // empty for the session's directory
	OutputLimit int      // how many of the last bytes to keep; zero leaves it to the client
}

// TerminalOutput is what a command has written so far.
type TerminalOutput struct {
	Text      string
	Truncated bool
	Exit      *Exit // nil while it runs
}

// An Exit is how a command ended.
type Exit struct {
	Code   int
	Signal string // if set, Code is not used
}

func (e Exit) wire() object {
	if e.Signal != "" {
		return object{"exitCode": nil, "signal": e.Signal}
	}
	return object{"exitCode": uint32(e.Code), "signal": nil}
}

type wireTerminalRequest struct {
	Session string     `json:"sessionId"`
	ID      string     `json:"terminalId"`
	Command string     `json:"command"`
	Args    []string   `json:"args"`
	Env     []wirePair `json:"env"`
	Dir     string     `json:"cwd"`
	Limit   integer    `json:"outputByteLimit"`
}

func (c *Conn) terminal(method string, params []byte) (task, error) {
	var r wireTerminalRequest
	if err := decode(params, &r); err != nil {
		return task{}, invalidParams("%v", err)
	}
	from, err := c.requester(r.Session)
	if err != nil {
		return task{}, err
	}
	terminals := c.client.Terminals
	r.Session = from.session
	scope := c.life
	if method == "terminal/create" {
		scope = from.turn.questions // The client may ask the user first.
	}
	return task{scope, func(ctx context.Context) (object, error) {
		switch method {
		case "terminal/create":
			return r.create(ctx, terminals)
		case "terminal/output":
			out, err := terminals.Output(r.Session, r.ID)
			result := object{"output": out.Text, "truncated": out.Truncated}
			if out.Exit != nil {
				result["exitStatus"] = out.Exit.wire()
			}
			return result, err
		case "terminal/wait_for_exit":
			exit, err := terminals.Wait(ctx, r.Session, r.ID)
			return exit.wire(), err
		case "terminal/kill":
			return object{}, terminals.Kill(r.Session, r.ID)
		default:
			return object{}, terminals.Release(r.Session, r.ID)
		}
	}}, nil
}

func (r *wireTerminalRequest) create(ctx context.Context, terminals Terminals) (object, error) {
	if r.Command == "" {
		return nil, invalidParams("the request has no command")
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	command := TerminalCommand{Command: r.Command, Args: r.Args, Dir: r.Dir, OutputLimit: int(min(max(r.Limit, 0), math.MaxInt32))}
	command.Args = withoutChangeOfDir(command)
	for _, v := range r.Env {
		command.Env = append(command.Env, v.Name+"="+v.Value)
	}
	id, err := terminals.Create(ctx, r.Session, command)
	return object{"terminalId": id}, err
}
