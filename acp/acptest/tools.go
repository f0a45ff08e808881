package acptest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// useTool acts on the disk directly, unseen by the client.
func (s *step) useTool(name string, args []string) (result string, err error) {
	path := s.path(args[0])
	switch name {
	case "cat":
		text, err := os.ReadFile(path)
		return string(text), err
	case "exists":
		if exists(path) {
			return "yes", nil
		}
		return "no", nil
	case "put":
		err = put(path, args[1])
	case "append", "replace":
		err = change(path, args[1:])
	case "rm":
		err = os.RemoveAll(path)
	case "mv":
		err = os.Rename(path, s.path(args[1]))
	case "sh":
		cmd := exec.CommandContext(s.turn, "sh", "-c", args[0])
		cmd.Dir, cmd.WaitDelay = s.lookUp("cwd"), time.Second
		output, err := cmd.CombinedOutput()
		return string(output), err
	case "spawn":
		cmd := exec.Command("sh", "-c", args[0])
		cmd.Dir = s.lookUp("cwd")
		detach(cmd)
		if err := cmd.Start(); err != nil {
			return "", err
		}
		result = strconv.Itoa(cmd.Process.Pid)
		return result, cmd.Process.Release() // Ending it is the client's task.
	}
	if err != nil {
		return "", err
	}
	return "ok", nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func put(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o644)
}

// change appends one text, or replaces the first of two with the second.
func change(path string, texts []string) error {
	data, err := os.ReadFile(path)
	if len(texts) == 1 && (err == nil || os.IsNotExist(err)) {
		return put(path, string(data)+texts[0])
	}
	if err != nil {
		return err
	}
	before, after, found := strings.Cut(string(data), texts[0])
	if !found {
		return fmt.Errorf("%s does not contain %q", path, texts[0])
	}
	return put(path, before+texts[1]+after)
}
