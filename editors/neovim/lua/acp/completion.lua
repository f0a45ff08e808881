-- Opens the menu as a prompt is typed. Neovim's own trigger gives up when a key comes quickly, or an answer moves the line.

local api = vim.api
local M = {}

local function before_cursor()
  return api.nvim_get_current_line():sub(1, api.nvim_win_get_cursor(0)[2])
end

local settled ---@type string? The text that needs no new menu.

--- Opens no menu until the user types on.
function M.settle()
  settled = before_cursor()
end

--- Reports whether the user is typing, and has not begun to choose.
---@param buf integer
local function is_typing(buf)
  return buf == api.nvim_get_current_buf() and api.nvim_get_mode().mode:find("^i") and vim.fn.complete_info({ "selected" }).selected < 0
end

---@param client vim.lsp.Client
---@param buf integer
---@param typed string
local function offer(client, buf, typed)
  client:request("textDocument/completion", vim.lsp.util.make_position_params(0, client.offset_encoding), function(_, list)
    local first = list and list.items[1]
    if first and is_typing(buf) and before_cursor() == typed then
      local start = vim.str_byteindex(typed, client.offset_encoding, first.textEdit.range.start.character)
      vim.fn.complete(start + 1, vim.tbl_map(function(item)
        return { word = item.textEdit.newText, menu = item.detail }
      end, list.items))
    end
  end, buf)
end

---@param client vim.lsp.Client
---@param buf integer
function M.attach(client, buf)
  vim.bo[buf].omnifunc = "v:lua.vim.lsp.omnifunc"
  if package.loaded["blink.cmp"] or package.loaded["cmp"] then
    return -- They open a menu of their own.
  end
  local group = api.nvim_create_augroup("acp.completion." .. buf, {})
  api.nvim_create_autocmd({ "TextChangedI", "TextChangedP" }, {
    group = group,
    buffer = buf,
    callback = function()
      if before_cursor() ~= settled and is_typing(buf) then
        M.settle()
        offer(client, buf, settled)
      end
    end,
  })
  api.nvim_create_autocmd({ "InsertEnter", "CompleteDone" }, {
    group = group,
    buffer = buf,
    callback = function()
      local reason = vim.v.event.reason
      local leads_on = reason == "accept" and vim.endswith(before_cursor(), "/") -- into a directory
      if reason ~= "discard" and not leads_on then
        M.settle()
      end
    end,
  })
end

return M
