-- The user's options, from `vim.g.acp`.

---@class acp.Options
---@field program? string The acp-lsp program.
---@field send? string The key that sends a prompt.
---@field progress? boolean False leaves progress to another plugin.
---@field agent? string The agent to start with.
---@field model? string
---@field edits? 'propose' Hold every turn's changes until they are applied.
---@field marks? boolean False leaves the last turn's changes unmarked.

local default_program = "acp-lsp"

local given = vim.deepcopy(vim.g.acp or {}) ---@type acp.Options

local M = {
  name = "acp", -- of the language client
  program = given.program and vim.fs.normalize(given.program) or default_program,
  send = given.send or "<C-s>",
  progress = given.progress ~= false,
}

-- All the rest goes to the server, which names any option that it does not know.
given.program, given.send, given.progress = nil, nil, nil
M.server = given

return M
