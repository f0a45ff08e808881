-- `:checkhealth acp`

local options = require("acp.options")
local server = require("acp.server")

local health = vim.health
local M = {}

---@class acp.Agent A row of `acp-lsp agents --json`.
---@field name string
---@field kind 'tested'|'untested'|'yours'|'built-in'
---@field installed boolean
---@field state? string
---@field install? string
---@field problem? string

---@return string? output Nil after an error, which is reported.
local function run(...)
  local result = vim.system({ options.program, ... }, { text = true }):wait()
  if result.code == 0 then
    return vim.trim(result.stdout)
  end
  health.error(vim.trim(result.stderr), "Run `" .. options.program .. " doctor`.")
end

---@param agents acp.Agent[]
local function check_agents(agents)
  local any, installs = false, {}
  for _, agent in ipairs(agents) do
    any = any or agent.installed and agent.kind ~= "built-in"
    if agent.state == "starts" then
      health.ok(agent.name .. " starts")
    elseif agent.installed or agent.problem then
      health.warn(agent.name .. ": " .. (agent.problem or agent.state), "Run `" .. options.program .. " doctor`.")
    elseif agent.kind == "tested" then
      installs[#installs + 1] = agent.name .. ": " .. agent.install
    end
  end
  if not any then
    health.warn("No agent is installed. `:AcpUse demo` needs none.", installs)
  end
end

function M.check()
  health.start("The program")
  if vim.fn.executable(options.program) == 0 then
    return health.error(options.program .. " was not found", server.cure)
  end
  local version = run("version")
  if not version then
    return
  end
  health.ok(version .. " at " .. vim.fn.exepath(options.program))
  local client = vim.lsp.get_clients({ name = options.name })[1]
  if client then
    health.ok("The server runs. It logs to " .. vim.lsp.log.get_filename())
  else
    health.info("The server starts with the first file, or with `:AcpChat`. It logs to " .. vim.lsp.log.get_filename())
  end

  health.start("Agents")
  local agents = run("agents", "--json")
  if agents then
    check_agents(vim.json.decode(agents))
  end
end

return M
