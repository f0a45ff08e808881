import { homedir } from "node:os";
import * as vscode from "vscode";
import {
  LanguageClient,
  MessageType,
  RevealOutputChannelOn,
  ShowMessageNotification,
  ShowMessageRequest,
  type ShowMessageParams,
  type StaticFeature,
} from "vscode-languageclient/node";
import { inert } from "./text.ts";
import type { Status } from "./turns.ts";

export const schemes = ["file", "untitled"];

/** The program to run. Its setting has machine scope, so a repository cannot choose it. */
export function program(): string {
  const path = vscode.workspace.getConfiguration("acp").get("path", "").trim() || "acp-lsp";
  return path.replace(/^~(?=[/\\])/, homedir);
}

/** Asks for `acp/status` in place of progress, which would say the same beside our status item. */
const statusFeature: StaticFeature = {
  fillClientCapabilities(capabilities) {
    capabilities.experimental = { acpStatus: true };
    capabilities.window = { ...capabilities.window, workDoneProgress: false };
  },
  initialize: () => undefined,
  getState: () => ({ kind: "static" }),
  clear: () => undefined,
};

function show<T extends vscode.MessageItem>(params: ShowMessageParams, items: T[]): Thenable<T | undefined> {
  const message = inert(params.message);
  switch (params.type) {
    case MessageType.Error:
      return vscode.window.showErrorMessage(message, ...items);
    case MessageType.Warning:
      return vscode.window.showWarningMessage(message, ...items);
    default:
      return vscode.window.showInformationMessage(message, ...items);
  }
}

/** Keeps its errors to the log. The extension reports a failed start itself, with the cure. */
class QuietClient extends LanguageClient {
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}

/** Returns a client for the current settings, not yet started. */
export function newClient(log: vscode.LogOutputChannel, onStatus: (status: Status) => void): LanguageClient {
  const settings = vscode.workspace.getConfiguration("acp");
  const client = new QuietClient(
    "acp",
    "acp-bridge",
    // Not started in the workspace: Windows looks for a program in the current directory first.
    { command: program(), args: ["lsp"], options: { cwd: homedir() } },
    {
      documentSelector: schemes.map((scheme) => ({ scheme })),
      initializationOptions: {
        agent: settings.get<string>("agent", "") || undefined,
        model: settings.get<string>("model", "") || undefined,
        edits: settings.get<boolean>("propose") ? "propose" : undefined,
      },
      outputChannel: log,
      revealOutputChannelOn: RevealOutputChannelOn.Never,
      markdown: { isTrusted: false, supportHtml: false },
      middleware: {
        // The palette gives no argument. The active document tells the server which project or page is meant.
        executeCommand(command, args: unknown[], next): unknown {
          const uri = vscode.window.activeTextEditor?.document.uri;
          const placed = uri && schemes.includes(uri.scheme) && args.every((arg) => typeof arg === "string");
          return next(command, placed ? [{ uri: uri.toString() }, ...args] : args);
        },
        window: {
          // Beside the code, not over it.
          async showDocument({ uri, takeFocus }) {
            const options = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: !takeFocus };
            await vscode.window.showTextDocument(vscode.Uri.parse(uri), options);
            return { success: true };
          },
        },
      },
    },
  );
  client.registerFeature(statusFeature);
  client.onNotification("acp/status", onStatus);
  client.onNotification(ShowMessageNotification.type, (params) => void show(params, []));
  client.onRequest(ShowMessageRequest.type, async (params, token) => {
    const choice = await show(params, params.actions ?? []);
    // An extension cannot close its notification when the question is answered elsewhere.
    if (choice && token.isCancellationRequested) {
      void vscode.window.showInformationMessage("That question is no longer open.");
    }
    return choice ?? null;
  });
  return client;
}
