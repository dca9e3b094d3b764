// Stop conditions are checked after each whole turn. Only `timeout` cuts a turn short.

/** A stop condition, as a team file writes it. */
export type Condition = Readonly<Record<string, unknown>>;

export interface Sources {
  /** Only the messages of these agents count. */
  from?: string | readonly string[];
}

/** Holds when an agent's message contains the text. */
export function text(text: string, options?: Sources): Condition;
/** Holds when the text is the whole last line of an agent's message. */
export function marker(text: string, options?: Sources): Condition;
/** Holds when the chat has this many messages, including the task. */
export function messages(count: number): Condition;
/** Holds when model calls have used this many tokens. */
export function tokens(count: number): Condition;
/** Holds when models have been sent this many tokens. */
export function inputTokens(count: number): Condition;
/** Holds when models have written this many tokens. */
export function outputTokens(count: number): Condition;
/** Holds when model calls have cost this much. */
export function cost(amount: number): Condition;
/** Holds when the run has lasted this long, in milliseconds or as text such as `"5m"`. */
export function timeout(duration: number | string): Condition;
/** Holds when one of these agents has spoken. */
export function source(...agents: string[]): Condition;
/** Holds when one of these agents, or with no names any agent, has ended a turn with text. */
export function reply(...agents: string[]): Condition;
/** Holds when the chat has been handed to this receiver. */
export function handoff(receiver: string): Condition;
/** Holds when this tool has run without error. */
export function tool(name: string): Condition;
/** Holds when this tool has been called, even if the call failed. */
export function call(name: string): Condition;
/** Holds when one of these holds. */
export function any(...conditions: Condition[]): Condition;
/** Holds when each of these has held, not necessarily in the same turn. */
export function all(...conditions: Condition[]): Condition;
