-- Shows the running turns. The command line would not do: Insert mode writes over it.

local buffers = require("acp.buffers")
local options = require("acp.options")
local screen = require("acp.screen")

local api = vim.api
local M = {}

local running = {} ---@type table<lsp.ProgressToken, string> One line for each turn.

---@param width integer
---@return string[]
local function lines(width)
  return vim.iter(vim.spairs(running)):map(function(_, text)
    return " " .. screen.fit(text, width - 2) .. " "
  end):totable()
end

--- Returns the text of the bar above the conversation.
---@return string
function M.bar()
  return lines(api.nvim_win_get_width(0))[1] or (" " .. options.send .. " sends · @ and / complete")
end

local function draw()
  local chat = buffers.window("chat")
  screen.show("SE", chat and {} or lines(vim.o.columns)) -- The corner is where the prompt is typed.
  if chat then
    vim.cmd("redrawstatus!")
  end
end

function M.clear()
  running = {}
  draw()
end

---@param group integer
function M.setup(group)
  if not options.progress then
    return
  end
  api.nvim_create_autocmd("LspProgress", {
    group = group,
    callback = function(event)
      local client = vim.lsp.get_client_by_id(event.data.client_id)
      if client and client.name == options.name then
        local token, value = event.data.params.token, event.data.params.value
        local line = value.title .. (value.message and " · " .. value.message or "")
        running[token] = value.kind ~= "end" and line or nil
        draw()
      end
    end,
  })
  api.nvim_create_autocmd({ "TabEnter", "VimResized", "CmdwinLeave", "WinEnter", "BufWinEnter" }, {
    group = group,
    callback = vim.schedule_wrap(draw),
  })
end

return M
