-- acp-bridge for Neovim 0.11 or later: coding agents as code actions (`gra`) and `:Acp PROMPT`.

---@class acp.Options What `vim.g.acp` may hold.
---@field program? string The acp-lsp program.
---@field agent? string The agent to start with.
---@field model? string
---@field edits? 'propose' Hold every turn's changes until they are applied.
---@field progress? boolean False leaves progress to another plugin.

local default_program = "acp-lsp"

if vim.g.loaded_acp then
  return
end
vim.g.loaded_acp = true
if vim.fn.has("nvim-0.11") == 0 then
  vim.notify("acp-bridge needs Neovim 0.11 or later", vim.log.levels.WARN)
  return
end

local api = vim.api
local group = api.nvim_create_augroup("acp", {})
local options = vim.g.acp or {} ---@type acp.Options
local program = options.program and vim.fs.normalize(options.program) or default_program
-- All the rest goes to the server, which names any option that it does not know.
local server_options = vim.deepcopy(options)
server_options.program, server_options.progress = nil, nil

--- Fits text on one line: a longer message waits for Enter, and eats what is being typed.
---@param text string
---@param width integer
---@return string
local function fit(text, width)
  text = vim.fn.strcharpart((text:gsub("%c", " ")), 0, width + 1)
  if api.nvim_strwidth(text) <= width then
    return text
  end
  while text ~= "" and api.nvim_strwidth(text) >= width do
    text = vim.fn.strcharpart(text, 0, vim.fn.strchars(text) - 1)
  end
  return text .. "…"
end

---@param text string
---@param level integer
local function say(text, level)
  vim.notify(fit(text, vim.v.echospace), level)
end

--- Breaks the lines of a text where they would leave the window, which cuts a virtual line.
---@param text string
---@param width integer
---@return string
local function wrap(text, width)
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
  return table.concat(lines, "\n")
end

local running = {} ---@type table<lsp.ProgressToken, string> One line for each turn.
local progress_window ---@type integer?

