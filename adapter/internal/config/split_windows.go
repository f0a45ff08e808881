package config

import "golang.org/x/sys/windows"

// splitCommand splits line as Windows does, where a backslash is part of a path.
func splitCommand(line, _ string) ([]string, error) {
	return windows.DecomposeCommandLine(line)
}
