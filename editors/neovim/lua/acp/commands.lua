-- The user commands. Each runs one of the server's.

local buffers = require("acp.buffers")
local chat = require("acp.chat")
local choices = require("acp.choices")
local screen = require("acp.screen")
local server = require("acp.server")

local M = {}

---@class acp.Command
---@field [1] string The server's command.
---@field [2] string What it does.
---@field nargs? 1|'?' What the user types is passed as the command's words.
---@field complete? fun(lead: string): string[]
---@field pick? acp.Topic The words are this argument, and a picker asks if there are none.
---@field lines? 'needed'|'if any' It is about the given lines, else the cursor.
---@field always? table More arguments.
---@field bang? table More arguments, with `!`.
---@field before? fun(client: vim.lsp.Client)

local actions = choices.one_of({ "comment", "document", "explain", "fix", "refactor", "review", "tests" })
local views = choices.one_of({ "answer", "changes", "history", "progress", "question", "session" })
local extents = choices.one_of({ "file", "hunk", "turn" })
local markers = { markers = true }

---@type table<string, acp.Command>
local commands = {
  AcpChat = { "acp.chat", "Open the conversation, and quote a range", lines = "if any" },
  AcpSend = { "acp.send", "Send the conversation's prompt", before = chat.fold },
  AcpNew = { "acp.new", "Start a new conversation" },
  AcpResume = { "acp.resume", "Resume a stored session", nargs = "?", pick = "session" },
  AcpUse = { "acp.use", "Switch to an agent", nargs = "?", pick = "agent" },
  AcpModel = { "acp.set", "Choose the model", nargs = "?", pick = "model" },
  AcpMode = { "acp.set", "Choose the mode", nargs = "?", pick = "mode" },
  AcpEffort = { "acp.set", "Choose the effort", nargs = "?", pick = "effort" },

  Acp = { "acp.ask", "Ask the agent; with !, add to its running turn", nargs = 1, lines = "needed", bang = { whenBusy = "steer" } },
  AcpQueue = { "acp.ask", "Ask once the running turn has ended", nargs = 1, lines = "needed", always = { whenBusy = "queue" } },
  AcpAction = { "acp.action", "Run an action", nargs = 1, lines = "needed", complete = actions },
  AcpStop = { "acp.stop", "Stop the turns in this project" },
  AcpAllow = { "acp.allow", "Allow or answer; with !, for this session", nargs = "?", complete = choices.answers, bang = { session = true } },
  AcpReject = { "acp.reject", "Reject what the agent asks" },
  AcpShow = { "acp.show", "Show the progress, question, answer, changes, history, or turn N", nargs = "?", complete = views },

  AcpKeep = { "acp.keep", "Keep this hunk, file or turn", nargs = "?", lines = "if any", complete = extents },
  AcpRevert = { "acp.revert", "Reject this hunk, file or turn", nargs = "?", lines = "if any", complete = extents },
  AcpMarks = { "acp.marks", "Switch the marks on changes", nargs = "?", complete = choices.one_of({ "off", "on" }) },
  AcpApply = { "acp.apply", "Apply held changes; with !, mark conflicts", bang = markers },
  AcpDiscard = { "acp.discard", "Discard held changes" },
  AcpUndo = { "acp.undo", "Undo the last turn, or all from turn N on; with !, mark conflicts", nargs = "?", bang = markers },
  AcpRedo = { "acp.redo", "Redo what was undone; with !, mark conflicts", bang = markers },
}

---@param command acp.Command
---@param args vim.api.keyset.create_user_command.command_args
local function run(command, args)
  local client = server.client()
  if not client then
    return
  end
  local target = server.place(client)
  if command.lines == "needed" and not target.uri then
    return screen.warn("acp: this buffer is not a file; name it with :file NAME, or use :AcpChat")
  elseif command.lines and target.uri then
    target.range = buffers.range(args, client.offset_encoding)
    target.diagnostics = buffers.diagnostics(0, target.range)
  end
  target = vim.tbl_extend("force", target, command.always or {}, args.bang and command.bang or {})

  local function execute(...)
    client:exec_cmd({ title = args.name, command = command[1], arguments = { ... } })
  end
  local function choose(value)
    execute(vim.tbl_extend("force", target, { [command.pick] = value }))
  end
  if command.before then
    command.before(client)
  end
  if not command.pick then
    execute(target, args.args)
  elseif args.args ~= "" then
    choose(args.args)
  else
    choices.pick(client, command.pick, target, choose)
  end
end

function M.setup()
  for name, command in pairs(commands) do
    vim.api.nvim_create_user_command(name, function(args)
      run(command, args)
    end, {
      desc = command[2],
      nargs = command.nargs,
      complete = command.complete,
      range = command.lines and true,
      bang = command.bang ~= nil,
    })
  end
end

return M
