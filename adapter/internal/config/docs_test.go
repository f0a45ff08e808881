package config

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const top = "../../.."

func readPage(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// An example is the user's file, unless its first line is a comment that names another.
func TestExamplesInTheManualLoad(t *testing.T) {
	pages, _ := filepath.Glob(top + "/docs/*.md")
	readme, _ := filepath.Glob(top + "/*.md")
	example := regexp.MustCompile("(?s)```toml\n\\s*(?:# (\\S+\\.toml)\\b)?(.*?)```")
	loaded := 0
	for _, page := range append(readme, pages...) {
		for _, m := range example.FindAllStringSubmatch(readPage(t, page), -1) {
			file, source := m[1], []byte(m[2])
			if file != "" {
				source = append([]byte("#"), source...)
			}
			var err error
			switch dirs := DirsIn("/home/u"); {
			case file == ProjectFile:
				_, err = Default(dirs).withProject(page, source)
			case file == "" || strings.Contains(file, dirName):
				_, err = Parse(page, source, dirs)
			default:
				continue
			}
			if loaded++; err != nil {
				t.Errorf("%v\nin the example:\n%s", err, source)
			}
		}
	}
	if loaded == 0 {
		t.Error("found no example")
	}
}

func TestReferenceHasExactlyTheKeys(t *testing.T) {
	file, err := parseDocument("every.toml", []byte(everyKey))
	if err != nil {
		t.Fatal(err)
	}
	Default(DirsIn("/home/u")).read(file)
	page := readPage(t, top+"/docs/configuration.md")

	for heading, path := range map[string][]string{
		"Top level": nil, "`[agents.NAME]`": {"agents", "mine"}, "`[sandbox]`": {"sandbox"},
		"`[remotes.NAME]`": {"remotes", "box"}, "`[editor]`": {"editor"}, "`[actions.NAME]`": {"actions", "simplify"},
	} {
		_, section, _ := strings.Cut(page, "\n## "+heading+"\n")
		section, _, _ = strings.Cut(section, "\n## ")
		var documented []string
		for _, row := range regexp.MustCompile("(?m)^\\| (`[^|]*`) \\|").FindAllStringSubmatch(section, -1) {
			documented = append(documented, strings.Split(strings.ReplaceAll(row[1], "`", ""), ", ")...)
		}
		i := slices.IndexFunc(file.doc.tables, func(t *table) bool { return slices.Equal(t.path, path) })
		keys := slices.DeleteFunc(slices.Clone(file.doc.tables[i].known), func(key string) bool {
			return path == nil && strings.Contains(page, "\n## `["+key)
		})
		slices.Sort(keys)
		if slices.Sort(documented); !slices.Equal(keys, documented) {
			t.Errorf("%s documents %v, but the keys are %v", heading, documented, keys)
		}
	}
	for _, value := range slices.Concat(Ask.Values(), Mirror.Values(), ContainAuto.Values(), EditsApply.Values(), ResultEdit.Values()) {
		if !regexp.MustCompile("`\"?" + value + "\"?`").MatchString(page) {
			t.Errorf("the value %s is not documented", value)
		}
	}
}

func TestManualHasEveryPreset(t *testing.T) {
	page := strings.ReplaceAll(readPage(t, top+"/docs/agents.md"), `\|`, "|")
	for name, a := range builtInAgents() {
		if name == Demo {
			continue
		}
		rows := strings.Join(regexp.MustCompile("(?m)^\\| `"+name+"` .*").FindAllString(page, -1), "\n")
		facts := append([]string{a.Install, strings.Join(a.Command, " ")}, a.PassEnv...)
		if a.Tested {
			facts = slices.Concat(facts, a.SilentModes, strings.Fields(a.AskingMode))
		}
		for _, fact := range facts {
			if !strings.Contains(rows, "`"+fact+"`") {
				t.Errorf("the rows of %s lack %s", name, fact)
			}
		}
	}
}
