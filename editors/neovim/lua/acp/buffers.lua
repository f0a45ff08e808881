-- What a buffer is to the server, and the places in it.

local api = vim.api
local M = {}

---@alias acp.Kind 'file'|'chat'|'page'

--- Returns nil for a buffer that the server has no use for.
---@param buf integer
---@return acp.Kind?
function M.kind(buf)
  local name = api.nvim_buf_get_name(buf):gsub("\\", "/")
  if name:find("/conversations/%x+%-%d+/[^/]+%.acp%.md$") then
    return "chat"
  elseif name:find("/editor/%w+/changes%-%d+%.diff$") or name:find("/editor/%w+/history%-%d+%.md$") then
    return "page"
  elseif name ~= "" and vim.bo[buf].buftype == "" and not name:find("^%a[%w+.-]+://") then
    return "file"
  end
end

--- Returns the first window of this tab that shows such a buffer.
---@param kind acp.Kind
---@return integer?
function M.window(kind)
  return vim.iter(api.nvim_tabpage_list_wins(0)):find(function(win)
    return M.kind(api.nvim_win_get_buf(win)) == kind
  end)
end

--- Returns the diagnostics that touch a range, whichever server or linter made them.
---@param buf integer
---@param range lsp.Range
---@return lsp.Diagnostic[]
function M.diagnostics(buf, range)
  return vim.lsp.diagnostic.from(vim.tbl_filter(function(d)
    return d.lnum <= range["end"].line and d.end_lnum >= range.start.line
  end, vim.diagnostic.get(buf)))
end

--- Returns the lines that a command was given, else the cursor.
---@param args vim.api.keyset.create_user_command.command_args
---@param encoding 'utf-8'|'utf-16'|'utf-32'
---@return lsp.Range
function M.range(args, encoding)
  if args.range == 0 then
    return vim.lsp.util.make_range_params(0, encoding).range
  end
  return {
    start = { line = args.line1 - 1, character = 0 },
    ["end"] = { line = args.line2 - 1, character = vim.str_utfindex(vim.fn.getline(args.line2), encoding) },
  }
end

--- Reports whether the user is in a completion menu or on a snippet's placeholder. Neovim remembers
--- those by line number, so after an edit above, the next key would replace other lines.
---@param buf integer
---@return boolean
function M.is_completing(buf)
  local selecting = api.nvim_get_mode().mode:find("^[sS\19]") ~= nil
  return buf == api.nvim_get_current_buf() and (selecting or vim.fn.complete_info({ "mode" }).mode ~= "")
end

return M
