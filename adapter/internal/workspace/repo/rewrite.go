package repo

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/disk"
)

// ownSettings follow the repository's own in a mirror. They let the copied index vouch for
// files by their size and time, keep git from repacking, have it log a push, and on Windows
// allow for a mirror's path, which is longer than the project's.
const ownSettings = `[core]
	checkStat = minimal
	trustctime = false
	fsmonitor = false
	untrackedCache = false
	logAllRefUpdates = true
	longpaths = true
[gc]
	auto = 0
[maintenance]
	auto = false
`

// resolvedConfig is the settings of one git directory, as git resolves them in the real place.
type resolvedConfig struct {
	Entries []configEntry
	Sources map[string]disk.Stamp // the files that they depend on
	Text    string                // of the directory's own files, and of HEAD, on which an include may depend
}

type configEntry struct{ Scope, Origin, Key, Value string }

// rewrites returns the files of the copy of root that are not plain copies, by their paths in it.
func (m *Mirror) rewrites(ctx context.Context, j *job, root string, actual *Snapshot, p Plan) map[string]rewrite {
	s, all := m.state.Site, map[string]rewrite{}
	text := func(data string) rewrite {
		return rewrite{"=" + data, func(name string) error { return writeFile(name, data) }}
	}
	for dir := range actual.Dirs {
		in, ok := paths.Rel(root, dir)
		if !ok {
			continue
		}
		top := actual.top(dir)
		for name, data := range m.configFiles(ctx, dir, actual) {
			all[disk.Join(in, name)] = text(data)
		}
		if isLinked(dir) {
			all[disk.Join(in, "commondir")] = text("../..\n")
			if top != "" {
				all[disk.Join(in, "gitdir")] = text(s.plainOut("gitdir", filepath.Join(top, ".git")))
			}
		}
		if linked := relativeTo(top, p.Linked); len(linked) > 0 && top != "" {
			common, _ := paths.Rel(root, commonDir(dir))
			all[disk.Join(common, "info/exclude")] = text(actual.Dirs[commonDir(dir)]["info/exclude"].Data + excludes(linked))
		}
		if absent := relativeTo(top, p.Absent); len(absent) > 0 && top != "" && exists(filepath.Join(dir, "index")) {
			all[disk.Join(in, "index")] = rewrite{strings.Join(absent, "\x00"), func(name string) error {
				return j.copyIndexWithout(ctx, dir, actual.Dirs[commonDir(dir)].format(), absent, name)
			}}
		}
	}
	return all
}

// excludes returns patterns for links that stand for directories, which a pattern for a directory does not match.
func excludes(names []string) string {
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	var patterns []string
	for _, name := range names {
		patterns = append(patterns, "/"+literal.Replace(name))
	}
	return ownExcludes + terminated(patterns, "\n") + ownExcludesEnd
}

// copyIndexWithout copies an index, and tells it that some files are not checked out.
// Otherwise git commit -a would commit the deletion of the files that a mirror leaves out.
func (j *job) copyIndexWithout(ctx context.Context, gitDir string, f format, absent []string, name string) error {
	files := site{}.read(gitDir, nil)
	plainCopy := func() error { return copyState(filepath.Join(gitDir, "index"), name, files["index"].Stamp) }
	index, err := j.index(ctx, files, f, filepath.Join(commonDir(gitDir), "objects"))
	if err != nil {
		return plainCopy() // the agent's git will say what is wrong with it
	}
	absent = slices.Clone(absent)
	for _, name := range absent {
		if !norm.NFC.IsNormalString(name) { // as git has it on macOS
			absent = append(absent, norm.NFC.String(name))
		}
	}
	var edits []edit
	for _, entry := range index.names {
		value := index.values[entry]
		isAbsent := slices.ContainsFunc(absent, func(dir string) bool { return entry == dir || strings.HasPrefix(entry, dir+"/") })
		if isAbsent && strings.HasSuffix(value, " 0\n") {
			edits = append(edits, newEdit(entry, value, strings.TrimSuffix(value, "\n")+skipFlag+"\n"))
		}
	}
	if len(edits) == 0 {
		return plainCopy()
	}
	git := command{gitDir: gitDir, home: j.Home}.with("GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=core.splitIndex", "GIT_CONFIG_VALUE_0=false")
	old := files["index"]
	old.Stamp.Modified -= old.Stamp.Modified % 1e9 // as copyState does
	return j.stageIndex(ctx, git, old, edits, f, name)
}

// unmarkAbsent takes the flags that copyIndexWithout has set out of a change.
func unmarkAbsent(c *Change, absent []string) {
	for i := range c.dirs() {
		d := &c.Dirs[i]
		for k, e := range d.Index {
			name := norm.NFC.String(filepath.Join(string(d.Top), e.name()))
			if slices.ContainsFunc(absent, func(dir string) bool { return paths.Within(norm.NFC.String(dir), name) }) {
				d.Index[k] = newEdit(e.name(), strings.Replace(e.from(), skipFlag, "", 1), strings.Replace(e.to(), skipFlag, "", 1))
			}
		}
		d.Index = slices.DeleteFunc(d.Index, edit.isVoid)
	}
}

