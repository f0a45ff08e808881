// Package editors holds the editor configurations that `setup` prints, so that
// a user needs no checkout to get them. It is not part of the public API.
package editors

import _ "embed" // for go:embed

var (
	//go:embed neovim/plugin/acp.lua
	neovim string
	//go:embed helix/languages.toml
	helix string
)

// Neovim returns the plugin, which starts acp-lsp from PATH.
func Neovim() string { return neovim }

// Helix returns the language configuration, which starts acp-lsp from PATH.
func Helix() string { return helix }
