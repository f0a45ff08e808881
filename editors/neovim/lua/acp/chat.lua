-- The conversation's buffer and window.

local buffers = require("acp.buffers")
local completion = require("acp.completion")
local options = require("acp.options")

local api = vim.api
local M = {}

--- Moves from the conversation's window to one for code.
function M.leave()
  if buffers.kind(0) ~= "chat" then
    return
  end
  local previous = vim.fn.win_getid(vim.fn.winnr("#"))
  local win = vim.iter({ previous, unpack(api.nvim_tabpage_list_wins(0)) }):find(function(other)
    local buf = api.nvim_win_get_buf(other)
    return vim.bo[buf].buftype == "" or buffers.kind(buf) == "page"
  end)
  if win then
    api.nvim_set_current_win(win)
  else
    vim.cmd("topleft vnew")
  end
end

--- Closes the folds of tool output in the turns that are done. In a running one, the next fold would begin closed too.
---@param ranges lsp.FoldingRange[]
local function close_output(ranges)
  local cursor = api.nvim_win_get_cursor(0)
  local done = vim.fn.search([[^> \*\*Done\*\*]], "bnW")
  for _, range in ipairs(ranges) do
    local line = range.startLine + 1
    -- On any other line, :foldclose would close the whole answer.
    local opens = vim.fn.foldclosed(line) < 0 and vim.fn.foldlevel(line) > vim.fn.foldlevel(line - 1)
    if range.kind == "region" and line < done and opens then
      vim.cmd(line .. "foldclose")
    end
  end
  vim.cmd("normal! zb")
  api.nvim_win_set_cursor(0, cursor)
end

--- Folds the output of the tool calls so far.
---@param client vim.lsp.Client
function M.fold(client)
  local win = buffers.window("chat")
  if not win then
    return
  end
  local buf = api.nvim_win_get_buf(win)
  client:request("textDocument/foldingRange", { textDocument = { uri = vim.uri_from_bufnr(buf) } }, function(_, ranges)
    if ranges and vim.fn.winbufnr(win) == buf then
      api.nvim_win_call(win, function()
        close_output(ranges)
      end)
    end
  end, buf)
end

--- Shows a conversation at the right, in the window that one already has.
---@param buf integer
function M.open(buf)
  vim.fn.bufload(buf)
  local win = buffers.window("chat")
  if win then
    api.nvim_set_current_win(win)
    api.nvim_win_set_buf(win, buf)
  else
    api.nvim_open_win(buf, true, { split = "right", win = -1 })
  end
end

local function go_to_definition()
  vim.lsp.buf.definition({
    on_list = function(list)
      local item = list.items[1]
      M.leave()
      vim.lsp.util.show_document(item.user_data, "utf-8", { focus = true })
    end,
  })
end

--- The server keeps the text, a draft too, so there is nothing to save and nothing to block `:q`.
---@param buf integer
local function set_buffer(buf)
  vim.bo[buf].buftype, vim.bo[buf].bufhidden = "nofile", "hide"
  vim.bo[buf].completeopt = "menuone,noselect,fuzzy,nosort"
  vim.keymap.set({ "n", "i" }, options.send, function()
    completion.settle() -- A menu would hold up the answer.
    return (buffers.is_completing(buf) and "<C-y>" or "") .. "<Cmd>AcpSend<CR>"
  end, { buffer = buf, expr = true, desc = "Send the prompt" })
  for _, key in ipairs({ "gd", "<C-]>" }) do
    vim.keymap.set("n", key, go_to_definition, { buffer = buf, desc = "Open the file under the cursor" })
  end
end

local function set_window()
  local wo = vim.wo[0][0]
  wo.wrap, wo.linebreak, wo.breakindent = true, true, true
  wo.number, wo.relativenumber = false, false
  wo.conceallevel = 0 -- A command that asks must be seen as it is.
  wo.foldmethod, wo.foldexpr, wo.foldtext, wo.foldlevel = "expr", "v:lua.vim.lsp.foldexpr()", "", 99
  wo.winbar = "%{v:lua.require'acp.progress'.bar()}"
end

---@param group integer
function M.setup(group)
  ---@param event string
  ---@param callback fun(buf: integer)
  local function on(event, callback)
    api.nvim_create_autocmd(event, {
      group = group,
      pattern = "*.acp.md",
      callback = function(args)
        if buffers.kind(args.buf) == "chat" then
          callback(args.buf)
        end
      end,
    })
  end
  on("BufReadPre", function(buf)
    vim.bo[buf].swapfile, vim.bo[buf].modeline = false, false -- An agent writes here.
  end)
  on("BufReadPost", set_buffer)
  on("BufWinEnter", set_window)
  on("BufUnload", function(buf)
    vim.bo[buf].buftype = "" -- Else it would not be read again.
  end)
end

return M