// configFiles returns the files of settings that a git directory has in the mirror.
func (m *Mirror) configFiles(ctx context.Context, dir string, actual *Snapshot) map[string]string {
	s, texts := m.state.Site, map[string]string{}
	for name, file := range actual.Dirs[dir] {
		if isConfigFile(name) {
			texts[name] = file.Data + "\n"
		}
	}
	if len(texts) > 0 && (s.NoPush || !m.Contained) {
		// Conditions are about the git directory of the work tree, which may be a linked one.
		asked := dir
		if own := actual.Trees[m.Source]; own != "" && commonDir(own) == dir {
			asked = own
		}
		if entries := m.resolveConfig(ctx, asked, actual); entries != nil {
			for name := range texts {
				if name == "config" || asked == dir {
					texts[name] = s.configText(dir, name, entries)
				}
			}
		}
	}
	if _, ok := texts["config"]; ok {
		texts["config"] += ownSettings
		if s.NoPush {
			texts["config"] += settingText("url."+noPush+".pushinsteadof", "")
		}
	}
	return texts
}

// resolveConfig asks git for the settings of a real git directory, unless the files that they
// come from are as they were. It returns nil if git cannot tell.
func (m *Mirror) resolveConfig(ctx context.Context, dir string, actual *Snapshot) []configEntry {
	text := actual.Dirs[commonDir(dir)]["config"].Data + "\x00" + actual.Dirs[dir]["config.worktree"].Data + "\x00" + actual.Dirs[dir]["HEAD"].Data
	known, ok := m.state.Configs[dir]
	if ok && known.Text == text && !slices.ContainsFunc(slices.Collect(maps.Keys(known.Sources)), func(name string) bool {
		return stampOf(resolveLinks(name)) != known.Sources[name]
	}) {
		return known.Entries
	}
	known = resolvedConfig{Text: text, Sources: map[string]disk.Stamp{}}
	known.Entries = listConfig(ctx, command{gitDir: dir, home: m.Store.Home})
	sources := []string{filepath.Join(m.Store.Home, ".gitconfig"), filepath.Join(m.Store.Home, ".config", "git", "config")}
	conditional := false
	for _, e := range known.Entries {
		if name, ok := strings.CutPrefix(e.Origin, "file:"); ok && !isConfigFile(strings.TrimPrefix(name, commonDir(dir)+"/")) {
			sources = append(sources, site{}.resolve(dir, name))
		}
		conditional = conditional || strings.HasPrefix(e.Key, "includeif.gitdir") && !isLocal(e.Scope)
	}
	for _, name := range sources {
		known.Sources[name] = stampOf(resolveLinks(name))
	}
	if conditional && !m.Contained {
		markConditional(known.Entries, listConfig(ctx, command{gitDir: m.Store.Home, home: m.Store.Home}))
	}
	if ctx.Err() == nil {
		m.state.Configs[dir] = known
	}
	return known.Entries
}

func listConfig(ctx context.Context, git command) (entries []configEntry) {
	out, err := git.run(ctx, "", "config", "--list", "--show-scope", "--show-origin", "-z")
	if err != nil {
		return nil
	}
	for fields := range slices.Chunk(split(out, "\x00"), 3) {
		if len(fields) == 3 && fields[0] != "command" {
			key, value := splitEntry(fields[2])
			entries = append(entries, configEntry{fields[0], fields[1], key, value})
		}
	}
	return entries
}

func isLocal(scope string) bool { return scope == "local" || scope == "worktree" }

// markConditional makes local those of the user's settings that hold only in the real place,
// and those that override them. The others are what git gives outside any repository.
func markConditional(entries, everywhere []configEntry) {
	files, keys := map[string]bool{}, map[string]bool{}
	for _, e := range everywhere {
		files[e.Origin] = true
	}
	for i, e := range entries {
		if !isLocal(e.Scope) && (!files[e.Origin] || keys[e.Key]) {
			entries[i].Scope, keys[e.Key] = "local", true
		}
	}
}

// configText writes out the settings of one file, with what it includes.
func (s site) configText(gitDir, name string, entries []configEntry) string {
	scope := map[string]string{"config": "local", "config.worktree": "worktree"}[name]
	var text strings.Builder
	for _, e := range entries {
		if e.Scope == scope && e.Key != "include.path" && !strings.HasPrefix(e.Key, "includeif.") {
			text.WriteString(settingText(e.Key, s.settingOut(gitDir, e.Key, e.Value)))
		}
	}
	// A rule of the user's that rewrites addresses would win over the one for all of them, but not over a pushurl.
	for _, e := range entries {
		remote, isURL := strings.CutSuffix(e.Key, ".url")
		if s.NoPush && name == "config" && isURL && strings.HasPrefix(remote, "remote.") {
			text.WriteString(settingText(remote+".pushurl", noPush))
		}
	}
	return text.String()
}

func settingText(key, value string) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	section, name, _ := strings.Cut(key, ".")
	if i := strings.LastIndexByte(name, '.'); i >= 0 {
		section, name = section+` "`+escape(name[:i])+`"`, name[i+1:]
	}
	return fmt.Sprintf("[%s]\n\t%s = \"%s\"\n", section, name, escape(value))
}

// writeLinks gives the work trees of the mirror the .git files that tie them to their git directories.
func (m *Mirror) writeLinks(trees map[string]string) error {
	s := m.state.Site
	for top, gitDir := range trees {
		if gitDir == filepath.Join(top, ".git") {
			continue
		}
		name, want := filepath.Join(s.At.out(top), ".git"), s.linkText(top, gitDir)
		if text, _ := s.readText(name); text == want {
			continue
		}
		if err := removeAll(name); err != nil {
			return err
		}
		if err := os.WriteFile(name, []byte(want), 0o644); err != nil {
			return err
		}
	}
	return nil
}
