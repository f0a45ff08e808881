package remote

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"acpbridge/adapter/internal/lazy"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/remote/wire"
)

const maxSaidLines = 10

var (
	errPrompt   = errors.New("a prompt")
	errNoAnswer = errors.New("the far program did not answer")
)

var (
	promptText  = lazy.Regexp(`(?i)(password|passphrase|passcode|verification code|\(yes/no)[^\n]*[:?] ?$`)
	deniedText  = lazy.Regexp(`(?i)permission denied \(.*(password|keyboard-interactive)|incorrect passphrase|a (terminal|password) is required`)
	keyText     = lazy.Regexp(`(?i)permission denied \(`)
	hostKeyText = lazy.Regexp(`(?i)host key verification failed`)
	missingText = lazy.Regexp(`(?i)not found|no such file|not recognized|unknown command`)
)

// explain says why a command that has ended did not greet, and how to mend that.
func (c *connection) explain(err error, banner string) error {
	r, exit := c.remote, c.command.Wait()
	said := strings.TrimSpace(banner + "\n" + c.command.Stderr())
	byHand := "`" + shellLine(append(withID(r.Command, "test"), r.Program, "version")) + "`"
	namesProgram := slices.ContainsFunc(strings.Split(said, "\n"), func(line string) bool {
		return strings.Contains(line, r.Program) && missingText().MatchString(line)
	})
	switch {
	case errors.Is(err, errPrompt), deniedText().MatchString(said):
		err = fmt.Errorf("it asks for a password or another answer, and the bridge cannot give one; "+
			"set up a key or an ssh agent, so that %s runs without a question", byHand)
	case errors.Is(err, errNoAnswer):
		err = fmt.Errorf("%w; see that %s prints a version, and raise start_timeout if it is only slow", err, byHand)
	case !errors.Is(err, io.EOF):
	case hostKeyText().MatchString(said):
		err = fmt.Errorf("ssh does not know its host key, or that has changed; run %s in a terminal and check the key", byHand)
	case keyText().MatchString(said):
		err = fmt.Errorf("it accepts none of your keys; see that %s works, and that the bridge has SSH_AUTH_SOCK if that needs an ssh agent", byHand)
	case strings.Contains(said, `"`+wire.Command+`"`):
		err = fmt.Errorf("%s there is an older version, which cannot be a far end; install this version there", r.Program)
	case strings.Contains(said, "cannot find the home directory"):
		err = fmt.Errorf("%s has no home directory there; set HOME in the image, or in the command", r.Program)
	case exit.Code == 127 || namesProgram:
		err = fmt.Errorf("%s is not installed there, or is not on the PATH of a shell that is not interactive; "+
			"install it, or set program under [remotes.%s] to its full path", r.Program, r.Name)
	case strings.Contains(strings.ToLower(said), "exec format error"):
		err = fmt.Errorf("%s there was built for another system or architecture; install the right build", r.Program)
	default:
		err = fmt.Errorf("its command ended (%v) before the far program answered; see that %s prints a version", exit, byHand)
	}
	return withSaid(err, said)
}

func shellLine(words []string) string {
	for i, word := range words {
		if quoted, err := syntax.Quote(word, syntax.LangBash); err == nil {
			words[i] = quoted
		}
	}
	return strings.Join(words, " ")
}

func withSaid(err error, said string) error {
	lines := strings.Split(strings.TrimSpace(said), "\n")
	if lines = lines[max(0, len(lines)-maxSaidLines):]; lines[0] == "" {
		return err
	}
	for i, line := range lines {
		lines[i] = phrase.Clip(phrase.Flatten(line), 400)
	}
	return fmt.Errorf("%w\nThe command said:\n%s", err, strings.Join(lines, "\n"))
}
