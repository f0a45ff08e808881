import * as vscode from "vscode";
import { MessageType } from "vscode-languageclient/node";
import { codeColumn } from "./conversation.ts";
import { showNotice } from "./notices.ts";

/** The parameters of the server's `acp/changes` notification. */
export interface Changes {
  /** Names these changes in a command, which then does no more than they show. */
  page: string;
  /** The user asked to see them. Otherwise they replace what the same page had. */
  show: boolean;
  title: string;
  held: boolean;
  /** Why they are held, and what a diff cannot show. */
  notes?: string[];
  files: ChangedFile[];
}

interface ChangedFile {
  path: string;
  uri: string;
  kind: "modified" | "created" | "deleted" | "renamed" | "mode";
  binary?: boolean;
  before: string;
  after: string;
  /** Lines count from 1, in `after`. */
  hunks?: { id: string; line: number; lastLine: number }[];
}

export type Extent = "hunk" | "file" | "turn";

const scheme = "acp-change";

function side(file: ChangedFile, which: "before" | "after"): vscode.Uri {
  return vscode.Uri.parse(file.uri).with({ scheme, query: which });
}

/** An applied change is shown in the real file, which has its marks and can be edited. */
function sides(changes: Changes, file: ChangedFile): [vscode.Uri, vscode.Uri] {
  const real = !changes.held && file.kind !== "deleted" && !file.binary;
  return [side(file, "before"), real ? vscode.Uri.parse(file.uri) : side(file, "after")];
}

function documents(changes: Changes): vscode.Uri[] {
  return changes.files.flatMap((file) => sides(changes, file));
}

/** A turn's changes in VS Code's own diff editor. It shows one set at a time. */
export class Review implements vscode.TextDocumentContentProvider, vscode.Disposable {
  #shown: Changes | undefined;
  #updated = Promise.resolve();
  readonly #changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.#changed.event;
  readonly #registration = vscode.Disposable.from(
    this.#changed,
    vscode.workspace.registerTextDocumentContentProvider(scheme, this),
    vscode.window.tabGroups.onDidChangeTabs(() => this.#offerActions()),
    vscode.window.tabGroups.onDidChangeTabGroups(() => this.#offerActions()),
  );

  provideTextDocumentContent(uri: vscode.Uri): string {
    const file = this.#fileAt(uri);
    if (file?.binary) {
      return `A binary file, ${uri.query} the change.\n`;
    }
    return (uri.query === "before" ? file?.before : file?.after) ?? "";
  }

  /** Takes the server's notifications in their order. */
  update(changes: Changes): Promise<void> {
    const next = () => this.#update(changes);
    this.#updated = this.#updated.then(next, next);
    return this.#updated;
  }

  /** Returns the argument of acp.keep or acp.revert for the active diff editor, or undefined if none is active. */
  target(what: Extent): object | undefined {
    const page = this.#shown?.page;
    if (!page || !this.#isActive()) {
      return undefined;
    }
    const editor = vscode.window.activeTextEditor;
    const file = editor && this.#fileAt(editor.document.uri);
    if (what === "turn") {
      return { uri: page, what };
    }
    if (file && (what === "file" || !file.hunks?.length)) {
      return { uri: page, paths: [file.path] };
    }
    if (file && editor.document.uri.scheme !== scheme) {
      return undefined; // The real file may have been edited since, and its marks know where the hunks are.
    }
    const { start, end } = editor?.selection ?? new vscode.Range(0, 0, 0, 0);
    const hunks = file?.hunks?.filter(({ line, lastLine }) => line <= end.line + 1 && start.line + 1 <= Math.max(line, lastLine));
    if (!hunks?.length || editor?.document.uri.query !== "after") {
      throw new Error("Put the cursor on a change, on the new side of the diff.");
    }
    return { uri: page, hunks: hunks.map(({ id }) => id) };
  }

  /** The page that a command from the palette is about, if the diff editor is active. */
  get activePage(): string | undefined {
    return this.#isActive() ? this.#shown?.page : undefined;
  }

  dispose(): void {
    this.#registration.dispose();
  }

  async #update(changes: Changes): Promise<void> {
    const old = this.#shown;
    if (!changes.show && old?.page !== changes.page) {
      return;
    }
    // A diff editor follows its documents' text, but its list of files is fixed.
    const outdated = old && (old.title !== changes.title || documents(old).join() !== documents(changes).join()) ? this.#tabs() : [];
    const column = outdated.find((tab) => tab.isActive)?.group.viewColumn;
    this.#shown = changes;
    for (const uri of documents(changes).filter((uri) => uri.scheme === scheme)) {
      this.#changed.fire(uri);
    }
    // A real file with unsaved text stays open, so that closing the diff asks nothing.
    for (const uri of old && outdated.length > 0 ? documents(old) : []) {
      if (vscode.workspace.textDocuments.some((d) => d.isDirty && d.uri.toString() === uri.toString())) {
        await vscode.commands.executeCommand("vscode.open", uri, { background: true, preview: false, preserveFocus: true });
      }
    }
    await vscode.window.tabGroups.close(outdated, true);
    if (changes.show || (column !== undefined && changes.files.length > 0)) {
      await open(changes, column ?? codeColumn());
    }
    if (changes.show && changes.notes?.length) {
      const all = [{ uri: changes.page, what: "turn" }];
      void showNotice({
        type: MessageType.Warning,
        message: changes.notes.join(" "),
        actions: [
          { title: "Keep the Turn", command: "acp.keep", arguments: all },
          { title: "Reject the Turn", command: "acp.revert", arguments: all },
        ],
      });
    }
    await this.#offerActions();
  }

  #fileAt(uri: vscode.Uri): ChangedFile | undefined {
    return this.#shown?.files.find((file) => vscode.Uri.parse(file.uri).path === uri.path);
  }

  /** The API has no type for the input of a tab with several diffs, so tabs go by their title. */
  #tabs(): vscode.Tab[] {
    const title = this.#shown?.title;
    const isOurs = ({ input, label }: vscode.Tab) => title && !(input instanceof vscode.TabInputText) && label.startsWith(title);
    return vscode.window.tabGroups.all.flatMap((group) => group.tabs.filter(isOurs));
  }

  #isActive(): boolean {
    return this.#tabs().some((tab) => tab.isActive && tab.group.isActive);
  }

  async #offerActions(): Promise<void> {
    await vscode.commands.executeCommand("setContext", "acpBridge.reviewing", this.#isActive());
  }
}

async function open(changes: Changes, viewColumn: vscode.ViewColumn): Promise<void> {
  const [first, ...others] = changes.files;
  if (first && others.length === 0) {
    await vscode.commands.executeCommand("vscode.diff", ...sides(changes, first), changes.title, { viewColumn, preview: false });
    return;
  }
  if (viewColumn === vscode.ViewColumn.One || viewColumn === vscode.ViewColumn.Beside) {
    const group = viewColumn === vscode.ViewColumn.One ? "First" : "Second";
    await vscode.commands.executeCommand(`workbench.action.focus${group}EditorGroup`); // vscode.changes takes no column.
  }
  const rows = changes.files.map((file) => [vscode.Uri.parse(file.uri), ...sides(changes, file)]);
  await vscode.commands.executeCommand("vscode.changes", changes.title, rows);
}
