/** Stands in for the host, so that a plugin is tested natively. */

import type { Request, Selection, ToolDefinition, Turn } from "./index.js";

/** The tools of a module, from `import * as plugin`, as a model would be told of them. */
export function tools(plugin: object): ToolDefinition[];

/** Calls `body` while `settings()` gives this table. */
export function withSettings<Result>(table: Record<string, unknown>, body: () => Result): Result;

/** A chat that a test writes, with scripted model replies. State lasts from turn to turn. */
export class FakeChat {
  constructor(members: readonly string[], task: string);
  /** What the agent has asked its model. */
  readonly requests: Required<Request>[];
  /** The reason that the selector last gave. */
  readonly reason: string | undefined;
  /** Adds a message. */
  say(source: string, text: string): this;
  /** Adds a scripted reply for the agent's model. */
  reply(text: string): this;
  /** The question for a selector. All but the last speaker are candidates. */
  selection(): Selection;
  /** A turn for the agent of this name. Plain functions stand for its tools. */
  turn(name: string, options?: TurnOptions): Turn;
}

export interface TurnOptions {
  instructions?: string;
  tools?: Record<string, (args: never) => unknown>;
}
