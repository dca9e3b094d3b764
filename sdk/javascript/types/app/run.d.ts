/// <reference lib="esnext.disposable" />

import type { Image, Message } from "../index.js";
import type { QuestionEvent, RunEvent, Stop, Within } from "./events.js";
import type { Callback } from "./functions.js";

/**
 * A run's events, for `for await`. The run starts when the loop does. It pauses while its events go
 * unread, and leaving the loop early cancels it.
 */
export interface Run<Output = unknown> extends AsyncIterable<RunEvent>, AsyncDisposable {
  /** The run's id, from its first event on. */
  readonly id: string | undefined;
  /** The result, from the last event on. Reading it earlier throws. */
  readonly result: Result<Output>;
  /** Ends the run when its current turn is over. */
  stop(): void;
  /** Ends the run at once. Its last event still comes. */
  cancel(): void;
  /**
   * Sends a message from the user, and waits until it has joined the chat before the next turn.
   *
   * @throws {UsageError} If the run has not started, or ends first.
   */
  send(message: string): Promise<void>;
}

/** A run that has stopped. */
export interface Result<Output = unknown> {
  readonly id: string;
  /** The last message that says more than a stop word. */
  readonly answer: string | undefined;
  /** The value of the last message of an agent that has an `output` schema. */
  readonly output: Output | undefined;
  readonly stop: Stop;
  readonly usage: Usage;
  readonly turns: number;
  /** The run's messages, starting with the task. */
  readonly messages: readonly ChatMessage[];
  /** The questions that the run waits for a person to answer. */
  readonly questions: readonly QuestionEvent[];
  /** The paths that the run's code has written. `Host.readFile` reads one. */
  readonly files: readonly string[];
  /** The images in the results of tools, such as the charts that the run's code has drawn. */
  readonly images: readonly Image[];
  /** All the run's events, except for fragments of text. */
  readonly events: readonly RunEvent[];
}

export interface Abortable {
  /** Aborting it cancels the work, and the call then throws the signal's reason. */
  signal?: AbortSignal;
}

export interface RunOptions extends Abortable {
  /** The conversation to continue or begin. */
  session?: string;
  /** Whom the run is for. Users share no conversations or memories. */
  user?: string;
  /** Attachments: an array of paths, or contents by their names. */
  files?: readonly Path[] | Readonly<Record<string, Uint8Array | string>>;
  /** Keys to set in the shared state before the first turn. */
  state?: Readonly<Record<string, unknown>>;
  /** The values of the variables in the instructions. */
  variables?: Readonly<Record<string, string>>;
  /** The folder that code works in. The default is a new one for the run or its session. */
  workspace?: Path;
  /** Answers the run's questions. Without it, or if it returns nothing, the run stops as `waiting`. */
  onQuestion?: Callback<QuestionEvent, Reply | undefined>;
}

export interface ResumeOptions extends Pick<RunOptions, "onQuestion" | "signal"> {
  /** The answer to the one question that the run waits for. */
  answer?: Reply;
  /** Answers to several questions, by their ids. */
  answers?: Readonly<Record<string, Reply>>;
  /** Whether to continue even if this team differs from the run's. */
  acceptChanges?: boolean;
}

export interface ForkOptions extends Pick<RunOptions, "onQuestion" | "signal"> {
  /** The turn to take afresh, counted from 1. */
  at: number;
  /** A message from the user to add before that turn. */
  say?: string;
  /** The member who takes that turn. By default the team's pattern chooses. */
  speaker?: string;
  /** The id of a new conversation to begin with the fork. */
  session?: string;
}

/** An answer to a question: `true`, `false` or a denial's reason for an approval, or else text. */
export type Reply = boolean | { deny: string } | string;

/** A path, or a `file:` URL. */
export type Path = string | URL;

/** A message as a program gets it. It has more than a plugin's does. */
export interface ChatMessage extends Message, Within {
  /** Whom its speaker handed the chat to. */
  readonly handoff?: string;
}

/** The tokens of one model call, or of a whole run. */
export interface Usage {
  readonly inputTokens: number;
  readonly outputTokens: number;
  readonly cachedTokens?: number;
  readonly cacheWriteTokens?: number;
  readonly estimated?: boolean;
  readonly cost?: number;
}
