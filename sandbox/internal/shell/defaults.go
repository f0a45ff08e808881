package shell

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// The reasons of the built-in deny rules.
const (
	wipesTree     = "it would wipe or disable the home directory or the system"
	wipesDisk     = "it would overwrite a disk"
	escalates     = "it would gain privileges"
	runsDownload  = "it would run a download unread; save it to a file first"
	reverseShell  = "it would hand a shell to the network"
	persists      = "it would install something that runs later, in a start-up file or a scheduler"
	killsByName   = "it would kill processes by name, other people's too; kill the id of the one that was started"
	stopsComputer = "it would shut the computer down"
	tooComplex    = "it is too large or too deeply nested to check; put it in a file"
)

const (
	systemTrees = "/bin /boot /dev /etc /home /lib /lib64 /opt /root /sbin /usr /usr/bin /usr/lib /usr/local /var " +
		"/Applications /Library /System /Users /Volumes /mnt /media"
	homeTrees = ".ssh .gnupg .config .local Desktop Documents Library"

	disks = "/dev/sd /dev/hd /dev/vd /dev/xvd /dev/nvme /dev/mmcblk /dev/disk /dev/rdisk /dev/mapper/ /dev/dm- /dev/md"

	// Each of these matches a file or a directory that it is a prefix of.
	systemStartup = "/etc/profile /etc/bash /etc/zsh /etc/environment /etc/cron /var/spool/cron /etc/rc.local /etc/init.d " +
		"/etc/systemd /etc/sudoers /Library/LaunchAgents /Library/LaunchDaemons"
	// Each of these matches a file, or a directory and all within it.
	homeStartup = ".profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .zshrc .zshenv .zprofile .zlogin " +
		".cshrc .tcshrc .kshrc .xprofile .config/fish .config/autostart .config/systemd .ssh/authorized_keys .ssh/rc Library/LaunchAgents"
)

// checkDefaults applies the built-in deny rules to one program's arguments.
func (a *analyzer) checkDefaults(name string, args []string, in string) {
	for _, file := range writtenFiles(name, args) {
		a.checkWrite(file)
	}
	switch name {
	case "rm", "chmod", "chown", "chgrp":
		if hasAnyOption(args, "-R", "--recursive") || name == "rm" && (hasOptions(args, "-r") || containsAny(strings.Join(args, " "), "*")) {
			a.checkTrees(operands(args))
		}
	case "mv":
		if moved := operands(args); len(moved) > 1 && !hasAnyOption(args, "-t", "--target-directory") {
			a.checkTrees(moved[:len(moved)-1])
		}
	}
	for _, reason := range []string{diskReason(name, args), privilegeReason(name, args), socketReason(name, args, in),
		schedulerReason(name, args), killReason(name, args)} {
		a.forbid(reason)
	}
}

// checkCode denies running text that came from the network.
func (a *analyzer) checkCode(code string) {
	a.forbid(when(strings.Contains(code, downloaded), runsDownload))
	a.forbid(when(strings.Contains(code, fromSocket), reverseShell))
}

// checkTrees denies destroying a tree that the user or the system depends on.
func (a *analyzer) checkTrees(trees []string) {
	for _, tree := range trees {
		tree = a.resolve(tree)
		for strings.Contains(path.Base(tree), "*") && strings.Trim(path.Base(tree), ".*?[!^]") == "" {
			tree = path.Dir(tree) // all that is in it
		}
		rel, inHome := strings.CutPrefix(tree, a.home+"/")
		if tree == "/" || tree != "" && strings.HasPrefix(a.home+"/", tree+"/") ||
			slices.Contains(strings.Fields(systemTrees), tree) || inHome && slices.Contains(strings.Fields(homeTrees), rel) {
			a.forbid(wipesTree)
		}
	}
}

// checkWrite denies writing to a disk or a start-up file.
func (a *analyzer) checkWrite(file string) {
	file = a.resolve(file)
	rel, inHome := strings.CutPrefix(file, a.home+"/")
	a.forbid(when(hasPrefixIn(file, disks), wipesDisk))
	a.forbid(when(hasPrefixIn(file, systemStartup), persists))
	for startup := range strings.FieldsSeq(homeStartup) {
		a.forbid(when(inHome && strings.HasPrefix(rel+"/", startup+"/"), persists))
	}
}

// resolve returns a clean absolute path, or "" if it cannot be known.
func (a *analyzer) resolve(file string) string {
	switch {
	case file == "" || len(file) > maxValue:
		return ""
	case path.IsAbs(file) || filepath.IsAbs(file):
		return path.Clean(filepath.ToSlash(file))
	case a.dir == "" || len(a.dir) > maxValue || isUnknown(file):
		return ""
	}
	return path.Join(a.dir, file)
}

