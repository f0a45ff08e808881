import * as vscode from "vscode";
import { isRunning, type Turns } from "./turns.ts";

const uri = vscode.Uri.from({ scheme: "acp-answer", path: "/Answer.md" });

/** The newest turn's answer as it is written. It is a read-only text document, so nothing in it is run or fetched. */
export class AnswerView implements vscode.TextDocumentContentProvider, vscode.Disposable {
  readonly #turns: Turns;
  readonly #changed = new vscode.EventEmitter<vscode.Uri>();
  readonly #registration: vscode.Disposable;
  readonly onDidChange = this.#changed.event;

  constructor(turns: Turns) {
    this.#turns = turns;
    this.#registration = vscode.Disposable.from(
      this.#changed,
      vscode.workspace.registerTextDocumentContentProvider(uri.scheme, this),
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        follow(document);
      }),
    );
  }

  provideTextDocumentContent(): string {
    const [turn] = this.#turns.all;
    if (!turn) {
      return "The agent's next answer will appear here.\n";
    }
    const state = turn.activity ?? (isRunning(turn) ? "Working" : turn.status);
    return `# ${turn.agent}: ${turn.title ?? ""}\n\n${turn.answer}\n\n> ${state}\n`;
  }

  refresh(): void {
    this.#changed.fire(uri);
  }

  async show(): Promise<void> {
    await vscode.window.showTextDocument(uri, { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true, preview: false });
  }

  dispose(): void {
    this.#registration.dispose();
  }
}

/** Keeps the end of the answer in sight, unless the user has gone there to read. */
function follow(document: vscode.TextDocument): void {
  if (document.uri.scheme !== uri.scheme) {
    return;
  }
  for (const editor of vscode.window.visibleTextEditors) {
    if (editor.document === document && editor !== vscode.window.activeTextEditor) {
      editor.revealRange(document.lineAt(document.lineCount - 1).range);
    }
  }
}
