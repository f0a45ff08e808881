// An ACP agent for the tests on Windows. Its prompt is one of its commands, with arguments.
import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import readline from "node:readline";

interface Message {
  id?: number;
  method?: string;
  params?: { prompt?: { text?: string }[] };
}

function send(message: object): void {
  console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
}

function say(text: string): void {
  const update = { sessionUpdate: "agent_message_chunk", content: { type: "text", text } };
  send({ method: "session/update", params: { sessionId: "s1", update } });
}

function append(name: string, text: string): void {
  fs.mkdirSync(path.dirname(name), { recursive: true });
  fs.appendFileSync(name, text);
}

const commands: Record<string, (...args: string[]) => void> = {
  arguments: () => say(process.argv.slice(2).join("\n")),
  append: (...names) => names.forEach((name) => append(name, "agent\r\n")),
  locate: (name) => fs.writeFileSync(name, JSON.stringify([path.resolve(name), process.cwd().replaceAll("\\", "/")])),
  rename(from, to) {
    fs.renameSync(from, "between");
    fs.renameSync("between", to);
  },
  // It edits a file, starts a server that would outlive it, and waits to be cancelled.
  serve(name, pids) {
    append(name, "agent\r\n");
    const server = spawn(process.execPath, ["-e", "setInterval(() => {}, 1000)"], { detached: true, stdio: "ignore" });
    fs.writeFileSync(path.join(pids, "agent"), String(process.pid));
    fs.writeFileSync(path.join(pids, "next"), String(server.pid));
    fs.renameSync(path.join(pids, "next"), path.join(pids, "server"));
  },
};

let serving: number | undefined;
readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params }: Message = JSON.parse(line);
  if (method === "initialize") {
    send({ id, result: { protocolVersion: 1, agentCapabilities: {} } });
  } else if (method === "session/new") {
    send({ id, result: { sessionId: "s1" } });
  } else if (method === "session/cancel") {
    send({ id: serving, result: { stopReason: "cancelled" } });
  } else if (method === "session/prompt") {
    const words = params?.prompt?.map((block) => block.text?.split(" ") ?? []).find(([name]) => name in commands);
    const [name, ...args] = words ?? [];
    commands[name](...args);
    if (name === "serve") {
      serving = id;
    } else {
      send({ id, result: { stopReason: "end_turn" } });
    }
  }
});
