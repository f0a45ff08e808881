import * as vscode from "vscode";

/**
 * The conversation has a language of its own, for two reasons. Its defaults in package.json save it without asking and
 * without trimming a draft. And Markdown's extension, which makes links of an agent's text, leaves it alone.
 */
export const conversationLanguage = "acp-conversation";

function columnOf(uri: vscode.Uri): vscode.ViewColumn | undefined {
  const has = ({ input }: vscode.Tab) => input instanceof vscode.TabInputText && input.uri.toString() === uri.toString();
  return vscode.window.tabGroups.all.find((group) => group.tabs.some(has))?.viewColumn;
}

/** The column for what is opened from the conversation, which must stay in sight. */
export function codeColumn(): vscode.ViewColumn {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.languageId !== conversationLanguage) {
    return vscode.ViewColumn.Active;
  }
  return editor.viewColumn === vscode.ViewColumn.One ? vscode.ViewColumn.Beside : vscode.ViewColumn.One;
}

/** Reports whether the only project's conversation is in sight, which has the buttons of each question. */
export function showsEveryQuestion(): boolean {
  const inSight = vscode.window.visibleTextEditors.some(({ document }) => document.languageId === conversationLanguage);
  return inSight && vscode.workspace.workspaceFolders?.length === 1;
}

/** Shows a document where it already is; else the conversation beside the code, and a page with the code. */
export async function showDocument(uri: vscode.Uri, options: vscode.TextDocumentShowOptions): Promise<void> {
  const document = await vscode.workspace.openTextDocument(uri);
  const isConversation = document.languageId === conversationLanguage;
  const beside = isConversation && vscode.window.tabGroups.activeTabGroup.tabs.length > 0;
  const viewColumn = columnOf(uri) ?? (beside ? vscode.ViewColumn.Beside : codeColumn());
  await vscode.window.showTextDocument(document, { ...options, viewColumn, preview: !isConversation });
}

function headingLine(document: vscode.TextDocument): number {
  let line = document.lineCount - 1;
  while (line > 0 && document.lineAt(line).text !== "## You") {
    line--;
  }
  return line;
}

/** An edit is reported before the cursor that it has moved. */
const cursorDelay = 50; // ms

/** Keeps the prompt in sight as the conversation grows, unless the user has scrolled up to read. */
export function followConversation(): vscode.Disposable {
  const views = new WeakMap<vscode.TextEditor, { top: number; reading: boolean }>();
  const follow = (document: vscode.TextDocument) => {
    for (const editor of vscode.window.visibleTextEditors) {
      const cursor = editor.selection.active;
      if (editor.document === document && !views.get(editor)?.reading && cursor.line > headingLine(document)) {
        // This scrolls to the very end, whose padding keeps the prompt clear of notifications.
        editor.revealRange(new vscode.Range(cursor, cursor), vscode.TextEditorRevealType.InCenter);
      }
    }
  };
  return vscode.Disposable.from(
    vscode.window.onDidChangeTextEditorVisibleRanges(({ textEditor, visibleRanges }) => {
      const [was, top] = [views.get(textEditor), visibleRanges[0]?.start.line ?? 0];
      const seesCursor = visibleRanges.some((range) => range.contains(textEditor.selection.active));
      views.set(textEditor, { top, reading: !seesCursor && was !== undefined && (was.reading || top < was.top) });
    }),
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      if (document.languageId === conversationLanguage && contentChanges.some(({ range }) => range.start.line <= headingLine(document))) {
        setTimeout(follow, cursorDelay, document);
      }
    }),
  );
}

const completable = /(^|\s)@\S*$|^\/\S*( \S*)?$/;

/** Opens the completion menu again when an answer has moved the prompt's line, which closes it. */
export function keepCompleting(): vscode.Disposable {
  let completing = false;
  const reopen = (document: vscode.TextDocument) => {
    const editor = vscode.window.activeTextEditor;
    const typed = editor?.document === document && document.lineAt(editor.selection.active).text.slice(0, editor.selection.active.character);
    if (completing && typed && completable.test(typed)) {
      void vscode.commands.executeCommand("editor.action.triggerSuggest");
    }
  };
  return vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
    const [change] = contentChanges;
    if (document.languageId !== conversationLanguage || !change) {
      return;
    }
    const { line, character } = change.range.start;
    if (contentChanges.length === 1 && line > headingLine(document) && change.range.isSingleLine) {
      completing = change.text.length === 1 && completable.test(document.lineAt(line).text.slice(0, character + 1));
    } else if (contentChanges.some(({ range, text }) => !range.isSingleLine || text.includes("\n"))) {
      setTimeout(reopen, cursorDelay, document);
    }
  });
}
