// Package editors holds the editor configurations that `setup` prints, so that
// a user needs no checkout to get them. It is not part of the public API.
package editors

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"strings"
)

var (
	//go:embed neovim/plugin/acp.lua
	neovimPlugin string
	//go:embed neovim/lua/acp/*.lua
	neovimModules embed.FS
	//go:embed helix/languages.toml
	helix string
	//go:embed helix/config.toml
	helixKeys string
)

// findHealth lets :checkhealth find a module that has no file of its own.
const findHealth = `-- :checkhealth looks for a file of this name, and then requires the module above.
pcall(function()
  local dir = vim.fn.stdpath("cache") .. "/acp-bridge"
  vim.fn.mkdir(dir .. "/lua/acp", "p")
  assert(io.open(dir .. "/lua/acp/health.lua", "a")):close()
  vim.opt.runtimepath:append(dir)
end)
`

// Neovim returns the plugin and its modules as one file. It starts acp-lsp from PATH.
func Neovim() string {
	title, plugin, _ := strings.Cut(neovimPlugin, "\n")
	parts := []string{title + "\n"}
	names, _ := fs.Glob(neovimModules, "neovim/lua/acp/*.lua") // Neither can fail on embedded files.
	for _, name := range names {
		source, _ := neovimModules.ReadFile(name)
		module := "acp." + strings.TrimSuffix(path.Base(name), ".lua")
		parts = append(parts, fmt.Sprintf("package.preload[%q] = function()\n%send\n", module, source))
	}
	return strings.Join(append(parts, findHealth), "\n") + plugin
}

// Helix returns the language configuration, which starts acp-lsp from PATH.
func Helix() string { return helix }

// HelixKeys returns the key bindings and display settings, for config.toml.
func HelixKeys() string { return helixKeys }
