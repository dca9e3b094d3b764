/**
 * An event of a run, with the fields that `folkmoot run --json` prints. Tell events apart by `type`,
 * and ignore the types that a later release may add.
 */
export type RunEvent =
  | RunStartedEvent
  | SpeakerSelectedEvent
  | TextDeltaEvent
  | ModelRetryEvent
  | ModelReplyEvent
  | ToolCallEvent
  | ToolResultEvent
  | QuestionEvent
  | AnswerEvent
  | LogEvent
  | HookEvent
  | MessageEvent
  | RunFinishedEvent;

/** This is always the first event. */
export interface RunStartedEvent {
  type: "run_started";
  run: string;
  team: string;
  models: string[];
  workspace?: string;
}

/** A turn begins. */
export interface SpeakerSelectedEvent extends Within {
  type: "speaker_selected";
  turn: number;
  speakers: string[];
  by: string;
  reason?: string;
  fallback: boolean;
}

/** A fragment of a reply has arrived. */
export interface TextDeltaEvent extends Within {
  type: "text_delta";
  source: string;
  text: string;
  /** How many bytes of the reply came before it, in UTF-8. */
  offset: number;
  /** Whether the reply so far is known to be the start of the run's answer. */
  is_answer?: boolean;
}

/** A model call has failed, and will be sent again. Discard its fragments. */
export interface ModelRetryEvent extends Within {
  type: "model_retry";
  source?: string;
  attempt: number;
  delay_ms: number;
  reason: string;
}

/** A model call has finished. */
export interface ModelReplyEvent extends Within {
  type: "model_reply";
  source?: string;
  model: string;
  remark?: EventContent;
  usage: EventUsage;
  duration_ms: number;
  step: string;
}

/** An agent calls a tool. */
export interface ToolCallEvent extends Within {
  type: "tool_call";
  source: string;
  id: string;
  name: string;
  arguments: unknown;
  parent?: string;
  attempt: number;
  refused?: boolean;
}

/** The tool call with this `id` has ended. */
export interface ToolResultEvent {
  type: "tool_result";
  source: string;
  id: string;
  name: string;
  content: string;
  images?: EventImage[];
  is_error: boolean;
  files?: string[];
  duration_ms: number;
}

/** A person is asked for a message, the next speaker, an approval, or what a tool needs. */
export type QuestionEvent = { type: "question"; id: string; source?: string } & (
  | { kind: "message" }
  | { kind: "speaker"; candidates: string[] }
  | { kind: "approval"; tool: string; arguments: unknown }
  | { kind: "form"; message: string; schema: unknown }
  | { kind: "link"; message: string; url: string }
  | { kind: "sign_in"; server: string; url: string }
);

/** The person has answered. */
export interface AnswerEvent {
  type: "answer";
  id: string;
  kind: "text" | "approve" | "deny";
  content?: EventContent;
}

/** A plugin has logged a line, or Folkmoot has a warning. */
export interface LogEvent {
  type: "log";
  source?: string;
  level: "debug" | "info" | "warn" | "error";
  text: string;
}

/** A hook has stepped in. */
export interface HookEvent {
  type: "hook";
  source?: string;
  hook: string;
  point: string;
  action: "rewrite" | "answer" | "block" | "end";
  reason?: string;
}

/** The task, or the message that ends a speaker's turn. */
export interface MessageEvent extends Within {
  type: "message";
  source: string;
  content: string;
  images?: EventImage[];
  /** The `data` of each is in base64. */
  pdfs?: { name: string; data: string }[];
  turn: number;
  handoff?: string;
}

/** This is always the last event. */
export interface RunFinishedEvent {
  type: "run_finished";
  stop: Stop;
  usage: EventUsage;
  turns: number;
}

/** Why a run stopped. */
export interface Stop {
  /** A word such as `text`, `turns`, `complete` or `waiting`. */
  kind: string;
  detail: string;
}

export interface EventUsage {
  input_tokens: number;
  output_tokens: number;
  cached_tokens?: number;
  cache_write_tokens?: number;
  estimated?: boolean;
  cost?: number;
}

export interface EventImage {
  media_type: string;
  /** The image in base64. */
  data: string;
}

/** This is an object only if it has images. */
export type EventContent = string | { text: string; images: EventImage[] };

export interface Within {
  /** The agents that lead to the inner team in which this happened, outermost first. */
  within?: string[];
}
