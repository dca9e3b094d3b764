import type { Awaitable, Chat, Role, Schema } from "../index.js";
import type {
  AgentFunction,
  Callback,
  ModelFunction,
  SelectorFunction,
  Tools,
} from "./functions.js";
import type { Host } from "./host.js";
import type {
  Abortable,
  ChatMessage,
  ForkOptions,
  Path,
  Result,
  ResumeOptions,
  Run,
  RunOptions,
} from "./run.js";
import type { CodeSettings } from "./sandbox.js";
import type { Condition } from "./stop.js";

/** A team of agents. It never changes, so any number of runs can use it at once. */
export interface Team<Output = unknown> {
  readonly name: string;
  readonly host: Host;
  /**
   * Runs the team until it stops. The default task is the team's own.
   *
   * @throws {TeamError} If the team is invalid.
   * @throws {RunError} If a model or the store fails.
   * @throws {HostError} If the host's process dies.
   */
  run(task?: string, options?: RunOptions): Promise<Result<Output>>;
  /** Does what `run` does, and gives the events as they happen. */
  stream(task?: string, options?: RunOptions): Run<Output>;
  /** Continues a stored run from its last recorded step. No finished call is made again. */
  resume(runId: string, options?: ResumeOptions): Promise<Result<Output>>;
  /** Does what `resume` does, and gives the new events as they happen. */
  resumeStream(runId: string, options?: ResumeOptions): Run<Output>;
  /** Starts a new run with this team from a stored run's earlier turns, which are not taken again. */
  fork(runId: string, options: ForkOptions): Promise<Result<Output>>;
  /** Does what `fork` does, and gives the new events as they happen. */
  forkStream(runId: string, options: ForkOptions): Run<Output>;
  /**
   * Runs a stored run again from its record. No model and none of your functions is called.
   *
   * @throws {RunError} If this team would do something other than the run did.
   */
  replay(runId: string, options?: Abortable): Promise<Result<Output>>;
  /** Loads the team now and not at its first run, so that a `TeamError` comes early. */
  check(): Promise<this>;
}

export const Team: {
  /** A `Team` among the members takes its turns as one agent. */
  new <Member extends Agent | Team>(
    members: readonly Member[],
    options?: TeamOptions,
  ): Team<OutputOfMember<Member>>;
  readonly prototype: Team;
};

/** Any other key of a team file, such as `merge`, `mcp` or `plugins`, is given in camel case. */
export interface TeamOptions {
  /** Sessions and memories belong to a team's name. The default joins its agents' names. */
  name?: string;
  description?: string;
  /** The task of a run that is given none. */
  task?: string;
  /** The model of each agent that has none, and of the selector. */
  model?: ModelLike;
  /** Who speaks when. The default follows from the next three, or is a round robin. */
  pattern?: "round-robin" | "selector" | "swarm" | "graph" | "sequence" | "parallel" | "planner";
  selector?: SelectorFunction | SelectorOptions;
  planner?: PlannerOptions;
  /** For a graph, who speaks after whom. */
  edges?: readonly Edge[];
  /** For a graph, who speaks first. */
  start?: string | readonly string[];
  stop?: Condition;
  /** It is called after each turn. If it is true, the run ends. */
  until?: Callback<Chat, boolean>;
  /** The default is 100, unless `stop` is sure to hold in the end. */
  maxTurns?: number;
  /** What `hook` returns, and the names of plugins. */
  hooks?: readonly (Role<"hook"> | string)[];
  /** The tools that a resumed run may call again: their names, or tools that have a `name`. */
  repeatable?: readonly (string | Role<"tool">)[];
  /** The initial values of the shared state. */
  state?: Readonly<Record<string, unknown>>;
  /** The names that stand for a run's values in instructions, as `{NAME}`. */
  variables?: Readonly<Record<string, { readonly default?: string }>>;
  code?: CodeSettings;
  /**
   * How many milliseconds one call of one of your functions may take. The default is one minute,
   * and ten for an agent or a model.
   */
  timeout?: number;
  /** The team loads the plugins in this folder's `plugins`, and its paths are relative to it. */
  folder?: Path;
  /** The default is `defaultHost`. */
  host?: Host;
  [setting: string]: unknown;
}

/** Loads a `.toml` file, a folder that holds `team.toml`, AutoGen's `.json`, or a server's team. */
export function load(team: Path, options?: LoadOptions): Promise<Team>;

export interface LoadOptions {
  /** Replaces every model of the team, as `"provider/name"`. */
  model?: string;
  /** Tools that the file's agents may name in their `tools`. */
  tools?: Tools;
  /** How many milliseconds a call of one of those tools may take. */
  timeout?: number;
  /** The default is `defaultHost`. */
  host?: Host;
}

declare const output: unique symbol;

/** A member of a team. */
export interface Agent<Output = unknown> {
  readonly name: string;
  /** This exists only for TypeScript. */
  readonly [output]?: [Output];
}

export const Agent: {
  /** The name is any text except `user`. */
  new <Given extends OutputSchema | undefined = undefined>(
    name: string,
    options?: AgentOptions & { output?: Given },
  ): Agent<OutputOf<Given>>;
  readonly prototype: Agent;
};

