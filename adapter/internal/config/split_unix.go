//go:build !windows

package config

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// splitCommand splits line as a shell would, with quotes, ~ and variables.
func splitCommand(line, home string) ([]string, error) {
	var words []*syntax.Word
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(line)) {
		if err != nil {
			return nil, fmt.Errorf("not a simple command (%w)", err)
		}
		words = append(words, word)
	}
	env := expand.ListEnviron(append(os.Environ(), "HOME="+home)...)
	return expand.Fields(&expand.Config{
		Env:       env,
		NoUnset:   true,
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "", errors.New("not a simple command") },
	}, words...)
}