--- Shows the running turns in a corner. The command line would not do: Insert mode writes over it.
local function draw_progress()
  if vim.fn.getcmdwintype() ~= "" then
    return -- No other window can open or close now.
  end
  if progress_window and api.nvim_win_is_valid(progress_window) then
    api.nvim_win_close(progress_window, true)
  end
  local lines, width = {}, 0
  for _, text in vim.spairs(running) do
    lines[#lines + 1] = " " .. fit(text, vim.o.columns - 2) .. " "
    width = math.max(width, api.nvim_strwidth(lines[#lines]))
  end
  if #lines == 0 then
    return
  end
  local buf = api.nvim_create_buf(false, true)
  vim.bo[buf].bufhidden = "wipe"
  api.nvim_buf_set_lines(buf, 0, -1, false, lines)
  progress_window = api.nvim_open_win(buf, false, {
    relative = "editor",
    anchor = "SE",
    row = vim.o.lines - vim.o.cmdheight - 1,
    col = vim.o.columns,
    width = width,
    height = #lines,
    style = "minimal",
    border = "none",
    focusable = false,
    noautocmd = true,
  })
end

--- Returns the diagnostics that touch a range, whichever server or linter made them.
---@param buf integer
---@param range lsp.Range
---@return lsp.Diagnostic[]
local function diagnostics_in(buf, range)
  return vim.lsp.diagnostic.from(vim.tbl_filter(function(d)
    return d.lnum <= range["end"].line and d.end_lnum >= range.start.line
  end, vim.diagnostic.get(buf)))
end

--- Reports whether the user is in a completion menu or on a snippet's placeholder. Neovim remembers
--- those by line number, so after an edit above, the next key would replace other lines.
---@param buf integer
---@return boolean
local function is_completing(buf)
  local selecting = api.nvim_get_mode().mode:find("^[sS\19]") ~= nil
  return buf == api.nvim_get_current_buf() and (selecting or vim.fn.complete_info({ "mode" }).mode ~= "")
end

--- Applies an edit as an undo step of its own, even in Insert mode. A stale edit is refused
--- quietly, where Neovim would print a warning and report success; the server merges again.
---@param params lsp.ApplyWorkspaceEditParams
---@param ctx lsp.HandlerContext
---@return lsp.ApplyWorkspaceEditResult
local function apply_edit(_, params, ctx)
  local document = params.edit.documentChanges[1].textDocument -- The server sends one file at a time.
  local buf = vim.uri_to_bufnr(document.uri)
  if not api.nvim_buf_is_loaded(buf) or vim.lsp.util.buf_versions[buf] > document.version then
    return { applied = false, failureReason = "the buffer has changed" }
  end
  if is_completing(buf) then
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

local folders = {} ---@type table<string, true> The workspace folders that the server knows.

--- Tells the server about a buffer's project: its repository, else the current directory.
---@param client vim.lsp.Client
---@param buf integer
local function add_folder(client, buf)
  local file, cwd = api.nvim_buf_get_name(buf), vim.fn.getcwd()
  for _, dir in ipairs({ vim.fs.root(buf, ".git") or cwd, cwd }) do
    local too_wide = dir == vim.fs.dirname(dir) or vim.fs.relpath(dir, vim.uv.os_homedir() or dir)
    if vim.fs.relpath(dir, file) and not too_wide then
      if not folders[dir] then
        folders[dir] = true
        local added = { { uri = vim.uri_from_fname(dir), name = dir } }
        client:notify("workspace/didChangeWorkspaceFolders", { event = { added = added, removed = {} } })
      end
      return
    end
  end
end

---@type vim.lsp.ClientConfig
local config = {
  name = "acp",
  cmd = { program, "lsp" },
  init_options = server_options,
  capabilities = { experimental = { acpGuardsCompletion = true } }, -- See is_completing.
  -- The server must hear of each key at once, to send its edits in a pause.
  flags = { debounce_text_changes = 0 },
  handlers = {
    ["workspace/applyEdit"] = apply_edit,
    ["window/showMessage"] = function(_, params)
      -- Never as an error, which discards the keys that are waiting.
      local serious = params.type <= vim.lsp.protocol.MessageType.Warning
      say(params.message, serious and vim.log.levels.WARN or vim.log.levels.INFO)
    end,
  },
  on_init = function(client)
    folders = {}
    -- A question is a diagnostic, and must be readable while typing.
    vim.diagnostic.config({
      update_in_insert = true,
      virtual_lines = {
        format = function(diagnostic)
          local window = vim.fn.getwininfo(vim.fn.bufwinid(diagnostic.bufnr))[1] or { width = vim.o.columns, textoff = 0 }
          local arrow = 6 -- "└──── "
          return wrap(diagnostic.message, math.max(20, window.width - window.textoff - diagnostic.col - arrow))
        end,
      },
    }, vim.lsp.diagnostic.get_namespace(client.id))
    -- Neovim shows a server only its own diagnostics. Adding the rest here serves every key map and picker.
    local request = client.request
    function client:request(method, params, ...)
      if method == "textDocument/codeAction" then
        local diagnostics = diagnostics_in(vim.uri_to_bufnr(params.textDocument.uri), params.range)
        params = vim.tbl_deep_extend("force", params, { context = { diagnostics = diagnostics } })
      end
      return request(self, method, params, ...)
    end
  end,
  on_attach = add_folder,
  on_exit = vim.schedule_wrap(function()
    running = {}
    draw_progress()
  end),
}

--- Attaches a buffer that stands for a file, whatever its type. One server has them all,
--- so that a turn can be answered or stopped from any window.
---@param buf integer
local function attach(buf)
  local name = api.nvim_buf_is_loaded(buf) and api.nvim_buf_get_name(buf) or ""
  if name == "" or vim.bo[buf].buftype ~= "" or name:find("^%a[%w+.-]+://") then
    return
  end
  if vim.fn.executable(program) == 0 then
    vim.notify_once("acp-lsp was not found: see `acp-mcp setup neovim`", vim.log.levels.WARN)
    return
  end
  vim.lsp.start(config, {
    bufnr = buf,
    reuse_client = function(client)
      return client.name == config.name and not client:is_stopped()
    end,
  })
end

api.nvim_create_autocmd({ "BufReadPost", "BufNewFile", "BufFilePost", "BufWritePost" }, {
  group = group,
  callback = vim.schedule_wrap(function(event) -- Scheduled, so that the file type is known.
    attach(event.buf)
  end),
})
vim.schedule(function() -- For a plugin manager that loads this file late.
  vim.iter(api.nvim_list_bufs()):each(attach)
end)

if options.progress ~= false then
  api.nvim_create_autocmd("LspProgress", {
    group = group,
    callback = function(event)
      local client = vim.lsp.get_client_by_id(event.data.client_id)
      if client and client.name == config.name then
        local token, value = event.data.params.token, event.data.params.value
        local line = value.title .. (value.message and " · " .. value.message or "")
        running[token] = value.kind ~= "end" and line or nil
        draw_progress()
      end
    end,
  })
  api.nvim_create_autocmd({ "TabEnter", "VimResized", "CmdwinLeave" }, {
    group = group,
    callback = vim.schedule_wrap(draw_progress),
  })
end

--- Returns the place that a command was given: its lines, else the cursor.
---@param client vim.lsp.Client
---@param args vim.api.keyset.create_user_command.command_args
---@return table? argument For acp.ask or acp.action; nil in a buffer that the server does not have.
local function place(client, args)
  local buf = api.nvim_get_current_buf()
  if not vim.lsp.buf_is_attached(buf, client.id) then
    say("acp: this buffer is not a file; name it with :file NAME", vim.log.levels.WARN)
    return nil
  end
  local range = vim.lsp.util.make_range_params(0, client.offset_encoding).range
  if args.range > 0 then
    local last = api.nvim_buf_get_lines(buf, args.line2 - 1, args.line2, true)[1]
    range = {
      start = { line = args.line1 - 1, character = 0 },
      ["end"] = { line = args.line2 - 1, character = vim.str_utfindex(last, client.offset_encoding) },
    }
  end
  return { uri = vim.uri_from_bufnr(buf), range = range, diagnostics = diagnostics_in(buf, range) }
end

--- Defines a user command that runs one of the server's, with what the user typed as its words.
---@param name string
---@param command string
---@param opts vim.api.keyset.user_command A command that takes a range is about its place; any other only names its buffer.
---@param more? { always?: table, bang?: table } More arguments.
local function define(name, command, opts, more)
  more = more or {}
  opts.bang = more.bang ~= nil
  api.nvim_create_user_command(name, function(args)
    local client = vim.lsp.get_clients({ name = config.name })[1]
    if not client then
      return say("acp: no server is running; open a file, or see :checkhealth vim.lsp", vim.log.levels.WARN)
    end
    -- The buffer tells the server which project, or which page, the command is for.
    local is_file = api.nvim_buf_get_name(0) ~= "" and vim.bo.buftype == ""
    local target = { uri = is_file and vim.uri_from_bufnr(0) or "" } ---@type table?
    if opts.range then
      target = place(client, args)
    end
    if target then
      target = vim.tbl_extend("force", target, more.always or {}, args.bang and more.bang or {})
      client:exec_cmd({ title = name, command = command, arguments = { target, args.args } })
    end
  end, opts)
end

---@param words string[]
---@return fun(lead: string): string[]
local function one_of(words)
  return function(lead)
    return vim.tbl_filter(function(word)
      return vim.startswith(word, lead)
    end, words)
  end
end

local actions = one_of({ "comment", "document", "explain", "fix", "refactor", "review", "tests" })
local views = one_of({ "answer", "changes", "progress", "question" })

--- Completes the options of the question that waits, which the server has among its code actions.
---@param lead string
---@return string[]
local function answers(lead)
  local client = vim.lsp.get_clients({ name = config.name })[1]
  local params = client and vim.lsp.util.make_range_params(0, client.offset_encoding)
  local reply = client and client:request_sync("textDocument/codeAction", params, 1000, 0)
  return one_of(vim.iter(reply and reply.result or {}):map(function(action)
    return vim.tbl_get(action, "command", "arguments", 1, "option")
  end):totable())(lead)
end

define("Acp", "acp.ask", { desc = "Ask the agent; with !, add to its running turn", nargs = 1, range = true }, { bang = { whenBusy = "steer" } })
define("AcpQueue", "acp.ask", { desc = "Ask once the running turn has ended", nargs = 1, range = true }, { always = { whenBusy = "queue" } })
define("AcpAction", "acp.action", { desc = "Run an action", nargs = 1, range = true, complete = actions })
define("AcpStop", "acp.stop", { desc = "Stop the turns in this project" })
define("AcpAllow", "acp.allow", { desc = "Allow or answer; with !, for this session", nargs = "?", complete = answers }, { bang = { session = true } })
define("AcpReject", "acp.reject", { desc = "Reject what the agent asks" })
define("AcpShow", "acp.show", { desc = "Show the progress, question, changes or answer", nargs = "?", complete = views })
define("AcpApply", "acp.apply", { desc = "Apply held changes; with !, mark conflicts" }, { bang = { markers = true } })
define("AcpDiscard", "acp.discard", { desc = "Discard held changes" })
define("AcpUndo", "acp.undo", { desc = "Undo the last turn" })
define("AcpNew", "acp.new", { desc = "Start a new conversation" })
define("AcpUse", "acp.use", { desc = "Switch to an agent", nargs = "?" })