/** Any other key of an `[[agents]]` table, such as `maxToolRounds`, is given in camel case. */
export interface AgentOptions {
  /** The system prompt. */
  instructions?: string;
  /** What the agent is for. This is shown to whoever picks the next speaker. */
  description?: string;
  /** The default is the team's. */
  model?: ModelLike;
  /** An array may also hold agents to call as tools, and names such as `"run_code"`. */
  tools?: Tools<Agent | string>;
  /** The tools whose calls a person must approve: their names, or tools that have a `name`. */
  approve?: readonly (string | Role<"tool">)[];
  /** Whom it may hand the chat to: names, or tables as in a team file. */
  handoffs?: readonly (string | Readonly<Record<string, string>>)[];
  /** The schema of its answer. */
  output?: OutputSchema;
  /** How much of the chat its model sees, such as `{ last: 20 }`. */
  context?: Readonly<Record<string, unknown>>;
  /** Your own function, which then takes the agent's turns. */
  takeTurn?: AgentFunction;
  /** An `executor` runs the code blocks in the others' messages, and a `human` asks a person. */
  kind?: "assistant" | "executor" | "human";
  /** Another team, which then takes the agent's turns. */
  team?: Team;
  [setting: string]: unknown;
}

/** A model: one of a provider's, or a function of your own. */
export class Model {
  /** A name is `"provider/name"`, or `"scripted/PATH"` for a file of scripted replies. */
  constructor(model: string | ModelFunction, options?: ModelOptions);
  readonly name: string;
}

export type ModelLike = Model | string | ModelFunction;

/** Any other key of a `[models]` table, such as `reasoningEffort`, is given in camel case. */
export interface ModelOptions {
  /** The default is the provider's variable, such as `OPENAI_BASE_URL`, or its own server. */
  baseUrl?: string;
  /** The default is the provider's variable, unless you give a `baseUrl`. */
  apiKey?: string;
  temperature?: number;
  maxOutputTokens?: number;
  /** How many milliseconds one attempt may take. */
  timeout?: number;
  /** The models to ask, in order, if this one cannot answer. */
  fallbacks?: readonly ModelLike[];
  [setting: string]: unknown;
}

/** Chooses who speaks next. With no settings, the team's model does. */
export interface SelectorOptions {
  /** Your own function, or a plugin's name. It is asked first. */
  select?: SelectorFunction | string;
  /** The model that chooses if the function does not, and that the function may ask. */
  model?: ModelLike;
  /** The model's prompt, with `{roles}`, `{participants}` and `{history}`. */
  prompt?: string;
  /** How much of the chat the model sees, such as `{ last: 10 }`. */
  context?: Readonly<Record<string, unknown>>;
  maxAttempts?: number;
  random?: boolean;
  seed?: number;
  /** Whether a person chooses. */
  human?: boolean;
  /** Who may follow whom. */
  transitions?: Readonly<Record<string, readonly string[]>>;
  /** Whether the last speaker may speak again at once. By default it may not. */
  allowRepeat?: boolean;
}

/** The lead of a team, who plans its work and gives out the steps. */
export interface PlannerOptions {
  /** The name under which the lead speaks. The default is `Lead`. */
  name?: string;
  /** The default is the team's. */
  model?: ModelLike;
  /** What is added to the lead's built-in system prompt. */
  instructions?: string;
  /** Whether a person must approve each plan. */
  approve?: boolean;
  /** After this many steps, the lead answers with what it has. */
  maxSteps?: number;
  /** The count of stalls at which the lead plans again. */
  maxStalls?: number;
  /** How often the model is asked for a usable review before the run fails. */
  maxAttempts?: number;
  /** The prompt that asks the lead for the answer. */
  answerPrompt?: string;
}

/** Leads from each of some agents to each of some others, in a graph. */
export interface Edge {
  from: string | readonly string[];
  to: string | readonly string[];
  /** The edge is followed only if the message contains this text, or this function of it is true. */
  when?: string | Callback<ChatMessage, boolean>;
  /** The edge is followed only if the message lacks this text. */
  unless?: string;
  /** How many edges of its group must be followed before the target speaks. */
  join?: "all" | "any";
  group?: string;
}

export type OutputSchema = StandardSchema | Schema;

/** What Folkmoot uses of a schema that implements Standard Schema and Standard JSON Schema. */
export interface StandardSchema<Output = unknown, Input = unknown> {
  readonly "~standard": {
    readonly vendor?: string;
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
    readonly jsonSchema: { input(options: { target: "draft-2020-12" }): Record<string, unknown> };
    validate(
      value: unknown,
    ): Awaitable<{ value: Output; issues?: undefined } | { issues: readonly Issue[] }>;
  };
}

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

type OutputOf<Given> = Given extends undefined
  ? never
  : Given extends StandardSchema<infer Output>
    ? Output
    : unknown;

type OutputOfMember<Member> =
  Member extends Team<infer Output> ? Output : Member extends Agent<infer Output> ? Output : never;
