/**
 * Write Folkmoot tools, selectors, agents and hooks, and run teams from a Node.js program.
 *
 * A plugin exports any number of tools, and at most one selector, one agent and one hook. Each may
 * be async. Each stays a plain function, so you can call it in a unit test, and `folkmoot/testing`
 * provides the arguments.
 *
 * This file declares what plugins and programs share. What is in `app/` is only for programs.
 */

import type { StandardSchema } from "./app/team.js";
import type { ArgumentsOf, Schema } from "./schema.js";

export * from "./app/errors.js";
export * from "./app/events.js";
export * from "./app/functions.js";
export * from "./app/host.js";
export * from "./app/run.js";
export * from "./app/sandbox.js";
export * as stop from "./app/stop.js";
export * from "./app/team.js";
export * from "./hooks.js";
export type { Schema };

declare const role: unique symbol;

/** The mark on what `tool`, `selector`, `agent` and `hook` return. It exists only for TypeScript. */
export interface Role<Name extends string> {
  readonly [role]: Name;
}

/**
 * Makes a function a tool. The model receives a string result unchanged, any other result as JSON,
 * and a thrown error as its message. To give it images, return `withImages(text, images)`.
 *
 * `parameters` is the schema of an object from a library that implements Standard JSON Schema, such
 * as zod. Its defaults, refinements and transforms are applied before the function runs. If one of
 * those is async, the tool returns a promise.
 */
export function tool<Input, Output, Result>(
  definition: ToolOptions & { parameters: StandardSchema<Output, Input> },
  run: (args: Output, call: ToolCall) => Result,
): Role<"tool"> & ((args: Input, call?: Partial<ToolCall>) => Result);

/**
 * Makes a function a tool. The model receives a string result unchanged, any other result as JSON,
 * and a thrown error as its message. To give it images, return `withImages(text, images)`.
 *
 * `parameters` has a JSON Schema for each parameter. A parameter is required unless it has a
 * `default` or is listed in `optional`.
 */
export function tool<
  const Parameters extends Record<string, Schema> = Record<never, Schema>,
  const Optional extends keyof Parameters = never,
  Result = unknown,
>(
  definition: ToolOptions & { parameters?: Parameters; optional?: readonly Optional[] },
  run: (args: ArgumentsOf<Parameters, Optional>, call: ToolCall) => Result,
): Role<"tool"> &
  ((
    args: ArgumentsOf<Parameters, Optional | Defaulted<Parameters>>,
    call?: Partial<ToolCall>,
  ) => Result);

export interface ToolOptions {
  /** The default is the name that a plugin exports it under, or its key in a program's `tools`. */
  name?: string;
  description: string;
  /** In a program, how many milliseconds a call may take. The default is the team's `timeout`. */
  timeout?: number;
}

type Defaulted<Parameters> = {
  [Name in keyof Parameters]: Parameters[Name] extends { default: unknown } ? Name : never;
}[keyof Parameters];

/** Makes a function choose who speaks next. If it throws, the next selector chooses. */
export function selector<
  Text extends Awaitable<string> = string,
  Result extends Awaitable<Choice> = Choice,
>(
  select: (selection: Selection<Text>) => Result,
): Role<"selector"> & ((selection: Selection<Text>) => Result);

/** Makes a function take a member's turns. If it throws, the turn ends and the chat continues. */
export function agent<
  Text extends Awaitable<string> = string,
  Result extends Awaitable<string | Content | Image> = string,
>(takeTurn: (turn: Turn<Text>) => Result): Role<"agent"> & ((turn: Turn<Text>) => Result);

export type Awaitable<Value> = Value | PromiseLike<Value>;

/** Makes an image from its bytes, or from their base64. */
export function image(data: Uint8Array | ArrayBuffer | string, mediaType: string): Image;

/** Joins a text and images, as the result of a tool or the message of an agent. */
export function withImages(text: string, images: readonly Image[]): Content;

/** A PNG, JPEG, GIF or WebP image. */
export interface Image {
  readonly mediaType: string;
  /** The image in base64. */
  readonly data: string;
}

/** What `withImages` returns. */
export interface Content {
  readonly text: string;
  readonly images: readonly Image[];
}

/** Returns this plugin's `settings` table from the team file. It is empty if there is none. */
export function settings(): Record<string, unknown>;

/** Returns a value from the run's shared state. */
export function getShared<Value = unknown>(key: string): Value | undefined;