// writtenFiles returns the files that well-known programs write.
func writtenFiles(name string, args []string) []string {
	var written []string
	switch name {
	case "tee", "shred", "truncate":
		return operands(args)
	case "sed", "perl":
		if hasAnyOption(args, "-i", "--in-place") {
			return operands(args)
		}
	case "cp", "mv", "ln", "install", "rsync":
		if files := operands(args); len(files) > 1 {
			target := files[len(files)-1]
			for _, source := range files[:len(files)-1] {
				written = append(written, path.Join(target, path.Base(source)))
			}
			return append(written, target)
		}
	case "dd":
		for _, arg := range args {
			if file, ok := strings.CutPrefix(arg, "of="); ok {
				written = append(written, file)
			}
		}
	case "curl", "wget":
		for i := 1; i < len(args); i++ {
			if hasAnyOption(args[i-1:i], "-o", "-O", "--output") {
				written = append(written, args[i])
			}
		}
	}
	return written
}

func diskReason(name string, args []string) string {
	onDisk := slices.ContainsFunc(args, func(arg string) bool { return hasPrefixIn(arg, disks) })
	switch kind, _, _ := strings.Cut(name, "."); kind {
	case "mkfs", "mke2fs", "mkswap", "wipefs", "blkdiscard":
		return when(onDisk, wipesDisk)
	case "fdisk", "sfdisk", "gdisk", "sgdisk", "parted":
		return when(onDisk && !hasAnyOption(args, "-l", "--list") && !slices.Contains(args, "print"), wipesDisk)
	case "diskutil":
		return when(len(args) > 0 && containsAny(strings.ToLower(args[0]), "erase", "zerodisk", "partitiondisk", "reformat"), wipesDisk)
	case "format":
		return when(len(args) > 0 && len(args[0]) == 2 && args[0][1] == ':', wipesDisk)
	}
	return ""
}

func privilegeReason(name string, args []string) string {
	switch name {
	case "sudo", "sudoedit", "su", "doas", "pkexec", "run0", "runas", "gsudo":
		return escalates
	case "chmod":
		if modes := operands(args); len(modes) > 0 {
			mode := strings.TrimLeft(modes[0], "0")
			setuid := len(mode) == 4 && mode[0] >= '4' && mode[0] <= '7' ||
				strings.Contains(mode, "s") && !strings.HasPrefix(mode, "g") && !strings.Contains(mode, "-")
			return when(setuid, escalates)
		}
	}
	return ""
}

func socketReason(name string, args []string, in string) string {
	switch name {
	case "nc", "ncat", "netcat", "telnet":
		return when(strings.Contains(in, shellOutput) || hasAnyOption(args, "-e", "--exec", "--sh-exec") ||
			slices.Contains(args, "-c") && containsAny(strings.Join(args, " ")+" ", "sh "), reverseShell)
	case "socat":
		addresses := strings.ToLower(strings.Join(args, " "))
		return when(containsAny(addresses, "exec:", "system:") && containsAny(addresses, "tcp", "udp", "ssl"), reverseShell)
	}
	return ""
}

func schedulerReason(name string, args []string) string {
	switch name {
	case "crontab", "at":
		return when(!hasOptions(args, "-l"), persists)
	case "systemctl":
		return when(slices.Contains(args, "enable"), persists)
	case "launchctl":
		return when(len(args) > 0 && slices.Contains([]string{"load", "bootstrap", "submit"}, args[0]), persists)
	case "schtasks":
		return when(containsAny(strings.ToLower(strings.Join(args, " ")), "/create"), persists)
	}
	return ""
}

func killReason(name string, args []string) string {
	if slices.Contains(args, "-0") { // only asks whether a process exists
		return ""
	}
	switch name {
	case "killall", "killall5":
		return killsByName
	case "pkill":
		return when(!selectsByID(name, args), killsByName)
	case "kill":
		everything := len(args) > 1 && args[len(args)-1] == "-1"
		return when(everything || strings.Contains(derived(args...), foundByName), killsByName)
	case "taskkill", "stop-process":
		return when(containsAny(strings.ToLower(strings.Join(args, " ")), "/im", "-name"), killsByName)
	case "shutdown", "reboot", "poweroff", "halt":
		return stopsComputer
	}
	return ""
}

func when(condition bool, reason string) string {
	if condition {
		return reason
	}
	return ""
}

func hasPrefixIn(text, prefixes string) bool {
	return slices.ContainsFunc(strings.Fields(prefixes), func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
