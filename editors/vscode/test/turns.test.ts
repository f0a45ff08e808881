import assert from "node:assert/strict";
import { test } from "node:test";
import { inert, label } from "../src/text.ts";
import { Turns } from "../src/turns.ts";

await test("a question comes before work, and work before held changes", () => {
  const turns = new Turns();
  const question = { id: "r1", title: "Run: ls" };
  turns.update({ session: "over", turn: 1, agent: "demo", status: "done" });
  turns.update({ session: "held", turn: 2, agent: "demo", status: "done", held: 1 });
  turns.update({ session: "asks", turn: 3, agent: "demo", status: "needs_input", question });
  turns.update({ session: "runs", turn: 4, agent: "demo", status: "running" });
  assert.deepEqual(turns.all.map((turn) => turn.session), ["runs", "asks", "held"]);
  assert.equal(turns.pressing?.session, "asks");
  turns.update({ session: "asks", turn: 3, agent: "demo", status: "done" });
  assert.equal(turns.pressing.session, "runs");
  turns.update({ session: "runs", turn: 4, agent: "demo", status: "cancelled" });
  assert.equal(turns.pressing.session, "held");
});

await test("a turn that could not start does not name the agent in use", () => {
  const turns = new Turns();
  turns.update({ agent: "", status: "idle" });
  turns.update({ turn: 1, agent: "claude", status: "failed" });
  assert.equal(turns.agent, "");
});

await test("an agent's text makes no link and no icon", () => {
  const text = "[ok](command:acp.allow) $(check)";
  assert.doesNotMatch(inert(text), /\]\(|\$\(/);
  assert.equal(inert(text).replaceAll("\u200b", ""), text);
  assert.equal(label("one\ntwo🙂🙂🙂", 9), "one two🙂…");
});
