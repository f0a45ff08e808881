-- Starts the one server, and attaches buffers to it.

local buffers = require("acp.buffers")
local chat = require("acp.chat")
local completion = require("acp.completion")
local edits = require("acp.edits")
local neighbours = require("acp.neighbours")
local options = require("acp.options")
local progress = require("acp.progress")
local screen = require("acp.screen")

local api = vim.api
local M = {}

M.cure = "Run `go install ./cmd/...` in a clone of acp-bridge, or give the path as `program` in vim.g.acp."

local folders = {} ---@type table<string, true> The workspace folders that the server knows.

--- Tells the server about a file's project: its repository, else the current directory.
---@param client vim.lsp.Client
---@param path string
local function add_folder(client, path)
  local cwd = vim.fn.getcwd()
  for _, dir in ipairs({ vim.fs.root(path, ".git") or cwd, cwd }) do
    local too_wide = dir == vim.fs.dirname(dir) or vim.fs.relpath(dir, vim.uv.os_homedir() or dir)
    if vim.fs.relpath(dir, path) and not too_wide then
      if not folders[dir] then
        folders[dir] = true
        local added = { { uri = vim.uri_from_fname(dir), name = dir } }
        client:notify("workspace/didChangeWorkspaceFolders", { event = { added = added, removed = {} } })
      end
      return
    end
  end
end

--- A question or a mark is a diagnostic, and must be readable while typing.
---@param client vim.lsp.Client
local function show_diagnostics_whole(client)
  vim.diagnostic.config({
    update_in_insert = true,
    virtual_lines = {
      format = function(diagnostic)
        local window = vim.fn.getwininfo(vim.fn.bufwinid(diagnostic.bufnr))[1] or { width = vim.o.columns, textoff = 0 }
        local arrow = 6 -- "└──── "
        local width = math.max(20, window.width - window.textoff - diagnostic.col - arrow)
        return table.concat(screen.wrap(diagnostic.message, width), "\n") -- A virtual line is cut at the window's edge.
      end,
    },
  }, vim.lsp.diagnostic.get_namespace(client.id))
end

---@param params lsp.ShowMessageParams
local function show_message(_, params)
  local show = params.type <= vim.lsp.protocol.MessageType.Warning and screen.warn or screen.say
  show(params.message)
end

---@param params lsp.ShowDocumentParams
---@param ctx lsp.HandlerContext
---@return lsp.ShowDocumentResult
local function show_document(_, params, ctx)
  local buf = vim.uri_to_bufnr(params.uri)
  if buffers.kind(buf) == "chat" then
    chat.open(buf)
    M.attach(buf)
  else
    chat.leave()
  end
  if buffers.kind(buf) == "page" then
    vim.bo[buf].modeline = false -- It has an agent's text.
    vim.fn.bufload(buf)
    vim.bo[buf].buftype = "nowrite" -- The server's edits must not block `:q`.
  end
  return vim.lsp.handlers["window/showDocument"](nil, params, ctx)
end

---@type vim.lsp.ClientConfig
local config = {
  name = options.name,
  cmd = { options.program, "lsp" },
  init_options = next(options.server) and options.server,
  capabilities = { experimental = { acpGuardsCompletion = true, acpNotices = true, acpFilesChanged = true } },
  -- The server must hear of each key at once, to send its edits in a pause.
  flags = { debounce_text_changes = 0 },
  handlers = {
    ["acp/filesChanged"] = edits.announce,
    ["acp/notice"] = show_message,
    ["window/showDocument"] = show_document,
    ["window/showMessage"] = show_message,
    ["workspace/applyEdit"] = edits.apply,
  },
  on_init = function(client)
    folders = {}
    show_diagnostics_whole(client)
    neighbours.init(client)
  end,
  on_attach = function(client, buf)
    neighbours.attach(client, buf)
    if buffers.kind(buf) == "chat" then
      completion.attach(client, buf)
    elseif buffers.kind(buf) == "file" then
      add_folder(client, api.nvim_buf_get_name(buf))
    end
  end,
  on_exit = vim.schedule_wrap(progress.clear),
}

--- One server has every buffer, so that a turn can be answered or stopped from any window.
---@param buf? integer To attach.
---@return integer? client_id
local function start(buf)
  return vim.lsp.start(config, {
    bufnr = buf,
    attach = buf ~= nil,
    reuse_client = function(client)
      return client.name == config.name and not client:is_stopped()
    end,
  })
end

---@param buf integer
function M.attach(buf)
  if not api.nvim_buf_is_loaded(buf) or not buffers.kind(buf) then
    return
  end
  if vim.fn.executable(options.program) == 0 then
    vim.notify_once("acp-lsp was not found: see :checkhealth acp", vim.log.levels.WARN)
    return
  end
  start(buf)
end

--- Returns the client, which is started if need be; or says why there is none.
---@return vim.lsp.Client?
function M.client()
  if vim.fn.executable(options.program) == 0 then
    return screen.warn(options.program .. " was not found. " .. M.cure)
  end
  vim.iter(api.nvim_list_bufs()):each(M.attach) -- The last server may have ended.
  local client = vim.lsp.get_client_by_id(start() or 0)
  vim.wait(10000, function()
    return not client or client.initialized or client:is_stopped()
  end, 10)
  if client and client.initialized then
    return client
  end
  screen.warn("acp: the server did not start; see :checkhealth acp")
end

--- Returns what tells the server which project, or which of its documents, a command is for.
---@param client vim.lsp.Client
---@return { uri?: string, cwd?: string }
function M.place(client)
  if buffers.kind(0) then
    return { uri = vim.uri_from_bufnr(0) }
  elseif vim.tbl_count(folders) == 1 then
    return { cwd = next(folders) }
  end
  add_folder(client, vim.fn.getcwd())
  return { cwd = vim.fn.getcwd() }
end

---@param group integer
function M.setup(group)
  api.nvim_create_autocmd({ "BufReadPost", "BufNewFile", "BufFilePost", "BufWritePost" }, {
    group = group,
    callback = vim.schedule_wrap(function(event) -- Scheduled, so that the file type is known.
      M.attach(event.buf)
    end),
  })
  vim.schedule(function() -- For a plugin manager that loads this file late.
    vim.iter(api.nvim_list_bufs()):each(M.attach)
  end)
end

return M
