-- Puts text on the screen in ways that take no keystroke.

local api = vim.api
local M = {}

--- Fits text on one line.
---@param text string
---@param width integer
---@return string
function M.fit(text, width)
  text = vim.fn.strcharpart((text:gsub("%c", " ")), 0, width + 1)
  if api.nvim_strwidth(text) <= width then
    return text
  end
  while text ~= "" and api.nvim_strwidth(text) >= width do
    text = vim.fn.strcharpart(text, 0, vim.fn.strchars(text) - 1)
  end
  return text .. "…"
end

--- Breaks the lines of a text at a width.
---@param text string
---@param width integer
---@return string[]
function M.wrap(text, width)
  local lines = {}
  for line in vim.gsplit(text, "\n") do
    local part = ""
    for _, character in ipairs(vim.fn.split((line:gsub("\t", "  ")), [[\zs]])) do
      if api.nvim_strwidth(part .. character) > width then
        lines[#lines + 1], part = part, ""
      end
      part = part .. character
    end
    lines[#lines + 1] = part
  end
  return lines
end

local corners = {} ---@type table<string, integer> The window in each.

--- Replaces what a corner of the screen shows.
---@param corner 'NE'|'SE'
---@param lines string[]
function M.show(corner, lines)
  if vim.fn.getcmdwintype() ~= "" then
    return -- No other window can open or close now.
  end
  if corners[corner] and api.nvim_win_is_valid(corners[corner]) then
    api.nvim_win_close(corners[corner], true)
  end
  if #lines == 0 then
    return
  end
  local buf = api.nvim_create_buf(false, true)
  vim.bo[buf].bufhidden = "wipe"
  api.nvim_buf_set_lines(buf, 0, -1, false, lines)
  corners[corner] = api.nvim_open_win(buf, false, {
    relative = "editor",
    anchor = corner,
    row = corner == "NE" and 0 or vim.o.lines - vim.o.cmdheight - 1,
    col = vim.o.columns,
    width = math.max(1, unpack(vim.tbl_map(api.nvim_strwidth, lines))),
    height = #lines,
    style = "minimal",
    border = "none",
    focusable = false,
    noautocmd = true,
  })
end

local timer = assert(vim.uv.new_timer())

--- Shows a message on one line: a longer one would wait for Enter, and eat what is being typed.
--- It is also shown whole at the top, if it must be or if Insert mode will write over that line.
---@param text string
---@param level integer Never an error, which would discard the keys that are waiting.
---@param seconds integer How long it stays at the top.
local function tell(text, level, seconds)
  local line = M.fit(text, vim.v.echospace)
  local is_cut = line ~= text and level == vim.log.levels.WARN -- A warning's cure comes last.
  local is_covered = vim.o.showmode and api.nvim_get_mode().mode:find("^[iR]")
  vim.notify(line, level)
  M.show("NE", (is_cut or is_covered) and M.wrap(text, vim.o.columns) or {})
  timer:start(seconds * 1000, 0, vim.schedule_wrap(function()
    M.show("NE", {})
  end))
end

---@param text string
function M.say(text)
  tell(text, vim.log.levels.INFO, 5)
end

---@param text string
function M.warn(text)
  tell(text, vim.log.levels.WARN, 15)
end

return M
