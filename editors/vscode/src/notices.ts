import * as vscode from "vscode";
import { MessageType, type Command, type ShowMessageParams } from "vscode-languageclient/node";
import { inert } from "./text.ts";

/** The parameters of the server's `acp/notice` notification. */
export interface Notice extends ShowMessageParams {
  actions?: Command[];
}

/** Shows a message with buttons, and returns the one that is pressed. */
export function showMessage<T extends vscode.MessageItem>(params: ShowMessageParams, buttons: T[]): Thenable<T | undefined> {
  const message = inert(params.message);
  switch (params.type) {
    case MessageType.Error:
      return vscode.window.showErrorMessage(message, ...buttons);
    case MessageType.Warning:
      return vscode.window.showWarningMessage(message, ...buttons);
    default:
      return vscode.window.showInformationMessage(message, ...buttons);
  }
}

/** A notification without a button shows about so many characters, and a cure comes last. */
const oneLine = 55;

/** Shows a notice, and runs the command of the button that is pressed. */
export async function showNotice(notice: Notice): Promise<void> {
  const buttons = notice.actions ?? (notice.message.length > oneLine ? [{ title: "Close", command: "" }] : []);
  const pressed = await showMessage(notice, buttons);
  if (pressed?.command) {
    await vscode.commands.executeCommand(pressed.command, ...((pressed.arguments ?? []) as unknown[]));
  }
}

/** Says why the server did not start, and what to do about it. */
export function reportFailure(program: string, error: unknown): Promise<void> {
  const cause = error instanceof Error ? error.message : String(error);
  const message = cause.includes("ENOENT")
    ? `${program} was not found. Run "go install ./cmd/..." in a clone of acp-bridge, or give its full path in the setting acp.path.`
    : `Could not start ${program}: ${cause}`;
  return showNotice({
    type: MessageType.Error,
    message,
    actions: [
      { title: "Open Settings", command: "workbench.action.openSettings", arguments: ["acp.path"] },
      { title: "Try Again", command: "acpBridge.restart" },
    ],
  });
}
