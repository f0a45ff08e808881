package sandbox

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// QuoteForBatch keeps the arguments of a command that has yet to start from being
// read as commands, if its program is a .cmd or .bat file on Windows. It fails for an
// argument that cannot be kept so. [Start] does this by itself.
func QuoteForBatch(cmd *exec.Cmd) error {
	ext := strings.ToLower(filepath.Ext(cmd.Path))
	if !isWindows || ext != ".cmd" && ext != ".bat" {
		return nil
	}
	line, err := batchLine(cmd.Path, cmd.Args[1:])
	if err == nil {
		runWithCmd(cmd, line)
	}
	return err
}

// batchLine returns the line with which cmd.exe runs a batch file. That file hands the arguments on as
// they are written here, so they must suit both cmd.exe and the program behind it.
func batchLine(program string, args []string) (string, error) {
	words := []string{`"` + program + `"`}
	for _, arg := range args {
		if i := strings.IndexAny(arg, "%!\r\n"); i >= 0 { // these act even between quotes
			return "", fmt.Errorf("the batch file %s cannot be given the %q in the argument %q; run the program that it wraps instead", program, arg[i], arg)
		}
		words = append(words, batchWord(arg))
	}
	return strings.Join(words, " "), nil
}

var (
	plainWord = lazyRegexp(`^[\w./\\:@+-]+$`)
	// beforeQuote matches a quote, or the place of the closing one, with the backslashes before it.
	beforeQuote     = lazyRegexp(`(\\*)("|$)`)
	escapedOperator = lazyRegexp(`\\["&|<>]`)
)

// batchWord doubles a quote rather than escaping it, since to cmd.exe every quote opens or closes.
func batchWord(arg string) string {
	if plainWord().MatchString(arg) {
		return arg
	}
	return `"` + beforeQuote().ReplaceAllString(arg, "$1$1$2$2") + `"`
}

// splitsAlikeInCmd reports whether cmd.exe finds no command in a line that a POSIX shell does not.
// It knows neither that shell's quotes nor its comments, and has an escape and variables of its own.
func splitsAlikeInCmd(line string) bool {
	hidesOperator := strings.ContainsAny(line, "&|<>") && (strings.ContainsAny(line, `'#`) || escapedOperator().MatchString(line))
	return !hidesOperator && !strings.ContainsAny(line, "^%")
}
