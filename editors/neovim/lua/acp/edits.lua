-- How an agent's changes reach Neovim: in buffers, and on the disk.

local buffers = require("acp.buffers")

local api = vim.api
local M = {}

--- Applies an edit as an undo step of its own, even in Insert mode. A stale edit is refused
--- quietly, where Neovim would print a warning and report success; the server merges again.
---@param params lsp.ApplyWorkspaceEditParams
---@param ctx lsp.HandlerContext
---@return lsp.ApplyWorkspaceEditResult
function M.apply(_, params, ctx)
  local document = params.edit.documentChanges[1].textDocument -- The server sends one file at a time.
  local buf = vim.uri_to_bufnr(document.uri)
  if not api.nvim_buf_is_loaded(buf) or vim.lsp.util.buf_versions[buf] > document.version then
    return { applied = false, failureReason = "the buffer has changed" }
  end
  if buffers.is_completing(buf) then
    return { applied = false, failureReason = "completing" } -- At this word the server tries again.
  end
  local function end_undo_step()
    api.nvim_buf_call(buf, function()
      vim.cmd("noautocmd let &l:undolevels = &l:undolevels") -- :help undo-close-block
    end)
  end
  end_undo_step()
  local result = vim.lsp.handlers["workspace/applyEdit"](nil, params, ctx)
  end_undo_step()
  return result
end

--- Tells the other language servers of files that changed on the disk. On Linux, Neovim watches none for them.
---@param params lsp.DidChangeWatchedFilesParams
---@param ctx lsp.HandlerContext
function M.announce(_, params, ctx)
  for _, client in ipairs(vim.lsp.get_clients()) do
    if client.id ~= ctx.client_id then
      client:notify("workspace/didChangeWatchedFiles", params)
    end
  end
end

return M
