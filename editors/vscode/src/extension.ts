import * as vscode from "vscode";
import { State, type LanguageClient } from "vscode-languageclient/node";
import { AnswerView } from "./answer.ts";
import { newClient, program, schemes } from "./client.ts";
import { drawStatus, showMenu } from "./status.ts";
import { inert } from "./text.ts";
import { isRunning, Turns } from "./turns.ts";

/** The running turn that a prompt is for. Without one it runs beside any turn. */
interface Addressee {
  whenBusy?: "steer" | "queue";
  session?: string;
}

/** The server and its views. The language client registers the server's own commands, `acp.*`. */
class Bridge {
  readonly #turns = new Turns();
  readonly #answer = new AnswerView(this.#turns);
  readonly #log = vscode.window.createOutputChannel("acp-bridge", { log: true });
  readonly #item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Left);
  #client: LanguageClient | undefined;
  #restarted = Promise.resolve();

  constructor(context: vscode.ExtensionContext) {
    this.#item.name = "acp-bridge";
    this.#item.command = "acpBridge.menu";
    this.#item.show();
    context.subscriptions.push(
      this.#answer,
      this.#log,
      this.#item,
      vscode.commands.registerCommand("acpBridge.ask", (given?: Addressee) =>
        // The context menu gives the document's URI.
        this.#ask(given?.whenBusy ? given : {}),
      ),
      vscode.commands.registerCommand("acpBridge.steer", () => this.#ask({ whenBusy: "steer" })),
      vscode.commands.registerCommand("acpBridge.menu", () => showMenu(this.#turns)),
      vscode.commands.registerCommand("acpBridge.watch", () => this.#answer.show()),
      vscode.commands.registerCommand("acpBridge.use", () => this.#use()),
      vscode.commands.registerCommand("acpBridge.restart", () => this.restart()),
      vscode.workspace.onDidChangeConfiguration(async (event) => {
        if (event.affectsConfiguration("acp")) {
          await this.#reconfigure();
        }
      }),
    );
  }

  /** Starts a server with the current settings, after any earlier restart has finished. */
  restart(): Promise<void> {
    this.#restarted = this.#restarted.then(async () => {
      await this.stop();
      await this.#start();
    });
    return this.#restarted;
  }

  async stop(): Promise<void> {
    const client = this.#client;
    this.#client = undefined;
    if (client?.isRunning()) {
      // An agent has five seconds to stop, and then its work is stored.
      await client.dispose(10_000).catch((error: unknown) => {
        this.#log.error(String(error));
      });
    }
  }

  async #start(): Promise<void> {
    const client = newClient(this.#log, (status) => {
      this.#turns.update(status);
      this.#draw();
    });
    client.onDidChangeState(({ newState }) => {
      if (newState !== State.Running) {
        this.#turns.clear();
        this.#draw();
      }
    });
    this.#client = client;
    try {
      await client.start();
    } catch (error) {
      void reportFailure(error);
    }
  }

  async #reconfigure(): Promise<void> {
    const message = "The new acp settings need a restart, which stops the running turn.";
    if (!this.#turns.all.some(isRunning) || (await vscode.window.showInformationMessage(message, "Restart"))) {
      await this.restart();
    }
  }

  #draw(): void {
    drawStatus(this.#item, this.#turns);
    this.#answer.refresh();
    void vscode.commands.executeCommand("setContext", "acpBridge.running", this.#turns.agent !== undefined);
  }

  async #ask(addressee: Addressee): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    if (!this.#client || !editor || !schemes.includes(editor.document.uri.scheme)) {
      void vscode.window.showInformationMessage("Put the cursor in a file first: the agent is asked about that place.");
      return;
    }
    const convert = this.#client.code2ProtocolConverter;
    const prompt = await vscode.window.showInputBox({
      title: `Ask about ${editor.selection.isEmpty ? "this file" : "the selection"}`,
      prompt: "Begin with @NAME to ask another agent. @~/PATH attaches a file.",
      ignoreFocusOut: true,
    });
    if (!prompt?.trim()) {
      return;
    }
    const { document, selection } = editor;
    const lines = document.lineAt(selection.start).range.union(document.lineAt(selection.end).range);
    const diagnostics = vscode.languages.getDiagnostics(document.uri).filter((d) => d.range.intersection(lines));
    await vscode.commands.executeCommand("acp.ask", {
      ...addressee,
      prompt,
      uri: convert.asUri(document.uri),
      range: convert.asRange(selection),
      diagnostics: await convert.asDiagnostics(diagnostics),
    });
  }

  async #use(): Promise<void> {
    const agent = await vscode.window.showInputBox({
      title: "Switch agent",
      prompt: "A name such as claude, codex, gemini, opencode, qwen or demo.",
      value: this.#turns.agent,
    });
    if (agent?.trim()) {
      await vscode.commands.executeCommand("acp.use", agent.trim());
    }
  }
}

async function reportFailure(error: unknown): Promise<void> {
  const cause = error instanceof Error ? error.message : String(error);
  const message = `Could not start ${program()}. Install it, or give its full path in the setting acp.path. ${cause}`;
  if (await vscode.window.showErrorMessage(inert(message), "Open Settings")) {
    await vscode.commands.executeCommand("workbench.action.openSettings", "acp.path");
  }
}

let bridge: Bridge | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  bridge = new Bridge(context);
  await bridge.restart();
}

export async function deactivate(): Promise<void> {
  await bridge?.stop();
}
