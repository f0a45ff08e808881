package remote

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"

	"acpbridge/sandbox"
)

// prepareCleanup returns a function that runs a remote's cleanup command, if it has one. Except on
// Windows, a shell waits to run it at the end of its input, so it also runs if the bridge is killed.
func prepareCleanup(o Options, id string) (run func()) {
	if len(o.Remote.Cleanup) == 0 {
		return func() {}
	}
	command := sandbox.Command{Args: withID(o.Remote.Cleanup, id), Dir: o.Home, Env: os.Environ(), Grace: leavePatience}
	start := sync.OnceValues(func() (*sandbox.Process, error) { return sandbox.Start(command) })
	if runtime.GOOS != "windows" {
		command.Args = slices.Concat([]string{"/bin/sh", "-c", `read -r _; exec "$@" >&2`, "sh"}, command.Args)
		_, _ = start() // run gets the same results.
	}
	return func() {
		p, err := start()
		if err == nil {
			p.Stdin.Close()
			awaitExit(p, leavePatience)
			if exit := p.Kill(); exit != (sandbox.Exit{}) {
				err = fmt.Errorf("%v: %s", exit, p.Stderr())
			}
		}
		if err != nil {
			o.Log.Warn("the cleanup command failed", "remote", o.Remote.Name, "error", err)
		}
	}
}
