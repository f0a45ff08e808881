package setup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"acpbridge/editors"
)

// helixServer is the bridge's name in editors/helix/languages.toml.
const helixServer = "acp"

// helixFile is as much of a languages.toml as matters here.
type helixFile struct {
	Servers   map[string]any  `toml:"language-server"`
	Languages []helixLanguage `toml:"language"`
}

type helixLanguage struct {
	Name    string `toml:"name"`
	Servers *[]any `toml:"language-servers,inline"` // names, or tables with a name; nil keeps the default
}

// helix returns text to append to the user's languages.toml. Of two entries for
// a language Helix takes the later one's list, so a list that the user has
// written is repeated in place of the default.
func helix(program string) (string, error) {
	path, err := helixPath()
	if err != nil {
		return "", err
	}
	user, err := readHelix(path)
	if err != nil {
		return "", err
	}
	var shipped helixFile
	if err := toml.Unmarshal([]byte(editors.Helix()), &shipped); err != nil {
		return "", err
	}

	head, _, _ := strings.Cut(editors.Helix(), "[[language]]")
	head = strings.Replace(head, onPath, quoteTOML(program), 1)
	if _, ok := user.Servers[helixServer]; ok { // A second table would make Helix drop the whole file.
		head = fmt.Sprintf("# [language-server.%s] is there already. It should have: command = %s\n\n", helixServer, quoteTOML(program))
	}
	languages := withBridge(shipped.Languages, user.Languages)
	if len(languages) == 0 {
		return "\n" + head, nil
	}
	body, err := toml.Marshal(map[string]any{"language": languages})
	return "\n" + head + string(body), err
}

// withBridge returns the entries that still have to be added to the user's.
func withBridge(shipped, user []helixLanguage) []helixLanguage {
	languages := shipped
	for _, own := range user {
		if own.Servers == nil {
			continue
		}
		languages = slices.DeleteFunc(languages, func(l helixLanguage) bool { return l.Name == own.Name })
		if !slices.ContainsFunc(*own.Servers, isBridge) {
			languages = append(languages, helixLanguage{own.Name, new(append(*own.Servers, helixServer))})
		}
	}
	return languages
}

func isBridge(server any) bool {
	if table, ok := server.(map[string]any); ok {
		server = table["name"]
	}
	return server == helixServer
}

func readHelix(path string) (helixFile, error) {
	var file helixFile
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return file, nil
	}
	if err != nil {
		return file, err
	}
	if err := toml.Unmarshal([]byte(strings.TrimPrefix(string(data), "\ufeff")), &file); err != nil {
		if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := bad.Position()
			path = fmt.Sprintf("%s:%d", path, line)
		}
		return file, fmt.Errorf("%s: %w; mend that first, so that the servers it lists can be kept", path, err)
	}
	return file, nil
}

// helixPath returns where Helix looks, which is under ~/.config on macOS too.
func helixPath() (string, error) {
	dir, err := os.UserConfigDir()
	if runtime.GOOS == "darwin" {
		if dir = os.Getenv("XDG_CONFIG_HOME"); dir == "" {
			dir, err = os.UserHomeDir()
			dir = filepath.Join(dir, ".config")
		}
	}
	return filepath.Join(dir, "helix", "languages.toml"), err
}
