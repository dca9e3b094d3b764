import type { Result } from "./run.js";

/** The base of Folkmoot's errors. */
export class FolkmootError extends Error {}

/** A team, or one of its files, is invalid. */
export class TeamError extends FolkmootError {}

/** A call cannot be carried out as it was made, such as a resume with an answer that does not fit. */
export class UsageError extends FolkmootError {}

/** There is no such run or file. */
export class NotFoundError extends FolkmootError {}

/** A tool has failed. Throw it to tell the model why, without a stack trace in the log. */
export class ToolError extends FolkmootError {}

/** The host's process, its store or its server has failed. */
export class HostError extends FolkmootError {
  /** The run that was going, if there was one. `Team.resume` continues it. */
  readonly runId: string | undefined;
}

/** A run has ended because a model or the store failed, or because it differs from its record. */
export class RunError extends FolkmootError {
  private constructor();
  /** `Team.resume` continues the run. */
  readonly runId: string;
  /** The run up to its failure. */
  readonly result: Result;
}