/**
 * Sets a value in the run's shared state. `undefined` removes the key. The change is discarded if
 * the plugin's call fails.
 */
export function setShared(key: string, value: unknown): void;

/** Writes to the run's log, or in a unit test to stderr. `debug` is shown only with `--debug`. */
export const log: Record<"debug" | "info" | "warn" | "error", (...values: unknown[]) => void>;

/** Information about the current call. It is the second argument of a tool's function. */
export interface ToolCall {
  /** The name of the member that made the call. */
  readonly caller: string;
  /** A key that is unique to this call of this run. It stays the same if the call is repeated. */
  readonly idempotencyKey: string;
  /** Whom the run is for. No model can change this. */
  readonly user?: string | undefined;
  /** The id of the run's conversation. */
  readonly session?: string | undefined;
  /** In a program, this is aborted when the call times out or its run is cancelled. */
  readonly signal?: AbortSignal;
}

/** A tool as a model sees it. */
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
  readonly images: readonly Image[];
  /** The turn that produced the message, counted from 1. The task is turn 0. */
  readonly turn: number;
}

/** The chat so far, and the state that this plugin keeps between its turns. */
export interface Chat {
  /** The members of the team, in order. */
  readonly members: readonly { readonly name: string; readonly description: string }[];
  /** Whom the run is for. No model can change this. */
  readonly user?: string | undefined;
  /** The id of the run's conversation. */
  readonly session?: string | undefined;
  /** The latest message. Before the first turn, that is the task. */
  readonly last: Message;
  /** Fetches the messages from `start` onward. A negative `start` counts from the end. */
  messages(start?: number): Message[];
  /** Returns a value that this agent or selector stored earlier in the run, read back from JSON. */
  getState<Value = unknown>(key: string): Value | undefined;
  /** Stores a value for later turns of this run. `undefined` or `null` removes the key. */
  setState(key: string, value: unknown): void;
}

/**
 * What a selector needs to choose the next speaker: the chat, the candidates and a model. In a
 * program, `ask` returns a promise.
 */
export interface Selection<Text = string> {
  readonly chat: Chat;
  /** The members who may speak now, in the team's order. There is at least one. */
  readonly candidates: readonly string[];
  /** Sets the reason for this choice, which the `speaker_selected` event shows. */
  explain(reason: string): void;
  /**
   * Calls the selector's model and returns its reply, which is not added to the chat. That is the
   * `model` under `[selector]` in the team file, or else `[models.default]`. A string is sent as one
   * user message after the transcript.
   *
   * Throws if the selector has no model, or if the run has no turns left. In that case the selector
   * is only being asked whether the chat is complete. If the model call fails, the run ends and this
   * method does not return.
   */
  ask(request?: string | Omit<Request, "tools">): Text;
}

/**
 * A selector's decision.
 *
 * - One name speaks, or several names speak in parallel.
 * - With `narrow`, the team's next selector chooses among those names. If there is no next
 *   selector, the next of them in the team's order speaks.
 * - `undefined` is `narrow` with all the candidates.
 * - With `end`, the chat is complete.
 */
export type Choice =
  string | readonly string[] | { narrow: readonly string[] } | { end: true } | undefined;

/** The instructions and messages to send to a model. */
export interface Request {
  /** The system prompt. The default is the agent's instructions. A selector has no default. */
  instructions?: string;
  /** Whether the model sees the chat so far, which it does by default. */
  transcript?: boolean;
  /** Messages to send after the transcript. */
  messages?: readonly { role: "user" | "assistant"; text: string; images?: readonly Image[] }[];
  /** Whether to offer the agent's tools. The host runs them until the model replies with text. */
  tools?: boolean;
}

/**
 * One turn of an agent. It gives access to the chat, and to the agent's model and tools. In a
 * program, `ask` and `callTool` return promises.
 */
export interface Turn<Text = string> {
  readonly chat: Chat;
  /** The agent's name in the team. */
  readonly name: string;
  /** The agent's `instructions` in the team file. */
  readonly instructions: string;
  /** The agent's `tools` in the team file. */
  readonly tools: readonly ToolDefinition[];
  /**
   * Calls the agent's model and returns its reply, which is not added to the chat. A string is sent
   * as one user message after the transcript.
   *
   * Throws if the agent has no model. If the model call fails, the run ends and this method does not
   * return.
   */
  ask(request?: string | Request): Text;
  /** Calls one of the agent's tools. Throws if the tool fails or the call is refused. */
  callTool(name: string, args?: Record<string, unknown>): Text;
}
