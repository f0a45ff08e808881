package sandbox

import (
	"cmp"
	"os"
	"os/exec"
	"syscall"
)

func cmdProgram() string { return cmp.Or(os.Getenv("ComSpec"), `C:\Windows\System32\cmd.exe`) }

func cmdFlags() []string { return []string{"/d", "/s", "/c"} }

// runWithCmd has cmd.exe run a line in place of the command. It takes the line as it stands, not quoted as an argument.
func runWithCmd(cmd *exec.Cmd, line string) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.Path = cmdProgram()
	cmd.SysProcAttr.CmdLine = syscall.EscapeArg(cmd.Path) + ` /d /s /c "` + line + `"`
}
