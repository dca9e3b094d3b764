/**
 * Write Folkmoot tools, selectors and agents.
 *
 * A plugin exports any number of tools, and at most one selector and one agent. Each stays a plain
 * function, so it can be tested natively; `folkmoot/testing` makes the arguments. None may be async.
 */

import type { ArgumentsOf, Schema } from "./schema.js";

export type { Schema };

/**
 * Makes a function a tool, which has the name that it is exported by. A string result goes to the
 * model as it is, anything else as JSON, and what is thrown as its message.
 *
 * `parameters` has a JSON Schema for each. One is required unless it has a `default` or is listed
 * in `optional`.
 */
export function tool<
  const Parameters extends Record<string, Schema> = Record<never, Schema>,
  const Optional extends keyof Parameters = never,
  Result = unknown,
>(
  definition: { description: string; parameters?: Parameters; optional?: readonly Optional[] },
  run: (args: ArgumentsOf<Parameters, Optional>, call: ToolCall) => Result,
): (
  args: ArgumentsOf<Parameters, Optional | Defaulted<Parameters>>,
  call?: Partial<ToolCall>,
) => Result;

type Defaulted<Parameters> = {
  [Name in keyof Parameters]: Parameters[Name] extends { default: unknown } ? Name : never;
}[keyof Parameters];

/** Makes a function choose who speaks. If it throws, the next selector chooses. */
export function selector(
  select: (selection: Selection) => Choice,
): (selection: Selection) => Choice;

/** Makes a function take a member's turns. If it throws, the turn ends and the chat goes on. */
export function agent(takeTurn: (turn: Turn) => string): (turn: Turn) => string;

/** This plugin's `settings` table in the team file, which is empty if there is none. */
export function settings(): Record<string, unknown>;

/** A value of the state that the whole run shares. */
export function getShared<Value = unknown>(key: string): Value | undefined;

/** Sets one; `undefined` removes it. The change is dropped if the call fails. */
export function setShared(key: string, value: unknown): void;

/** Writes to the run's log, or natively to stderr. `debug` shows only with `--debug`. */
export const log: Record<"debug" | "info" | "warn" | "error", (...values: unknown[]) => void>;

/** The circumstances of one call. */
export interface ToolCall {
  /** The member that calls. */
  readonly caller: string;
  /** Unique to this call of this run, and the same if the call is made again. */
  readonly idempotencyKey: string;
}

/** What a model is told about a tool. */
export interface ToolDefinition {
  readonly name: string;
  readonly description: string;
  readonly parameters: Schema;
}

/** The task, or what one member said in one turn. */
export interface Message {
  /** The speaker's name, or `user` for the task. */
  readonly source: string;
  readonly text: string;
  /** The turn that it ended, counted from 1. The task is turn 0. */
  readonly turn: number;
}

/** The chat so far, and what this plugin keeps between its turns. */
export interface Chat {
  /** The team, in order. */
  readonly members: readonly { readonly name: string; readonly description: string }[];
  /** The latest message, which at first is the task. */
  readonly last: Message;
  /** The messages, from `start` as for `Array.slice`. Only those are fetched. */
  messages(start?: number): Message[];
  /** A value that this agent or selector kept earlier in the run, as JSON gives it back. */
  getState<Value = unknown>(key: string): Value | undefined;
  /** Keeps a value for later turns of this run. `undefined` or `null` forgets it. */
  setState(key: string, value: unknown): void;
}

/** The question put to a selector. */
export interface Selection {
  readonly chat: Chat;
  /** The members who may speak now, in the team's order. There is at least one. */
  readonly candidates: readonly string[];
  /** Gives the reason for the coming choice, for the run's events. */
  explain(reason: string): void;
}

/**
 * Who speaks: one name, or several side by side. With `narrow`, the team's selector model chooses
 * among those, or without one the next in order speaks; `undefined` does that with all the
 * candidates. With `end`, the chat is complete.
 */
export type Choice =
  string | readonly string[] | { narrow: readonly string[] } | { end: true } | undefined;

/** A conversation for a model to continue. */
export interface Request {
  /** The system prompt. The default is the agent's own. */
  instructions?: string;
  /** Whether the model sees the chat so far, which it does by default. */
  transcript?: boolean;
  /** These follow the transcript. */
  messages?: readonly { role: "user" | "assistant"; text: string }[];
  /** Whether to offer the agent's tools, which the host runs until the model answers in words. */
  tools?: boolean;
}

/** An agent's turn. */
export interface Turn {
  readonly chat: Chat;
  /** The agent's name in the team. */
  readonly name: string;
  /** Its `instructions` in the team file. */
  readonly instructions: string;
  /** Its `tools` in the team file. */
  readonly tools: readonly ToolDefinition[];
  /**
   * Asks its model, in private. A string is one message to it. Throws if the agent has no model. If
   * the model fails, the run ends, and this does not return.
   */
  ask(request?: string | Request): string;
  /** Calls one of its tools. Throws if the tool fails or the call is refused. */
  callTool(name: string, args?: Record<string, unknown>): string;
}
