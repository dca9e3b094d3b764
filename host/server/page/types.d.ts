// What the server sends. Only the fields that the page reads are listed.

export interface Usage {
  input_tokens: number;
  output_tokens: number;
  estimated?: boolean;
  cost?: number | null;
}

export interface Me {
  user: string | null;
  admin: boolean;
  budget: {
    tokens_per_day: number | null;
    cost_per_day: number | null;
    runs_at_once: number | null;
  };
  spent: { tokens: number; cost: number | null };
  renews: string | null;
}

export interface Member {
  name: string;
  description: string;
  kind: "agent" | "person" | "team";
  tools: string[];
  members: Member[];
}

export interface Team {
  name: string;
  description: string;
  task: string | null;
  required_variables: string[];
  agents: Member[];
  diagram: string;
  outdated: boolean;
}

export interface Fault {
  file: string;
  line: number | null;
  column: number | null;
  message: string;
  hint: string | null;
}

export interface TeamFile {
  path: string;
  team: string | null;
  fault: Fault | null;
  editable: boolean;
}

export interface RunSummary {
  id: string;
  team: string;
  user: string | null;
  task: string;
  started: string;
  status: string;
  session: string | null;
  forked_from: string | null;
}

export interface RunDetail extends RunSummary {
  finished: RunFinished | null;
  questions: Question[];
  changes: string[];
  readers: string[];
  writable: boolean;
  forked_at: number | null;
  forks: string[];
  follows: string | null;
}

export interface Image {
  media_type: string;
  data: string;
}

type Content = string | { text: string };

export interface SpeakerSelected {
  type: "speaker_selected";
  turn: number;
  speakers: string[];
  by: string;
  reason?: string;
  fallback: boolean;
  within?: string[];
}

export interface TextDelta {
  type: "text_delta";
  source: string;
  text: string;
  offset: number;
  within?: string[];
}

export interface ModelReply {
  type: "model_reply";
  source?: string;
  model: string;
  remark?: Content;
  html?: string;
  usage: Usage;
  duration_ms: number;
  step: string;
  within?: string[];
}

export interface ToolCall {
  type: "tool_call";
  source: string;
  id: string;
  name: string;
  arguments: unknown;
  refused?: boolean;
  within?: string[];
}

export interface ToolResult {
  type: "tool_result";
  id: string;
  content: string;
  images?: Image[];
  is_error: boolean;
  files?: string[];
}

export interface Question {
  type: "question";
  id: string;
  source?: string;
  kind: "message" | "speaker" | "approval" | "form" | "link" | "sign_in";
  candidates?: string[];
  tool?: string;
  arguments?: unknown;
  message?: string;
  schema?: { properties?: Record<string, Field>; required?: string[] };
  url?: string;
  server?: string;
}

/** The JSON Schema of one field of a form. */
export interface Field {
  type?: string;
  title?: string;
  description?: string;
  default?: unknown;
  format?: string;
  minimum?: number;
  maximum?: number;
  enum?: unknown[];
  enumNames?: string[];
  oneOf?: Field[];
  anyOf?: Field[];
  const?: unknown;
  items?: Field;
}

export interface Answer {
  type: "answer";
  id: string;
  kind: "text" | "approve" | "deny";
  content?: Content;
}

export interface Message {
  type: "message";
  source: string;
  content: string;
  html?: string;
  images?: Image[];
  pdfs?: { name: string }[];
  turn: number;
  handoff?: string;
  within?: string[];
}

export interface RunFinished {
  type: "run_finished";
  stop: { kind: string; detail: string };
  turns: number;
}

export type RunEvent =
  | SpeakerSelected
  | TextDelta
  | ModelReply
  | ToolCall
  | ToolResult
  | Question
  | Answer
  | Message
  | RunFinished
  | { type: "model_retry"; source?: string; reason: string; within?: string[] }
  | { type: "log"; source?: string; level: string; text: string }
  | { type: "hook"; source?: string; hook: string; action: string; reason?: string };
