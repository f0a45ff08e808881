import { homedir } from "node:os";
import * as vscode from "vscode";
import {
  LanguageClient,
  RevealOutputChannelOn,
  ShowMessageNotification,
  ShowMessageRequest,
  type DynamicFeature,
  type StaticFeature,
} from "vscode-languageclient/node";
import { conversationLanguage, showDocument, showsEveryQuestion } from "./conversation.ts";
import { showMessage } from "./notices.ts";

export const schemes = ["file", "untitled"];

/** The program to run. Its setting has machine scope, so a repository cannot choose it. */
export function program(): string {
  const path = vscode.workspace.getConfiguration("acp").get("path", "").trim() || "acp-lsp";
  return path.replace(/^~(?=[/\\])/, homedir);
}

/** Asks for the server's own notifications, and for no progress, which would say the same beside our status item. */
const extensions: StaticFeature = {
  fillClientCapabilities(capabilities) {
    capabilities.experimental = { acpStatus: true, acpNotices: true, acpChanges: true };
    capabilities.window = { ...capabilities.window, workDoneProgress: false };
  },
  initialize: () => undefined,
  getState: () => ({ kind: "static" }),
  clear: () => undefined,
};

const onlyInConversation = ["codeLens", "completion", "definition", "foldingRange"].map((name) => `textDocument/${name}`);

class Client extends LanguageClient {
  /** Keeps errors to the log. The extension reports a failed start itself, with the cure. */
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }

  /** Keeps the conversation's features out of other files, where they would add menu items that do nothing. */
  override registerFeature(feature: StaticFeature | DynamicFeature<unknown>): void {
    if ("registrationType" in feature && onlyInConversation.includes(feature.registrationType.method)) {
      const initialize = feature.initialize.bind(feature);
      feature.initialize = (capabilities) => {
        initialize(capabilities, [{ scheme: "file", language: conversationLanguage }]);
      };
    }
    super.registerFeature(feature);
  }
}

/** Returns a client for the current settings, not yet started. `place` tells the server which project or page is meant. */
export function newClient(log: vscode.LogOutputChannel, place: () => object): LanguageClient {
  const settings = vscode.workspace.getConfiguration("acp");
  const client: LanguageClient = new Client(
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
        marks: settings.get<boolean>("marks") ? undefined : false,
      },
      outputChannel: log,
      revealOutputChannelOn: RevealOutputChannelOn.Never,
      markdown: { isTrusted: false, supportHtml: false },
      middleware: {
        // The palette and a key give no argument, and an editor's title gives its URI and group.
        executeCommand(command, args: unknown[], next): unknown {
          const given = args[0] instanceof vscode.Uri ? [] : args;
          return next(command, given.every((arg) => typeof arg === "string") ? [place(), ...given] : given);
        },
        window: {
          async showDocument({ uri, takeFocus, selection }) {
            await showDocument(vscode.Uri.parse(uri), { preserveFocus: !takeFocus, selection: client.protocol2CodeConverter.asRange(selection) });
            return { success: true };
          },
        },
      },
    },
  );
  client.registerFeature(extensions);
  client.onNotification(ShowMessageNotification.type, (params) => void showMessage(params, []));
  client.onRequest(ShowMessageRequest.type, async (params, token) => {
    if (showsEveryQuestion()) {
      return null; // A notification would outlast its answer there.
    }
    const choice = await showMessage(params, params.actions ?? []);
    // An extension cannot close its notification when the question is answered elsewhere.
    if (choice && token.isCancellationRequested) {
      void vscode.window.showInformationMessage("That question is no longer open.");
    }
    return choice ?? null;
  });
  return client;
}
