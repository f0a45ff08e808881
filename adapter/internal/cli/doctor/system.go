package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/link"
)

func (d *Doctor) checkConfig(context.Context) Check {
	c, err := d.Config.ForWorkspace(d.Dir)
	if err != nil {
		return Check{Status: Fail, Detail: err.Error(), Fix: "correct the file, then run this again"}
	}
	detail := cmp.Or(c.Dirs.Abbreviate(c.Path), "none, and none is needed; it would be "+c.Dirs.Abbreviate(c.Dirs.ConfigFile()))
	if c != d.Config {
		detail += "; with this project's " + config.ProjectFile
	}
	return Check{Status: OK, Detail: detail}
}

// checkDirs gives every cure at once, since a read-only home directory needs them all.
func (d *Doctor) checkDirs(context.Context) Check {
	dirs := d.Config.Dirs
	var faults, fixes []string
	for _, dir := range []struct{ path, variable string }{{dirs.State, "XDG_STATE_HOME"}, {dirs.Cache, "XDG_CACHE_HOME"}} {
		if err := tryWriting(dir.path); err != nil {
			faults = append(faults, err.Error())
			fixes = append(fixes, fmt.Sprintf("make %s a writable directory, or set %s to a directory that is", dir.path, dir.variable))
		}
	}
	if len(faults) > 0 {
		return Check{Status: Fail, Detail: strings.Join(faults, "\n"), Fix: strings.Join(fixes, "\n")}
	}
	if err := tryWriting(dirs.Link); err != nil {
		return Check{
			Status: Warn,
			Detail: fmt.Sprintf("%v\nTurns work, but those from a host or the shell do not see an editor's unsaved text.", err),
			Fix:    fmt.Sprintf("make %s a writable directory", dirs.Link),
		}
	}
	return Check{Status: OK, Detail: fmt.Sprintf("%s and %s are writable", dirs.Abbreviate(dirs.State), dirs.Abbreviate(dirs.Cache))}
}

func tryWriting(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(dir, "doctor-")
	if err != nil {
		return err
	}
	_, err = f.WriteString("doctor") // A full disk may still make an empty file.
	return errors.Join(err, f.Close(), os.Remove(f.Name()))
}

func checkGit(ctx context.Context) Check {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	version, err := exec.CommandContext(ctx, "git", "--version").Output()
	if err != nil {
		install := map[string]string{"darwin": "xcode-select --install", "windows": "winget install Git.Git"}
		return Check{
			Status: Warn,
			Detail: fmt.Sprintf("%v; mirrors work without it, but agents cannot use it", err),
			Fix:    cmp.Or(install[runtime.GOOS], "sudo apt install git (or dnf, pacman, ...)"),
		}
	}
	return Check{Status: OK, Detail: strings.TrimSpace(string(version))}
}

func (d *Doctor) checkEditors(ctx context.Context) Check {
	peers, err := link.List(ctx, d.Config.Dirs.Link)
	if err != nil {
		return Check{Status: Warn, Detail: err.Error()}
	}
	if len(peers) == 0 {
		return Check{Status: Info, Detail: fmt.Sprintf("none is linked, so turns see saved files only; see `%s setup`", d.Program)}
	}
	check := Check{Status: OK}
	var found []string
	for _, p := range peers {
		found = append(found, fmt.Sprintf("process %d: %s", p.PID, cmp.Or(p.Problem, "linked")))
		if p.Problem != "" {
			check.Status, check.Fix = Warn, "restart the language server in that editor"
		}
	}
	check.Detail = strings.Join(found, "; ")
	return check
}
