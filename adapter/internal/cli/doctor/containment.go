package doctor

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"acpbridge/adapter/internal/config"
)

func (d *Doctor) checkContainment(context.Context) Check {
	const uncontained = "agents can write wherever you can"
	if d.Config.Contain == config.ContainOff {
		return Check{Status: Info, Detail: `contain = "off", so ` + uncontained}
	}
	err := d.Pool.Containment(config.Agent{})
	if err == nil {
		return d.checkInnerSandboxes()
	}
	check := Check{Status: Warn, Detail: fmt.Sprintf("%v\nWithout it, %s.", err, uncontained)}
	switch bwrap, missing := exec.LookPath("bwrap"); {
	case runtime.GOOS != "linux":
		check.Status = Info
	case missing != nil:
		check.Fix = "sudo apt install bubblewrap (or dnf, pacman, ...)"
	case d.appArmorRestricts():
		check.Fix = appArmorFix(bwrap)
	}
	if d.Config.Contain == config.ContainRequire {
		check.Status, check.Detail = Fail, fmt.Sprintf("%v\nWith contain = \"require\", no agent starts.", err)
		check.Fix = cmp.Or(check.Fix, `set contain = "auto" in `+d.Config.Path)
	}
	return check
}

// checkInnerSandboxes is for a machine where containment works.
func (d *Doctor) checkInnerSandboxes() Check {
	for _, name := range d.Config.Installed() {
		a, _ := d.Config.Agent(name) // The configuration has a check of its own.
		if err := d.Pool.Containment(a); err != nil && a.Remote == "" {
			check := Check{Status: Warn, Detail: fmt.Sprintf("%v.\nOther agents run inside bubblewrap.", err)}
			if d.appArmorRestricts() {
				check.Fix = "AppArmor's profile for bubblewrap may confine its children. Disable that profile, and run this again for one that does not"
			}
			return check
		}
	}
	return Check{Status: OK, Detail: "agents run inside bubblewrap"}
}

const appArmorSetting = "proc/sys/kernel/apparmor_restrict_unprivileged_userns"

// appArmorRestricts reports whether only programs with a profile may make user namespaces, as on Ubuntu since 24.04.
func (d *Doctor) appArmorRestricts() bool {
	value, _ := fs.ReadFile(d.System, appArmorSetting) // Other systems have no such setting.
	return strings.TrimSpace(string(value)) == "1"
}

// appArmorFix leaves bubblewrap's children unconfined, so that an agent's own sandbox works inside ours.
func appArmorFix(bwrap string) string {
	program, err := filepath.EvalSymlinks(bwrap)
	if err != nil || !regexp.MustCompile(`^/[\w/.+-]+$`).MatchString(program) { // Neither the shell nor AppArmor may find meaning in it.
		return "AppArmor refuses this bwrap. Take it off the PATH, run sudo apt install bubblewrap, and then this again"
	}
	const file = "/etc/apparmor.d/acp-bridge-bwrap"
	return fmt.Sprintf(`AppArmor refuses bubblewrap until it has a profile. This one lets any user make user namespaces with it:
  echo 'abi <abi/4.0>,
  include <tunables/global>
  profile acp-bridge-bwrap %s flags=(unconfined) {
    userns,
  }' | sudo tee %s
  sudo apparmor_parser --replace %[2]s`, program, file)
}
