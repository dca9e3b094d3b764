import type { Awaitable, Chat, Content, Role } from "./index.js";

/**
 * Makes a function a hook, which is called at these points. If it throws, that blocks.
 *
 * In a program, `signal` is aborted if the run stops waiting for the hook.
 */
export function hook<Result extends Awaitable<Verdict>>(
  points: Point | readonly Point[],
  intercept: (moment: Moment, context: { readonly signal: AbortSignal }) => Result,
): Role<"hook"> & ((moment: Moment, context?: { readonly signal: AbortSignal }) => Result);

export type Point =
  "before_turn" | "before_model" | "after_model" | "before_tool" | "after_tool" | "after_turn";

/** What a hook is asked about. */
export interface Moment {
  readonly point: Point;
  /** The chat so far. A hook keeps no state. */
  readonly chat: Chat;
  /** Whose turn or call it is. A selector's model call has none. */
  readonly member?: string;
  /** The tool's name, before and after a tool call. */
  readonly tool?: string;
  /** The texts that can be rewritten, with the changes of earlier hooks. */
  readonly texts: readonly string[];
}

/**
 * A hook's decision.
 *
 * - `rewrite` replaces the texts. There must be as many as there were.
 * - `block` fails the tool call, or ends the turn, with this reason.
 * - `answer` is the tool's result, the model's reply or the turn's message.
 * - `end` ends the run with this reason.
 * - With nothing, nothing changes.
 */
export type Verdict =
  | { rewrite: readonly string[] }
  | { block: string }
  | { answer: string | Content }
  | { end: string }
  | undefined
  // biome-ignore lint/suspicious/noConfusingVoidType: a hook that only watches returns nothing.
  | void;
