/** A fake host, so that you can test a plugin without building it. */

import type { Content, Moment, Point, Request, Selection, ToolDefinition, Turn } from "./index.js";

/** Returns a module's tools as a model would see them. Pass it the result of `import * as`. */
export function tools(plugin: object): ToolDefinition[];

/** Calls `body`, which may be async, with `settings()` returning this table. */
export function withSettings<Result>(table: Record<string, unknown>, body: () => Result): Result;

/** The settings, the shared state, the log and the network of a plugin under test. */
export class FakeHost {
  constructor(options?: { settings?: Record<string, unknown>; shared?: Record<string, unknown> });
  /** The run's shared state. */
  readonly shared: Record<string, unknown>;
  /** What `log` and `console` have written. */
  readonly logs: { level: "debug" | "info" | "warn" | "error"; text: string }[];
  /** What has been passed to `fetch`. */
  readonly requests: globalThis.Request[];
  /**
   * Adds a scripted response, which answers one request for this URL. A URL with no query matches
   * any query. With an Error, `fetch` rejects. A request that has no response rejects too, and is
   * never sent.
   */
  respond(url: string | URL, response: Response | Error): this;
  /** Calls `body`, which may be async, on this host. */
  run<Result>(body: () => Result): Result;
}

/**
 * A chat that your test fills with messages and scripted model replies. The plugin's state is kept
 * from one turn to the next.
 */
export class FakeChat {
  constructor(members: readonly string[], task: string | Content, run?: RunIdentity);
  /** The requests that the agent or the selector has sent to its model. */
  readonly requests: Required<Request>[];
  /** The reason that the selector last passed to `explain`. */
  readonly reason: string | undefined;
  /** Adds a message to the chat. */
  say(source: string, content: string | Content): this;
  /** Adds a scripted reply for the model of the agent or the selector. */
  reply(text: string): this;
  /** Returns the argument for a selector. Every member except the last speaker is a candidate. */
  selection(): Selection;
  /** Returns the argument for the agent of this name. Its tools are plain functions. */
  turn(name: string, options?: TurnOptions): Turn;
  /** Returns the argument for a hook. */
  moment(point: Point, options?: MomentOptions): Moment;
}

export interface RunIdentity {
  user?: string;
  session?: string;
}

export interface TurnOptions {
  instructions?: string;
  tools?: Record<string, (args: never) => unknown>;
}

export type MomentOptions = Partial<Pick<Moment, "member" | "tool" | "texts">>;
