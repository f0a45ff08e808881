-- acp-bridge for Neovim 0.11 or later: `:AcpChat`, and coding agents as code actions (`gra`).

if vim.g.loaded_acp then
  return
end
vim.g.loaded_acp = true
if vim.fn.has("nvim-0.11") == 0 then
  vim.notify("acp-bridge needs Neovim 0.11 or later", vim.log.levels.WARN)
  return
end

local group = vim.api.nvim_create_augroup("acp", {})
require("acp.server").setup(group)
require("acp.progress").setup(group)
require("acp.chat").setup(group)
require("acp.commands").setup()
