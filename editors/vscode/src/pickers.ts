import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { inert } from "./text.ts";

/** What can be chosen, and the command that takes the choice as an argument of that name. */
const commands = { agent: "acp.use", session: "acp.resume", model: "acp.set", mode: "acp.set", effort: "acp.set" };

export type Topic = keyof typeof commands;

/** An item of the server's answer to `acp/choices`. */
interface Choice {
  value: string;
  label: string;
  detail?: string;
  current?: boolean;
  /** The agent is not installed, and `detail` says how to install it. */
  missing?: boolean;
}

function item(choice: Choice): vscode.QuickPickItem & { choice: Choice } {
  const description = choice.current ? "current" : choice.missing ? "not installed" : undefined;
  return { choice, description, label: inert(choice.label), detail: inert(choice.detail ?? "") };
}

/** Lets the user choose among what the server offers. For an agent that is missing, it copies the command that installs it. */
export async function pick(client: LanguageClient, what: Topic, place: object, onlyMissing = false): Promise<void> {
  const items = client.sendRequest<Choice[]>("acp/choices", { ...place, what }).then((choices) => {
    if (choices.length === 0) {
      throw new Error(`There is no ${what} to choose.`);
    }
    return choices.filter(({ missing }) => missing ?? !onlyMissing).map(item);
  });
  let choice;
  try {
    const title = onlyMissing ? "Install an agent" : `Choose the ${what}`;
    choice = (await vscode.window.showQuickPick(items, { title, matchOnDetail: true }))?.choice;
  } catch (error) {
    void vscode.window.showWarningMessage(inert(error instanceof Error ? error.message : String(error)));
  }
  if (choice?.missing) {
    await vscode.env.clipboard.writeText(choice.detail ?? "");
    void vscode.window.showInformationMessage(inert(`Copied: ${choice.detail ?? ""}. Run it in a terminal, then switch to ${choice.value}.`));
  } else if (choice) {
    await vscode.commands.executeCommand(commands[what], { ...place, [what]: choice.value });
  }
}
