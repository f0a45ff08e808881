package adapter_test

import (
	"cmp"
	"context"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/rogpeppe/go-internal/txtar"

	"acpbridge/adapter/internal/test/testkit"
	"acpbridge/adapter/internal/text"
	"acpbridge/sandbox"
)

var update = flag.Bool("update", false, "rewrite the expectations in golden files")

// TestGolden plays every archive under testdata that has a host section against
// the real program. testdata/README.md describes them.
func TestGolden(t *testing.T) {
	files, err := filepath.Glob("../testdata/*/*.txtar")
	if err != nil || len(files) == 0 {
		t.Fatalf("found no archives: %v", err)
	}
	for _, file := range files {
		archive, err := txtar.ParseFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if !slices.ContainsFunc(archive.Files, func(f txtar.File) bool { return f.Name == "host" }) {
			continue
		}
		t.Run(strings.TrimSuffix(strings.TrimPrefix(filepath.ToSlash(file), "../testdata/"), ".txtar"), func(t *testing.T) {
			t.Parallel()
			testkit.Needs(t, needsOf(archive)...)
			want := string(txtar.Format(archive))
			archive.Files = slices.DeleteFunc(archive.Files, func(f txtar.File) bool { return strings.HasPrefix(f.Name, "want ") })
			archive.Files = append(archive.Files, newWorld(t).play(archive.Files)...)
			switch got := txtar.Format(archive); {
			case string(got) == want || t.Failed():
			case *update:
				if err := os.WriteFile(file, got, 0o644); err != nil {
					t.Fatal(err)
				}
			default:
				t.Errorf("if this difference is right, run the test with -update:\n%s", text.Unified(file, "got", want, string(got)))
			}
		})
	}
}

// A world is the machine that one archive plays on.
type world struct {
	t                *testing.T
	root, work, home string
	env, flags       []string // of the processes yet to be started
	agents           []scriptedAgent
	sessions         []string // the bridge's ids, as they were found
	terminals        []string // likewise
	shown            sync.Map // the optional details that were asked for

	remote map[string]any // the table of the remote that the agents run on, if any

	host       *host
	editor     *editor
	background func() string // waits for what & began

	transcript strings.Builder
	editorLog  strings.Builder
	written    map[string]string // the files as the archive and its commands left them
	buffers    map[string]string // as they were opened
}

func newWorld(t *testing.T) *world {
	dir, err := os.MkdirTemp("", "golden") //nolint:usetesting // A socket's path must be short.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	w := &world{t: t, written: map[string]string{}, buffers: map[string]string{}}
	w.root, err = filepath.EvalSymlinks(dir)
	w.check(err)
	w.work, w.home = filepath.Join(w.root, "work"), filepath.Join(w.root, "home")
	for _, name := range []string{"work", "home", "tmp", "traffic"} {
		w.check(os.Mkdir(filepath.Join(w.root, name), 0o755))
	}
	w.env = append(testkit.Env(w.home), "ROOT="+w.root, "TMPDIR="+filepath.Join(w.root, "tmp"))
	w.env = append(w.env, "GIT_AUTHOR_DATE=2020-01-01T00:00:00Z", "GIT_COMMITTER_DATE=2020-01-01T00:00:00Z") // for the same ids in each run
	return w
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("%v\nso far:\n%s", err, &w.transcript)
	}
}

// play sets the world up, runs the host's commands and returns the want sections.
func (w *world) play(sections []txtar.File) []txtar.File {
	var commands, config string
	var buffers []txtar.File
	for _, section := range sections {
		kind, name, _ := strings.Cut(strings.Replace(section.Name, " ", "/", 1), "/")
		switch data := string(section.Data); kind {
		case "host":
			commands = data
		case "config":
			config = w.expand(data)
		case "agent":
			w.addAgent(cmp.Or(name, "bot"), data)
		case "disk":
			w.write(name, data)
		case "home", "outside":
			w.write(filepath.Join(w.root, section.Name), data)
		case "buffer":
			buffers = append(buffers, txtar.File{Name: name, Data: section.Data})
		default:
			w.t.Fatalf("unknown section %q", section.Name)
		}
	}
	w.configure(config)
	for line := range strings.Lines(commands) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if !isSetUp(line) {
			for _, b := range buffers {
				w.editorCommand("open", []string{b.Name, string(b.Data)})
			}
			buffers = nil
		}
		w.transcript.WriteString("> " + line + "\n")
		w.transcript.WriteString(w.normalize(w.command(line)))
	}
	changedBuffers := w.changedBuffers()
	w.transcript.WriteString(w.stop())

	want := []txtar.File{{Name: "want host", Data: []byte(w.transcript.String())}}
	if w.editorLog.Len() > 0 {
		want = append(want, txtar.File{Name: "want editor", Data: []byte(w.normalize(w.editorLog.String()))})
	}
	return slices.Concat(want, w.traffic(), w.changedFiles(), changedBuffers)
}

var containment = sync.OnceValue(func() error { return sandbox.ProbeContainer(context.Background()) })

// configure completes the archive's configuration with its agents. Containment is off unless
// the archive asks for it, so that a result does not depend on whether bubblewrap is installed.
func (w *world) configure(given string) {
	file := filepath.Join(w.home, ".config", "acp-bridge", "config.toml")
	if _, err := os.Stat(file); err == nil {
		return
	}
	config := map[string]any{"contain": "off"}
	if len(w.agents) > 0 {
		config["default_agent"] = w.agents[0].name
	}
	w.check(toml.Unmarshal([]byte(given), &config))
	if config["contain"] != "off" {
		if err := containment(); err != nil {
			w.t.Skip(err)
		}
	}
	table := func(parent map[string]any, key string) map[string]any {
		if parent[key] == nil {
			parent[key] = map[string]any{}
		}
		return parent[key].(map[string]any)
	}
	for _, agent := range w.agents {
		table(table(config, "agents"), agent.name)["command"] = agent.command
		if w.remote != nil {
			table(config, "remotes")["far"], table(table(config, "agents"), agent.name)["remote"] = w.remote, "far"
		}
	}
	data, err := toml.Marshal(config)
	w.check(err)
	w.write(file, string(data))
}
