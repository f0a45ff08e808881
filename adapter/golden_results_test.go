package adapter_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/txtar"

	"acpbridge/acp/acptest/conform"
)

func (w *world) shows(detail string) bool {
	_, ok := w.shown.Load(detail)
	return ok
}

// findSessions numbers the new sessions. Those of one comparison go by their agents' names.
func (w *world) findSessions() {
	records, _ := filepath.Glob(filepath.Join(w.home, ".local/state/acp-bridge/sessions/*/session.jsonl")) // The pattern is valid.
	type record struct{ ID, Agent string }
	var found []record
	for _, file := range records {
		var r record
		if data, err := os.ReadFile(file); err == nil && json.NewDecoder(bytes.NewReader(data)).Decode(&r) == nil && r.ID != "" && !slices.Contains(w.sessions, r.ID) {
			found = append(found, r)
		}
	}
	slices.SortFunc(found, func(a, b record) int { return cmp.Compare(a.Agent, b.Agent) })
	for _, r := range found {
		w.sessions = append(w.sessions, r.ID)
	}
}

// names pairs each name that archives use with its value in this world.
func (w *world) names() [][2]string {
	w.findSessions()
	names := [][2]string{{"$WORK", filepath.ToSlash(w.work)}, {"$ROOT", filepath.ToSlash(w.root)}}
	for i, id := range slices.Backward(w.sessions) {
		names = append(names, [2]string{fmt.Sprintf("$S%d", i+1), id})
	}
	return names
}

func (w *world) expand(text string) string {
	for _, name := range w.names() {
		text = strings.ReplaceAll(text, name[0], name[1])
	}
	return text
}

var (
	mirrorPath = regexp.MustCompile(`\$ROOT/home/\.cache/acp-bridge/mirrors/[^/]+/tree/(?:(?:[^/\s"]+/){1,2}work\b|[\w-]+)`)
	memoryName = regexp.MustCompile(`/projects/[\w-]+-work/memory`) // Claude's spelling of $WORK
	timestamp  = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:[\d.]+)?(Z|[+-]\d\d:\d\d)?`)
	seconds    = regexp.MustCompile(`("seconds": ?)[\d.]+`)
	duration   = regexp.MustCompile(`( after |, )(\d+m)?\d[\d.]* ?m?s\b`)
	terminalID = regexp.MustCompile(`\bterm-[a-z0-9]{10}\b`)
	clientInfo = regexp.MustCompile(`("name":"acp-bridge","version":)"[^"]*"`)
)

// normalize takes out what differs from run to run.
func (w *world) normalize(text string) string {
	for _, agent := range w.agents {
		text = strings.ReplaceAll(text, agent.command[0], "$AGENT")
	}
	text = w.asOnUnix(text)
	for _, name := range w.names() {
		text = strings.ReplaceAll(text, name[1], name[0])
	}
	text = mirrorPath.ReplaceAllLiteralString(text, "$MIRROR")
	text = memoryName.ReplaceAllLiteralString(text, "/projects/$WORK/memory")
	text = timestamp.ReplaceAllLiteralString(text, "$TIME")
	text = seconds.ReplaceAllString(text, "${1}0")
	text = duration.ReplaceAllString(text, "$1$$DURATION")
	text = terminalID.ReplaceAllStringFunc(text, func(id string) string {
		if !slices.Contains(w.terminals, id) {
			w.terminals = append(w.terminals, id)
		}
		return fmt.Sprintf("$T%d", slices.Index(w.terminals, id)+1)
	})
	return clientInfo.ReplaceAllString(text, `$1"$$VERSION"`)
}

type scriptedAgent struct {
	name    string
	command []string
}

func (w *world) addAgent(name, script string) {
	traffic := filepath.Join(w.root, "traffic", name+"-$run")
	script = strings.NewReplacer("$WORK", filepath.ToSlash(w.work), "$ROOT", filepath.ToSlash(w.root)).Replace(script)
	w.agents = append(w.agents, scriptedAgent{name, programs.Agent(w.t, script, "-traffic", traffic)})
}

// runs returns the traffic of each process of an agent.
func (w *world) runs(agent string) (runs []string) {
	for {
		data, err := os.ReadFile(filepath.Join(w.root, "traffic", fmt.Sprintf("%s-%d", agent, len(runs)+1)))
		if err != nil {
			return runs
		}
		runs = append(runs, string(data))
	}
}

func (w *world) allTraffic() (all string) {
	for _, agent := range w.agents {
		all += strings.Join(w.runs(agent.name), "")
	}
	return all
}

// traffic checks every message against the schema. A fault of the bridge fails
// the test; one of the agent is marked, since a script may mean it.
func (w *world) traffic() (sections []txtar.File) {
	for _, agent := range w.agents {
		for i, traffic := range w.runs(agent.name) {
			violations, err := conform.Check(traffic)
			w.check(err)
			lines := strings.Split(strings.TrimSuffix(traffic, "\n"), "\n")
			marks := make([]string, len(lines))
			for _, v := range violations {
				if v.ByClient {
					w.t.Errorf("the bridge broke the schema with\n%s\n%v", lines[v.Line], v.Err)
				}
				marks[v.Line] = "  (not in the schema)"
			}
			var shown strings.Builder
			for i, line := range lines {
				if line = w.showMessage(w.normalize(line)); line != "" {
					shown.WriteString(abridge(line) + marks[i] + "\n")
				}
				if strings.Contains(line, " session/close ") {
					break // The bridge waits only briefly for what follows.
				}
			}
			if !w.shows("no-acp") {
				sections = append(sections, txtar.File{Name: fmt.Sprintf("want acp %s %d", agent.name, i+1), Data: []byte(shown.String())})
			}
		}
	}
	return sections
}

