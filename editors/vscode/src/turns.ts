/** The parameters of the server's `acp/status` notification. */
export interface Status {
  /** Absent when the notification only names the agent in use, and for a turn that could not start. */
  session?: string;
  /** Grows with each turn. */
  turn?: number;
  /** Empty when no agent is installed. */
  agent: string;
  title?: string;
  status: "idle" | "running" | "needs_input" | "done" | "incomplete" | "cancelled" | "failed";
  /** The current tool call or plan step; after the end, a summary. */
  activity?: string;
  /** It may come after the turn has ended. With `session` it can be allowed for the rest of the session. */
  question?: { id: string; title: string; options?: { id: string; name: string; description?: string }[]; session?: boolean };
  /** How many files have held changes. */
  held?: number;
  /** A name under which the held commits can be taken. */
  branch?: string;
  /** What an undo in this session would take back, which may be an earlier turn. The title names it and its files. */
  undo?: { turn: number; title: string };
  /** How many marked hunks are neither kept nor rejected. */
  marks?: number;
  /** What a redo would make again. */
  redo?: string;
}

export interface Turn extends Status {
  session: string;
  turn: number;
}

export function isRunning(turn: Turn): boolean {
  return turn.status === "running" || turn.status === "needs_input";
}

/** The last turn of each session that still matters, as the server has reported them. */
export class Turns {
  /** The agent that the next action goes to; undefined until the server has started. */
  agent: string | undefined;
  readonly #bySession = new Map<string, Turn>();

  update(status: Status): void {
    const { session, turn } = status;
    if (status.status === "idle") {
      this.agent = status.agent;
    }
    if (session === undefined || turn === undefined) {
      return;
    }
    const previous = this.#bySession.get(session);
    if (previous && previous.turn > turn) {
      return; // The last word on the interval before that turn.
    }
    for (const old of this.#bySession.values()) {
      if (old.turn < turn && !isRunning(old) && !old.held && !old.question) {
        this.#bySession.delete(old.session);
      }
    }
    this.#bySession.set(session, { ...status, session, turn });
  }

  clear(): void {
    this.agent = undefined;
    this.#bySession.clear();
  }

  /** Newest first. */
  get all(): Turn[] {
    return [...this.#bySession.values()].sort((a, b) => b.turn - a.turn);
  }

  /** The turn that most needs the user: one that asks, else one that runs, else one with held changes. */
  get pressing(): Turn | undefined {
    const all = this.all;
    return all.findLast((t) => t.question) ?? all.find(isRunning) ?? all.find((t) => t.held);
  }
}
