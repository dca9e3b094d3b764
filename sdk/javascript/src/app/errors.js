// The errors that a program can catch.

/** @import { Result } from "../../types/index.js" */

export class FolkmootError extends Error {
  name = "FolkmootError";
}

export class TeamError extends FolkmootError {
  name = "TeamError";
}

export class UsageError extends FolkmootError {
  name = "UsageError";
}

export class NotFoundError extends FolkmootError {
  name = "NotFoundError";
}

export class ToolError extends FolkmootError {
  name = "ToolError";
}

export class HostError extends FolkmootError {
  name = "HostError";

  /** @param {string} message @param {string} [runId] */
  constructor(message, runId) {
    super(message);
    this.runId = runId;
  }
}

export class RunError extends FolkmootError {
  name = "RunError";
  #result;

  /** @param {Result} result @param {string} cause */
  constructor(result, cause) {
    super(`the run ${result.id} failed: ${cause}`);
    this.runId = result.id;
    this.#result = result;
  }

  /** This is a getter so that logging the error does not print the whole chat. */
  get result() {
    return this.#result;
  }
}