// showMessage leaves out the envelope, the id of the usual session, the handshake and the details of options.
func (w *world) showMessage(line string) string {
	arrow, text, _ := strings.Cut(line, " ")
	var m struct {
		ID, Result, Error any
		Method            string
		Params            object
	}
	if arrow == "<!" || json.Unmarshal([]byte(text), &m) != nil {
		return line
	}
	result, _ := m.Result.(object)
	if (m.Method == "initialize" || result["protocolVersion"] == 1.0) && !w.shows("initialize") {
		return ""
	}
	if m.Params["sessionId"] == "s1" {
		delete(m.Params, "sessionId")
	}
	if blocks, ok := m.Params["prompt"].([]any); ok && !w.shows("briefing") {
		m.Params["prompt"] = slices.DeleteFunc(blocks, func(b any) bool { return strings.Contains(compact(b), "acp-bridge:briefing") })
	}
	condense(m.Params, "options", "kind")
	condense(result, "configOptions", "id", "currentValue")
	update, _ := m.Params["update"].(object)
	content, _ := update["content"].(object)
	switch {
	case m.Error != nil:
		return fmt.Sprintf("%s %v error %s", arrow, m.ID, compact(m.Error))
	case m.Method == "":
		return fmt.Sprintf("%s %v %s", arrow, m.ID, compact(m.Result))
	case m.ID != nil:
		return fmt.Sprintf("%s %v %s %s", arrow, m.ID, m.Method, compact(m.Params))
	case len(m.Params) == 1 && len(update) == 2 && content["type"] == "text":
		return fmt.Sprintf("%s %s %s", arrow, update["sessionUpdate"], compact(content["text"]))
	case len(m.Params) == 1 && update != nil:
		kind := update["sessionUpdate"]
		delete(update, "sessionUpdate")
		return fmt.Sprintf("%s %s %s", arrow, kind, compact(update))
	}
	return fmt.Sprintf("%s %s %s", arrow, m.Method, compact(m.Params))
}

// condense reduces each object in a list to the values of some of its members.
func condense(o object, list string, members ...string) {
	items, _ := o[list].([]any)
	for i, item := range items {
		fields, _ := item.(object)
		var values []string
		for _, member := range members {
			values = append(values, fmt.Sprint(fields[member]))
		}
		items[i] = strings.Join(values, "=")
	}
}

// abridge shortens very long lines.
func abridge(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if len(line) > 2000 {
			lines[i] = fmt.Sprintf("%.100s... (%d bytes)", line, len(line))
		}
	}
	return strings.Join(lines, "\n")
}

const absent = "(absent)\n"

// contentOf returns a file's text, or in parentheses what else is there.
func (w *world) contentOf(path string) string {
	if target, err := os.Readlink(path); err == nil {
		return "(a link to " + target + ")\n"
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return absent
	}
	return string(data)
}

// printable quotes text that an archive would not show exactly.
func printable(text string) string {
	plain := strings.HasSuffix(text, "\n") && utf8.ValidString(text) && !strings.ContainsAny(text, "\r\x00\uFEFF") && !txtar.NeedsQuote([]byte(text))
	if !plain {
		text = strconv.Quote(text) + "\n"
	}
	return abridge(text)
}

// changedFiles has a section for each file that the bridge or an agent changed.
func (w *world) changedFiles() (sections []txtar.File) {
	outside := filepath.Join(w.root, "outside")
	for _, dir := range [][2]string{{"disk", w.work}, {"outside", outside}} {
		paths := slices.Collect(maps.Keys(w.written))
		_ = filepath.WalkDir(dir[1], func(path string, d fs.DirEntry, err error) error { // There may be nothing outside.
			switch {
			case err != nil:
				return err
			case d.Name() == ".git" && d.IsDir():
				return filepath.SkipDir
			case d.Type().IsRegular() || d.Type() == fs.ModeSymlink:
				paths = append(paths, path)
			}
			return nil
		})
		slices.Sort(paths)
		for _, path := range slices.Compact(paths) {
			before, known := w.written[path]
			if name, ok := strings.CutPrefix(path, dir[1]); ok && (!known || before != w.contentOf(path)) {
				sections = append(sections, txtar.File{Name: "want " + dir[0] + filepath.ToSlash(name), Data: []byte(printable(w.normalize(w.contentOf(path))))})
			}
		}
	}
	return sections
}

func (w *world) changedBuffers() (sections []txtar.File) {
	if w.editor == nil {
		return nil
	}
	w.editor.mu.Lock()
	defer w.editor.mu.Unlock()
	for _, path := range slices.Sorted(maps.Keys(w.editor.open)) {
		if text := w.editor.open[path].text; text != w.buffers[path] && !isConversation(path) {
			name := strings.TrimPrefix(strings.TrimPrefix(path, w.work), w.root)
			sections = append(sections, txtar.File{Name: "want buffer" + filepath.ToSlash(name), Data: []byte(printable(w.normalize(text)))})
		}
	}
	return sections
}
