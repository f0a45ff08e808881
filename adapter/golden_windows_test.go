package adapter_test

import (
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/sys/windows"

	"acpbridge/adapter/internal/paths"
)

func hasExited(pid int) bool {
	process, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return true
	}
	defer windows.CloseHandle(process)
	event, _ := windows.WaitForSingleObject(process, 0)
	return event == windows.WAIT_OBJECT_0
}

var (
	// restOfPath ends before an escape of JSON's: a single backslash comes only after single ones.
	restOfPath = regexp.MustCompile(`(\$ROOT|~|\.\.)((\\\\[^\\\s"]+)+|(\\[^\\\s"]+)+)`)
	// topOfDrive is what "/" stands for.
	topOfDrive = regexp.MustCompile(`\b[A-Z]:\\+:`)
	separators = strings.NewReplacer(`\\`, "/", `\`, "/")
	// inUnixWords has what Windows words otherwise.
	inUnixWords = strings.NewReplacer(
		"file:///$ROOT", "file://$ROOT",
		"%PATH%", "$PATH",
		"File not found.", "no such file or directory", // Wine
		"The system cannot find the file specified.", "no such file or directory",
	)
)

// asOnUnix writes the world's paths, and the system's own messages, as the archives have them.
func (w *world) asOnUnix(text string) string {
	for _, spelling := range paths.Spellings(w.root) {
		text = strings.ReplaceAll(text, spelling, "$ROOT")
	}
	text = inUnixWords.Replace(restOfPath.ReplaceAllStringFunc(text, separators.Replace))
	text = topOfDrive.ReplaceAllString(text, "/:")
	return strings.ReplaceAll(text, "$ROOT", filepath.ToSlash(w.root))
}
