/** A fake host, so that you can test a plugin without building it. */

import type { Request, Selection, ToolDefinition, Turn } from "./index.js";

/** Returns a module's tools as a model would see them. Pass it the result of `import * as`. */
export function tools(plugin: object): ToolDefinition[];

/** Calls `body` with `settings()` returning this table. */
export function withSettings<Result>(table: Record<string, unknown>, body: () => Result): Result;

/**
 * A chat that your test fills with messages and scripted model replies. The plugin's state is kept
 * from one turn to the next.
 */
export class FakeChat {
  constructor(members: readonly string[], task: string, run?: RunIdentity);
  /** The requests that the agent or the selector has sent to its model. */
  readonly requests: Required<Request>[];
  /** The reason that the selector last passed to `explain`. */
  readonly reason: string | undefined;
  /** Adds a message to the chat. */
  say(source: string, text: string): this;
  /** Adds a scripted reply for the model of the agent or the selector. */
  reply(text: string): this;
  /** Returns the argument for a selector. Every member except the last speaker is a candidate. */
  selection(): Selection;
  /** Returns the argument for the agent of this name. Its tools are plain functions. */
  turn(name: string, options?: TurnOptions): Turn;
}

export interface RunIdentity {
  user?: string;
  session?: string;
}

export interface TurnOptions {
  instructions?: string;
  tools?: Record<string, (args: never) => unknown>;
}
