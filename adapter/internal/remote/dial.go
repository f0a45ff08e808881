package remote

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/remote/wire"
	"acpbridge/sandbox"
)

const (
	// leavePatience is how long a command has to clean up once its input has ended, as kubectl
	// does by deleting the pod. It has that long even if the bridge is killed.
	leavePatience = 20 * time.Second
	exitPatience  = time.Second
	promptPause   = 500 * time.Millisecond // after which an unanswered question is taken for a prompt
)

// A connection is one run of a remote's command.
type connection struct {
	*wire.Conn
	remote   config.Remote
	command  *sandbox.Process
	cleanUp  func()
	greeting wire.Greeting
	closed   sync.Once
}

func withID(words []string, id string) (filled []string) {
	for _, word := range words {
		filled = append(filled, strings.ReplaceAll(word, "{id}", id))
	}
	return filled
}

// dial appends only plain words to the command, which mean the same with a far shell and without.
func dial(ctx context.Context, o Options, timeout time.Duration) (*connection, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%w within %v", errNoAnswer, timeout))
	defer cancel()
	id := strings.ToLower(rand.Text()[:12])
	cleanUp := prepareCleanup(o, id)
	// The command has no terminal, so with this ssh has no way to ask for a password.
	command, err := sandbox.Start(sandbox.Command{
		Args: append(withID(o.Remote.Command, id), o.Remote.Program, wire.Command),
		Dir:  o.Home, Env: append(os.Environ(), "SSH_ASKPASS_REQUIRE=never"), Grace: leavePatience,
	})
	if err != nil {
		cleanUp()
		return nil, unreachable{fmt.Errorf("cannot reach %s: %w; mend command under [remotes.%[1]s]", o.Remote.Name, err)}
	}
	c := &connection{remote: o.Remote, command: command, cleanUp: cleanUp}
	r := bufio.NewReader(command.Stdout)
	var banner tail
	if err := c.greet(ctx, r, o.Version, &banner); err != nil {
		cleanUp()
		return nil, unreachable{fmt.Errorf("cannot reach %s: %w", o.Remote.Name, c.explain(err, banner.String()))}
	}
	c.Conn = wire.Near(r, command.Stdin)
	if g := c.greeting; g.Protocol != wire.Protocol {
		c.close()
		return nil, unreachable{fmt.Errorf("cannot use %s: %s there is version %s, which speaks protocol %d, and this one is %s and speaks %d; "+
			"install the same version on both", o.Remote.Name, o.Remote.Program, g.Version, g.Protocol, o.Version, wire.Protocol)}
	}
	return c, nil
}

// greet exchanges greetings. If that fails, the command has ended.
func (c *connection) greet(ctx context.Context, r *bufio.Reader, version string, banner *tail) (err error) {
	_ = wire.Greet(c.command.Stdin, wire.NearEnd, version) // If the command has ended, reading tells more.
	read := make(chan error, 1)
	go func() {
		var err error
		c.greeting, err = wire.ReadGreeting(r, wire.FarEnd, banner)
		read <- err
	}()
	var said [2]string
	for err == nil {
		select {
		case err = <-read:
			if err != nil {
				c.abandon(errors.Is(err, io.EOF))
			}
			return err
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-time.After(promptPause):
			before := said
			said = [2]string{banner.String(), c.command.Stderr()}
			if said == before && (promptText().MatchString(said[0]) || promptText().MatchString(said[1])) {
				err = errPrompt
			}
		}
	}
	c.abandon(false)
	<-read
	return err
}

// abandon ends a command that has not greeted. One that is ending by itself has time to say why.
func (c *connection) abandon(isEnding bool) {
	if isEnding {
		c.command.Stdin.Close()
		awaitExit(c.command, exitPatience)
	}
	c.command.Stop()
}

func awaitExit(p *sandbox.Process, patience time.Duration) {
	select {
	case <-p.Done():
	case <-time.After(patience):
	}
}

// lost returns the error for a connection that has ended, or else nil.
func (c *connection) lost() error {
	cause := c.Err()
	if cause == nil {
		return nil
	}
	if errors.Is(cause, wire.ErrEnded) {
		awaitExit(c.command, exitPatience)
	}
	return unreachable{withSaid(fmt.Errorf("the connection to %s was lost: %w", c.remote.Name, cause), c.command.Stderr())}
}

// failure gives a call's error its true cause.
func (c *connection) failure(ctx context.Context, err error) error {
	if _, isAnswer := errors.AsType[*wire.Error](err); err == nil || isAnswer {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if lost := c.lost(); lost != nil {
		return lost
	}
	return err
}

// close ends the far end by ending its input, and returns when the command has gone.
func (c *connection) close() {
	c.closed.Do(func() {
		patience := leavePatience
		if errors.Is(c.Err(), wire.ErrSilent) {
			patience = 0
		}
		c.Close()
		c.command.Stdin.Close()
		awaitExit(c.command, patience)
		c.command.Kill()
		c.Wait()
		c.cleanUp()
	})
}

// call makes a call that has only a request and a reply.
func call[Reply any](ctx context.Context, c *connection, op wire.Op, request any) (reply Reply, err error) {
	stream, err := c.Open(ctx, op, request)
	if err == nil {
		defer stream.Close()
		err = wire.ReadReply(stream, &reply)
	}
	return reply, c.failure(ctx, err)
}
