package wire

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strconv"
	"strings"

	"acpbridge/adapter/internal/phrase"
)

// Protocol changes whenever two ends would misunderstand each other.
const Protocol = 1

// Command is the hidden command that runs the far end.
const Command = "far-end"

// The ends that greet.
const (
	NearEnd = "near"
	FarEnd  = "far"
)

const maxBanner = 1 << 20

// A Greeting is an end's first line. The near end speaks first, since kubectl drops what a pod
// writes before it has attached.
type Greeting struct {
	Protocol int
	Version  string
	System   string // as in "linux/arm64"
}

func greetingStart(end string) string { return "acp-bridge " + end + " end " }

// Greet writes this program's greeting, on a line of its own.
func Greet(w io.Writer, end, version string) error {
	_, err := fmt.Fprintf(w, "\n%s%d %s/%s %s\n", greetingStart(end), Protocol, runtime.GOOS, runtime.GOARCH, version)
	return err
}

// ReadGreeting skips what a far shell prints first, and copies that to banner as it arrives.
func ReadGreeting(r *bufio.Reader, end string, banner io.Writer) (Greeting, error) {
	var line []byte
	for range maxBanner {
		b, err := r.ReadByte()
		if err != nil {
			return Greeting{}, err
		}
		_, _ = banner.Write([]byte{b})
		if line = append(line, b); b != '\n' {
			continue
		}
		rest, isGreeting := bytes.CutPrefix(line, []byte(greetingStart(end)))
		switch {
		case isGreeting && !bytes.HasSuffix(line, []byte("\r\n")):
			return parseGreeting(string(rest)), nil
		case isGreeting, bytes.HasPrefix(line, []byte(greetingStart(NearEnd))):
			return Greeting{}, errors.New("the command gives the far program a terminal, or only echoes its input; leave out -t")
		}
		line = line[:0]
	}
	return Greeting{}, fmt.Errorf("over %d MiB came before the far program's greeting; quieten the far shell", maxBanner>>20)
}

func parseGreeting(line string) (g Greeting) {
	number, rest, _ := strings.Cut(phrase.Title(line), " ")
	g.Protocol, _ = strconv.Atoi(number) // Anything else is protocol 0, which no end speaks.
	g.System, g.Version, _ = strings.Cut(rest, " ")
	return g
}
