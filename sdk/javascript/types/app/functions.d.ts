import type {
  Awaitable,
  Choice,
  Image,
  Role,
  Schema,
  Selection,
  ToolDefinition,
  Turn,
} from "../index.js";
import type { Usage } from "./run.js";

/** One of your functions, which may be async. `signal` is aborted if the run stops waiting for it. */
export type Callback<Argument, Returned> = (
  argument: Argument,
  context: { readonly signal: AbortSignal },
) => Awaitable<Returned>;

/** What a selector gets in a program. */
export type AsyncSelection = Selection<Promise<string>>;
export type SelectorFunction = Callback<AsyncSelection, Choice> | Role<"selector">;

/** What an agent's function gets in a program. */
export type AsyncTurn = Turn<Promise<string>>;
/** A result that is not a string becomes JSON. */
export type AgentFunction = Callback<AsyncTurn, unknown> | Role<"agent">;

/** Tools by their names, or an array of such records and of tools that have a `name`. */
export type Tools<Other = never> =
  | Readonly<Record<string, Role<"tool">>>
  | readonly (Role<"tool"> | Readonly<Record<string, Role<"tool">>> | Other)[];

/** A generator streams: it yields fragments of text, and may end with the whole reply. */
export type ModelFunction = Callback<
  ModelRequest,
  string | ModelReply | Iterable<string | ModelReply> | AsyncIterable<string | ModelReply>
>;

/** A conversation for a model to continue. */
export interface ModelRequest {
  /** The agent that asks. A selector's request has none. */
  readonly agent?: string;
  readonly instructions: string;
  readonly messages: readonly ModelMessage[];
  readonly tools: readonly ToolDefinition[];
  /** Whether the model must answer in text, although it has tools. */
  readonly forbidsCalls: boolean;
  /** The JSON Schema of the answer. The instructions have it too, and the run checks the answer. */
  readonly outputSchema?: Schema;
  /** Returns `messages` and `tools` for a client of OpenAI's Chat Completions API. */
  // biome-ignore lint/suspicious/noExplicitAny: these must fit the types of whichever client is used.
  toOpenAI(): { messages: any[]; tools?: any[]; tool_choice?: "none" | "auto" };
}

export interface ModelMessage {
  readonly role: "user" | "assistant" | "tool";
  readonly text: string;
  /** For `user`, the other agent who said it. */
  readonly speaker?: string;
  readonly images: readonly Image[];
  /** For `assistant`, the calls that it made. For `tool`, the one call of which this is the result. */
  readonly calls: readonly (ModelCall & { readonly id: string })[];
  readonly isError: boolean;
}

/** A model's call of a tool. */
export interface ModelCall {
  readonly name: string;
  /** An object, or its JSON. */
  readonly arguments?: unknown;
}

/** A model's answer. A function that has only text may return a string instead. */
export interface ModelReply {
  text?: string | null;
  calls?: readonly ModelCall[];
  /** Without it, the run estimates the tokens. */
  usage?: Usage;
  /** Whether the model reached its output limit. */
  cutOff?: boolean;
}
