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

/** Shows a document where it already is; else the conversation beside the code, and a page with the code. */
export async function showDocument(uri: vscode.Uri, options: vscode.TextDocumentShowOptions): Promise<void> {
  const document = await vscode.workspace.openTextDocument(uri);
  const isConversation = document.languageId === conversationLanguage;
  const beside = isConversation && vscode.window.tabGroups.activeTabGroup.tabs.length > 0;
  const viewColumn = columnOf(uri) ?? (beside ? vscode.ViewColumn.Beside : codeColumn());
  await vscode.window.showTextDocument(document, { ...options, viewColumn, preview: !isConversation });
}

/** Keeps the end of the conversation in sight as it grows, unless the user has scrolled away to read. */
export function followConversation(): vscode.Disposable {
  return vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
    if (document.languageId !== conversationLanguage || contentChanges.length === 0) {
      return;
    }
    const changed = Math.max(...contentChanges.map(({ range }) => range.start.line));
    for (const editor of vscode.window.visibleTextEditors) {
      const atPrompt = editor.selection.active.line >= changed;
      if (editor.document === document && atPrompt && editor.visibleRanges.some(({ end }) => end.line >= changed)) {
        editor.revealRange(new vscode.Range(editor.selection.active, editor.selection.active));
      }
    }
  });
}
