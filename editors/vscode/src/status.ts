import * as vscode from "vscode";
import { inert, label } from "./text.ts";
import { isRunning, type Turn, type Turns } from "./turns.ts";

/** What to offer while no agent is installed. */
export const firstSteps = [
  { title: "Try the Demo", command: "acp.use", arguments: [{ agent: "demo" }] },
  { title: "Install an Agent...", command: "acpBridge.install" },
];

/** Shows the most pressing turn in the status bar, else the agent in use. */
export function drawStatus(item: vscode.StatusBarItem, turns: Turns): void {
  const turn = turns.pressing;
  const others = turns.all.filter((other) => other !== turn && isRunning(other)).length;
  item.text = turn ? describe(turn) + (others ? ` (+${String(others)})` : "") : idle(turns.agent);
  item.tooltip = inert(turn?.question?.title ?? turn?.activity ?? "acp-bridge");
  item.backgroundColor = turn?.question ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
}

function idle(agent: string | undefined): string {
  if (agent === undefined) {
    return "$(debug-disconnect) acp-bridge";
  }
  return agent ? `$(hubot) ${label(agent, 30)}` : "$(warning) No agent";
}

function describe(turn: Turn): string {
  if (turn.question) {
    return "$(question) " + label(`${turn.agent} asks: ${turn.question.title}`, 60);
  }
  if (isRunning(turn)) {
    return "$(sync~spin) " + label(`${turn.agent}: ${turn.activity ?? turn.title ?? "working"}`, 60);
  }
  return "$(diff) " + label(`${turn.agent}: changes held`, 60);
}

interface Choice extends vscode.QuickPickItem {
  command: string;
  argument?: object;
}

function choicesFor(turn: Turn): Choice[] {
  const { session, question } = turn;
  const description = label(`${turn.agent}: ${turn.title ?? ""}`, 60);
  const choice = (text: string, command: string, more?: object): Choice => ({
    label: inert(text),
    description,
    command,
    argument: { session, ...more },
  });
  const choices = [];
  if (question) {
    // Reject comes first, so that a stray Enter allows nothing.
    const named = { request: question.id, turn: turn.turn };
    choices.push(choice(`Reject: ${question.title}`, "acp.reject", named), choice("Show question", "acp.show", { what: "question" }));
    for (const { id, name, description } of question.options ?? []) {
      choices.push({ ...choice(`Answer: ${name}`, "acp.allow", { ...named, option: id }), detail: inert(description ?? "") });
    }
    if (!question.options) {
      choices.push(choice(`Allow: ${question.title}`, "acp.allow", named));
    }
    if (question.session) {
      choices.push(choice(`Allow for this session: ${question.title}`, "acp.allow", { ...named, session: true }));
    }
  }
  if (isRunning(turn)) {
    choices.push(
      choice("Show progress", "acp.show", { what: "progress" }),
      choice("Add to this turn...", "acpBridge.ask", { whenBusy: "steer" }),
      choice("Queue a prompt...", "acpBridge.ask", { whenBusy: "queue" }),
      choice("Stop", "acp.stop"),
    );
  } else if (turn.held) {
    choices.push(
      choice("Show changes", "acp.show", { what: "changes" }),
      choice("Apply changes", "acp.apply"),
      choice("Apply with conflict markers", "acp.apply", { markers: true }),
      ...(turn.branch ? [choice(`Take the commits as the branch ${turn.branch}`, "acp.apply", { branch: turn.branch })] : []),
      choice("Discard changes", "acp.discard"),
    );
  } else if (turn.undo) {
    choices.push(choice("Show changes", "acp.show", { what: "changes" }));
  }
  if (isRunning(turn)) {
    return choices;
  }
  choices.push(choice("Show answer", "acp.show", { what: "answer" }));
  if (turn.marks) {
    choices.push(choice("Keep the turn", "acp.keep", { what: "turn" }));
  }
  if (turn.redo) {
    choices.push({ ...choice("Redo", "acp.redo"), description: label(`${turn.agent}: ${turn.redo}`, 200) });
  }
  if (turn.undo) {
    choices.push({
      ...choice("Undo last turn", "acp.undo", { turn: turn.undo.turn }),
      description: label(`${turn.agent}: ${turn.undo.title}`, 200),
    });
  }
  return choices;
}

/** Offers what can be done now. */
export async function showMenu(turns: Turns): Promise<void> {
  const choices: Choice[] =
    turns.agent === undefined
      ? [{ label: "Restart the server", command: "acpBridge.restart" }]
      : [
          ...turns.all.flatMap(choicesFor),
          ...(turns.agent ? [] : firstSteps.map((step) => ({ label: step.title, command: step.command, argument: step.arguments?.[0] }))),
          { label: "Open the conversation", command: "acpBridge.chat" },
          { label: "Ask the agent...", command: "acpBridge.ask" },
          { label: "New conversation", command: "acp.new" },
          { label: "Resume a session...", command: "acpBridge.resume" },
          { label: "Switch agent...", command: "acpBridge.use" },
          { label: "Choose the model...", command: "acpBridge.model" },
        ];
  const choice = await vscode.window.showQuickPick(choices, { title: "acp-bridge" });
  if (choice) {
    await vscode.commands.executeCommand(choice.command, ...(choice.argument ? [choice.argument] : []));
  }
}
