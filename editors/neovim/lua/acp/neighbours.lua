-- The server is attached to every file. This keeps it out of the way of Neovim's defaults and of other servers.

local buffers = require("acp.buffers")

local M = {}

local only_in_chat = {
  ["textDocument/codeLens"] = true,
  ["textDocument/completion"] = true,
  ["textDocument/definition"] = true,
  ["textDocument/foldingRange"] = true,
}

---@param client vim.lsp.Client
function M.init(client)
  -- Otherwise it would take 'omnifunc' and 'tagfunc' in every buffer.
  local supports_method = client.supports_method
  function client:supports_method(method, buf)
    buf = type(buf) == "number" and buf or 0
    return (not only_in_chat[method] or buffers.kind(buf) == "chat") and supports_method(self, method, buf)
  end

  -- Neovim shows a server only its own diagnostics. Adding the rest here serves every key map and picker.
  local request = client.request
  function client:request(method, params, ...)
    if method == "textDocument/codeAction" then
      local diagnostics = buffers.diagnostics(vim.uri_to_bufnr(params.textDocument.uri), params.range)
      params = vim.tbl_deep_extend("force", params, { context = { diagnostics = diagnostics } })
    end
    return request(self, method, params, ...)
  end
end

--- Reports whether `K` has anything to do with language servers here.
---@param ours string The client's name.
---@return boolean
local function has_hover(ours)
  return vim.iter(vim.lsp.get_clients({ bufnr = 0, method = "textDocument/hover" })):any(function(client)
    if client.name ~= ours then
      return true
    end
    local reply = client:request_sync("textDocument/hover", vim.lsp.util.make_position_params(0, client.offset_encoding), 1000, 0)
    return reply ~= nil and reply.result ~= nil
  end)
end

--- Gives `K` its usual meaning back wherever there is no hover. A user's own mapping is left alone.
---@param client vim.lsp.Client
---@param buf integer
function M.attach(client, buf)
  local neovims = vim.iter(vim.api.nvim_buf_get_keymap(buf, "n")):any(function(map)
    return map.lhs == "K" and map.desc == "vim.lsp.buf.hover()"
  end)
  if neovims then
    vim.keymap.set("n", "K", function()
      if has_hover(client.name) then
        vim.lsp.buf.hover()
      else
        vim.api.nvim_feedkeys((vim.v.count > 0 and vim.v.count or "") .. "K", "ni", false)
      end
    end, { buffer = buf, desc = "Hover, or 'keywordprg'" })
  end
end

return M
