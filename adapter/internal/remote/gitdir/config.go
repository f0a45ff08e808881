package gitdir

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"acpbridge/adapter/internal/git"
	"acpbridge/adapter/internal/lazy"
	"acpbridge/sandbox"
)

var (
	// privateKey matches the settings that hold or fetch credentials, or describe this machine.
	privateKey = lazy.Regexp(`^(credential|http|https|sendemail|imap|gpg|ssh|include|includeif|safe)\.` +
		`|^core\.(sshcommand|askpass|gitproxy|editor|pager|ignorecase|precomposeunicode)$|\.(proxy|signingkey|gpgsign)$` +
		`|\.[^.]*(token|passw|secret|apikey|accesskey|auth$)[^.]*$`)
	// userInfo matches a password, and a user's name where that may be a token.
	userInfo = lazy.Regexp(`(?i)(https?://)[^/\s]*@|(://)[^/\s:@]*:[^/\s]*@`)
)

// noPush starts the address of a turn that may not push, as package repo writes it.
const noPush = "/this turn may not push/"

type setting struct{ key, value string }

// A config is a file of settings, and what the far end gets of it.
type config struct {
	text     string
	withheld bool
	sent     string
}

func (e *Exporter) exportConfig(ctx context.Context, name string, withheld bool) (string, error) {
	text := git.ReadFile(e.abs(name))
	if known, ok := e.configs[name]; ok && known.text == text && known.withheld == withheld {
		return known.sent, nil
	}
	own, err := e.parse(ctx, text)
	if err != nil {
		return "", err
	}
	sent := e.sendable(ctx, name, own)
	if withheld && path.Base(name) == "config" && !slices.ContainsFunc(sent, isPartial) {
		// Only a partial clone may lack the objects of files that are not checked out.
		sent = append(sent, setting{"extensions.partialclone", hiddenRemote})
	}
	e.configs[name] = config{text, withheld, format(sent)}
	return format(sent), nil
}

const hiddenRemote = "files-hidden-from-agents"

func isPartial(s setting) bool { return s.key == "extensions.partialclone" }

// sendable returns the settings that may cross, after those of the user's that decide what a commit holds.
func (e *Exporter) sendable(ctx context.Context, name string, own []setting) (sent []setting) {
	if path.Base(name) == "config" {
		if e.personal == nil {
			out, _ := e.git(ctx, "", "", "config", "--includes", "-z", "--get-regexp", `^(user\.(name|email)|core\.autocrlf|filter\..*)$`)
			e.personal = append([]setting{}, parseList(out)...)
		}
		own = slices.Concat(e.personal, own)
	}
	for _, s := range own {
		if strings.HasPrefix(s.value, noPush) {
			s.value = noPush
		}
		s.value = userInfo().ReplaceAllString(s.value, "$1$2")
		if far := e.toFar(s.value); far != s.value {
			s.value = far
		} else if e.namesThisMachine(s) {
			continue
		}
		_, secret := sandbox.FilterEnv([]string{"VALUE=" + s.value}, nil)
		if !privateKey().MatchString(s.key) && !userInfo().MatchString(s.key) && len(secret) == 0 {
			sent = append(sent, s)
		}
	}
	return sent
}

func (e *Exporter) namesThisMachine(s setting) bool {
	value := strings.TrimPrefix(s.value, "file://")
	isAddress := (strings.HasPrefix(s.key, "remote.") || strings.HasPrefix(s.key, "submodule.")) && strings.HasSuffix(s.key, "url")
	isAbsolute := filepath.IsAbs(value) && !isAddress // A repository on a shared disk has the same path there.
	return isAbsolute || strings.Contains(s.key+"\n"+s.value, filepath.ToSlash(e.Home)+"/") && len(e.Home) > 1
}

// importConfig returns this machine's file with the far end's edits. It returns what git cannot
// read as it came, for whoever reads the mirror to refuse.
func (e *Exporter) importConfig(ctx context.Context, name, farText string) (string, error) {
	own, err := e.parse(ctx, git.ReadFile(e.abs(name)))
	if err != nil {
		return farText, ctx.Err()
	}
	far, err := e.parse(ctx, farText)
	if err != nil {
		return farText, ctx.Err()
	}
	far = slices.DeleteFunc(far, func(s setting) bool {
		return s.value == hiddenRemote || strings.HasPrefix(s.key, "remote."+hiddenRemote+".")
	})
	before, after := byKey(e.sendable(ctx, name, own)), byKey(far)
	isEdited := func(s setting) bool { return !slices.Equal(before[s.key], after[s.key]) }
	hasGone := func(s setting) bool { // with its whole section, as a remote does
		section := s.key[:strings.LastIndexByte(s.key, '.')+1]
		inSection := func(other setting) bool { return strings.HasPrefix(other.key, section) }
		return strings.Count(section, ".") > 1 && !slices.ContainsFunc(far, inSection) &&
			slices.ContainsFunc(own, func(other setting) bool { return inSection(other) && before[other.key] != nil })
	}
	merged := slices.DeleteFunc(slices.Clone(own), func(s setting) bool { return isEdited(s) || hasGone(s) })
	for _, s := range far {
		if isEdited(s) {
			merged = append(merged, setting{s.key, e.toNear(s.value)})
		}
	}
	return format(merged), nil
}

func byKey(settings []setting) map[string][]string {
	values := map[string][]string{}
	for _, s := range settings {
		values[s.key] = append(values[s.key], s.value)
	}
	return values
}

func (e *Exporter) parse(ctx context.Context, text string) ([]setting, error) {
	out, err := e.git(ctx, "", text, "config", "--file", "-", "--no-includes", "--list", "-z")
	return parseList(out), err
}

func parseList(out string) (settings []setting) {
	for entry := range strings.SplitSeq(out, "\x00") {
		key, value, hasValue := strings.Cut(entry, "\n")
		if !hasValue {
			value = "true"
		}
		if strings.Contains(key, ".") {
			settings = append(settings, setting{key, value})
		}
	}
	return settings
}

func format(settings []setting) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	var text strings.Builder
	var last string
	for _, s := range settings {
		section, name, _ := strings.Cut(s.key, ".")
		if i := strings.LastIndexByte(name, '.'); i >= 0 {
			section, name = section+` "`+escape(name[:i])+`"`, name[i+1:]
		}
		if section != last {
			fmt.Fprintf(&text, "[%s]\n", section)
		}
		fmt.Fprintf(&text, "\t%s = \"%s\"\n", name, escape(s.value))
		last = section
	}
	return text.String()
}
