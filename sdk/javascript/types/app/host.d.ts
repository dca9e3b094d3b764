import type { Abortable, Path, Result } from "./run.js";
import type { LoadOptions, Team } from "./team.js";

/**
 * A `folkmoot` process that belongs to this program. It starts when first needed, and again if it
 * dies. Most programs need only the default one, which has the same store and cache as the command.
 */
export class Host {
  constructor(options?: HostOptions);
  /** Loads a team file, or if this is a server, the served team of this name. */
  load(team: Path, options?: Omit<LoadOptions, "host">): Promise<Team>;
  /** Lists stored runs, newest first. */
  runs(query?: RunQuery): Promise<RunSummary[]>;
  /** Reads a stored run. If it is still going, this waits until it stops. */
  result(runId: string, options?: Abortable): Promise<Result>;
  /** Reads one of a run's `files`, of at most 128 MiB. */
  readFile(runId: string, path: string, options?: Abortable): Promise<Uint8Array>;
  /**
   * Sends a running chat a message from the user, and waits until it has joined before the next turn.
   *
   * @throws {UsageError} If the run ends first, or this host is not running it.
   */
  send(runId: string, message: string): Promise<void>;
  /** Cancels a run that this host is running, or one that is waiting or was interrupted. */
  cancel(runId: string): Promise<void>;
  /** Deletes a stored run and its files. */
  delete(runId: string): Promise<void>;
  /** Ends the process. A run that is still going throws a `HostError`, and can be resumed. */
  close(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}

/** The host of each team and sandbox that is not given one. */
export const defaultHost: Host;

/** Returns a host whose teams and runs are those of a `folkmoot serve` at this URL. */
export function connect(url: string | URL, options?: { token?: string; logger?: Logger }): Host;

export interface HostOptions {
  /** A SQLite file, or a `postgres://` URL. The default is `FOLKMOOT_STORE`. */
  store?: Path;
  /** The folder for the sandbox's Python and compiled plugins. The default is `FOLKMOOT_CACHE`. */
  cache?: Path;
  /** The default is `console`. */
  logger?: Logger;
}

/** Gets the warnings about a team, and the errors that your functions throw. */
export interface Logger {
  warn(message: string): void;
  error(message: string, thrown: unknown): void;
}

export interface RunQuery extends Abortable {
  /** The default is 50. */
  limit?: number;
  team?: string;
  user?: string;
  /** For the next page, the id of the last run of this one. */
  before?: string;
  /** Whether to list the runs that `folkmoot eval` made too. */
  evaluations?: boolean;
}

/** One line of a list of stored runs. */
export interface RunSummary {
  readonly id: string;
  readonly team: string;
  readonly user: string | undefined;
  /** The first 500 characters of the task. */
  readonly task: string;
  readonly started: Date;
  /** `running`, `interrupted`, `overtaken`, or the kind of the run's stop. */
  readonly status: string;
}
