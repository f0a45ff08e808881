import * as vscode from "vscode";
import { State, type LanguageClient } from "vscode-languageclient/node";
import { newClient, program, schemes } from "./client.ts";
import { followConversation, keepCompleting } from "./conversation.ts";
import { reportFailure, showNotice, type Notice } from "./notices.ts";
import { pick, type Topic } from "./pickers.ts";
import { Review, type Changes, type Extent } from "./review.ts";
import { drawStatus, firstSteps, showMenu } from "./status.ts";
import { isRunning, Turns, type Status } from "./turns.ts";

/** The running turn that a prompt is for. Without one it runs beside any turn. */
interface Addressee {
  whenBusy?: "steer" | "queue";
  session?: string;
}

/** The server and its views. The language client registers the server's own commands, `acp.*`. */
class Bridge {
  readonly #turns = new Turns();
  readonly #review = new Review();
  readonly #log = vscode.window.createOutputChannel("acp-bridge", { log: true });
  readonly #item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Left);
  #client: LanguageClient | undefined;
  #restarted = Promise.resolve();

  constructor(context: vscode.ExtensionContext) {
    this.#item.name = "acp-bridge";
    this.#item.command = "acpBridge.menu";
    this.#item.show();
    const commands: Record<string, (given?: Addressee) => Promise<void>> = {
      ask: (given) => this.#ask(given?.whenBusy ? given : {}), // The context menu gives the document's URI.
      steer: () => this.#ask({ whenBusy: "steer" }),
      chat: () => run("acp.chat", this.#selection()),
      menu: () => showMenu(this.#turns),
      use: () => this.#pick("agent"),
      install: () => this.#pick("agent", true),
      resume: () => this.#pick("session"),
      model: () => this.#pick("model"),
      mode: () => this.#pick("mode"),
      effort: () => this.#pick("effort"),
      restart: () => this.restart(),
    };
    for (const verb of ["keep", "revert"]) {
      for (const what of ["hunk", "file", "turn"] satisfies Extent[]) {
        commands[`${verb}.${what}`] = () => run(`acp.${verb}`, this.#review.target(what) ?? { ...this.#selection(), what });
      }
    }
    context.subscriptions.push(
      this.#review,
      this.#log,
      this.#item,
      followConversation(),
      keepCompleting(),
      ...Object.entries(commands).map(([name, command]) => vscode.commands.registerCommand(`acpBridge.${name}`, command)),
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
    const client = newClient(this.#log, () => this.#place());
    client.onNotification("acp/status", (status: Status) => {
      this.#turns.update(status);
      this.#draw();
    });
    client.onNotification("acp/notice", (notice: Notice) => {
      const lacksAgent = this.#turns.agent === "" && notice.actions?.some(({ command }) => command === "acp.use");
      void showNotice(lacksAgent ? { ...notice, actions: firstSteps } : notice);
    });
    client.onNotification("acp/changes", (changes: Changes) => this.#review.update(changes));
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
      this.#draw();
      void reportFailure(program(), error);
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
    void vscode.commands.executeCommand("setContext", "acpBridge.running", this.#turns.agent !== undefined);
  }

  /** Which project, or which page, a command is for. */
  #place(): object {
    const uri = vscode.window.activeTextEditor?.document.uri;
    return { uri: this.#review.activePage ?? (uri && schemes.includes(uri.scheme) ? uri.toString() : undefined) };
  }

  /** The place, with the selection if it is in a file. */
  #selection(): object {
    const editor = vscode.window.activeTextEditor;
    if (!editor || !schemes.includes(editor.document.uri.scheme)) {
      return this.#place();
    }
    return { uri: editor.document.uri.toString(), range: this.#client?.code2ProtocolConverter.asRange(editor.selection) };
  }

  async #pick(what: Topic, onlyMissing = false): Promise<void> {
    if (this.#client) {
      await pick(this.#client, what, this.#place(), onlyMissing);
    }
  }

  async #ask(addressee: Addressee): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    if (!this.#client || !editor || !schemes.includes(editor.document.uri.scheme)) {
      return run("acp.chat", this.#place());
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
    await run("acp.ask", {
      ...addressee,
      prompt,
      uri: convert.asUri(document.uri),
      range: convert.asRange(selection),
      diagnostics: await convert.asDiagnostics(diagnostics),
    });
  }
}

async function run(command: string, argument: object): Promise<void> {
  await vscode.commands.executeCommand(command, argument);
}

let bridge: Bridge | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  bridge = new Bridge(context);
  await bridge.restart();
}

export async function deactivate(): Promise<void> {
  await bridge?.stop();
}
