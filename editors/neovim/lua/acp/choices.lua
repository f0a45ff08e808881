-- What the server has to choose from: for pickers, and for the command line's completion.

local options = require("acp.options")
local screen = require("acp.screen")

local M = {}

---@alias acp.Topic 'agent'|'effort'|'mode'|'model'|'session'

---@class acp.Choice
---@field value string
---@field label string
---@field detail? string
---@field current? boolean
---@field missing? boolean The agent is not installed, and `detail` says how to install it.

---@param choice acp.Choice
---@return string
local function format(choice)
  local state = choice.current and " (current)" or choice.missing and " (not installed)" or ""
  local width, rest = vim.o.columns - 6, state .. (choice.detail and " · " .. choice.detail or "")
  return screen.fit(screen.fit(choice.label, math.max(20, width - vim.api.nvim_strwidth(rest))) .. rest, width)
end

--- Lets the user pick with `vim.ui.select`.
---@param client vim.lsp.Client
---@param what acp.Topic
---@param place table
---@param chosen fun(value: string)
function M.pick(client, what, place, chosen)
  client:request("acp/choices", vim.tbl_extend("error", place, { what = what }), function(err, choices)
    if err or #choices == 0 then
      return screen.warn("acp: " .. (err and err.message or "there is no " .. what .. " to choose"))
    end
    vim.ui.select(choices, { prompt = "Choose the " .. what, kind = "acp." .. what, format_item = format }, function(choice)
      if choice then
        chosen(choice.value)
      end
    end)
  end)
end

---@param words string[]
---@return fun(lead: string): string[]
function M.one_of(words)
  return function(lead)
    return vim.tbl_filter(function(word)
      return vim.startswith(word, lead)
    end, words)
  end
end

--- Completes the options of the question that waits, which the server has among its code actions.
---@param lead string
---@return string[]
function M.answers(lead)
  local client = vim.lsp.get_clients({ name = options.name })[1]
  local params = client and vim.lsp.util.make_range_params(0, client.offset_encoding)
  local reply = client and client:request_sync("textDocument/codeAction", params, 1000, 0)
  return M.one_of(vim.iter(reply and reply.result or {}):map(function(action)
    return vim.tbl_get(action, "command", "arguments", 1, "option")
  end):totable())(lead)
end

return M
