/**
 * Keeps an agent's text as text. Notifications turn `[label](command:...)` into a link that runs a command, and
 * labels turn `$(name)` into an icon, which would hide part of a shell command. A zero-width space breaks both.
 */
export function inert(text: string): string {
  return text.replace(/([\]$])\(/g, "$1\u200b(");
}

/** Returns inert text on one line of at most `length` characters. */
export function label(text: string, length: number): string {
  const characters = Array.from(text.replace(/\s+/g, " "));
  return inert(characters.length > length ? characters.slice(0, length - 1).join("") + "…" : characters.join(""));
}
