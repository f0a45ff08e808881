// acp-bridge loads this plugin into opencode, to make it ask. Settings cannot do that: they would
// replace the user's own rules, denials included.

const tools = ["bash", "edit", "webfetch", "websearch"];

const wildcardFor = (tool) => tool.slice(0, -1) + "?";

// A later rule wins. Each tool's rules are restated last, with "ask" in place of "allow".
function askingRules(tool, layers) {
  const rules = {};
  for (const [name, actions] of layers.flatMap((layer) => Object.entries(layer ?? {}))) {
    const wildcard = name.replace(/[.+^${}()|[\]\\]/g, "\\$&").replaceAll("*", ".*").replaceAll("?", ".");
    if (!new RegExp(`^${wildcard}$`).test(tool)) continue;
    for (const [pattern, action] of Object.entries(typeof actions === "string" ? { "*": actions } : actions)) {
      delete rules[pattern];
      rules[pattern] = action === "allow" ? "ask" : action;
    }
  }
  return rules;
}

function makeAsk(config) {
  // These rules serve only when this plugin is not loaded.
  for (const tool of tools) delete config.permission?.[wildcardFor(tool)];
  config.agent ??= {};
  for (const name of new Set(["build", "plan", "general", "explore", ...Object.keys(config.agent)])) {
    if (["title", "summary", "compaction"].includes(name)) continue; // They have no tools.
    const agent = (config.agent[name] ??= {});
    const own = { ...agent.permission };
    agent.permission ??= {};
    for (const tool of tools) {
      const deniedByDefault = tool === "edit" && ["plan", "explore"].includes(name);
      // Under their own names the web tools take no patterns, and invalid settings cost the user their choice of model.
      const key = tool.startsWith("web") ? wildcardFor(tool) : tool;
      delete agent.permission[tool];
      delete agent.permission[key];
      agent.permission[key] = askingRules(tool, [deniedByDefault ? {} : { [tool]: "ask" }, config.permission, own]);
    }
  }
}

// opencode hands an answer to its own server over HTTP. If that closes the idle connection just then,
// as it does on a busy machine, the answer is lost and the turn hangs.
function useNewConnections(server) {
  const { fetch } = globalThis;
  const isOwn = (request) => request instanceof Request && request.url.startsWith(server.origin + "/");
  globalThis.fetch = Object.assign((request, options) => fetch(request, isOwn(request) ? { ...options, keepalive: false } : options), fetch);
}

export const AcpBridge = async ({ serverUrl }) => {
  if (serverUrl) useNewConnections(serverUrl);
  const parents = new Map();
  return {
    config: async (config) => makeAsk(config),

    // The bridge's setting for npm is meant for opencode's own installs. npm ignores an empty value.
    "shell.env": async (_, { env }) => {
      if (process.env.ACP_BRIDGE_NO_RETRIES) env.npm_config_fetch_retries ??= "";
    },

    // opencode passes on only the questions of sessions that the client opened. A subagent's would wait for ever.
    event: async ({ event: { type, properties } }) => {
      if (type.startsWith("session.") && properties.info?.parentID) parents.set(properties.info.id, properties.info.parentID);
      if (type !== "permission.asked") return;
      while (parents.has(properties.sessionID)) properties.sessionID = parents.get(properties.sessionID);
    },
  };
};
