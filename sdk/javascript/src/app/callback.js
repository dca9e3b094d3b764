// One call of one of the program's functions, and the shared state that it sees.

import { AsyncLocalStorage } from "node:async_hooks";
import { host } from "../host.js";
import { resultOf } from "./connection.js";
import { ToolError, UsageError } from "./errors.js";

/** @import { ChatMessage } from "../../types/index.js" */
/** @import { Connection, Message } from "./connection.js" */

/** @type {AsyncLocalStorage<Callback>} */
export const currentCallback = new AsyncLocalStorage();

export class Callback {
  #connection;
  #controller = new AbortController();
  /** It is aborted when the host no longer waits for the result. */
  signal = this.#controller.signal;

  /**
   * @param {Connection} connection
   * @param {Message} message The line that starts it.
   * @param {ChatMessage[]} messages The chat as it was then.
   */
  constructor(connection, { callback, method, params }, messages) {
    this.#connection = connection;
    /** @type {number} */
    this.number = callback;
    /** @type {string} */
    this.method = method;
    this.params = params;
    this.messages = messages;
  }

  abort() {
    this.#controller.abort();
  }

  /** @param {"state" | "shared"} kind @param {string} key */
  read(kind, key) {
    const values = this.#values(kind);
    return Object.hasOwn(values, key) ? JSON.stringify(values[key]) : undefined;
  }

  /** @param {"state" | "shared"} kind @param {string} key @param {string} json */
  write(kind, key, json) {
    const value = JSON.parse(json);
    this.params[kind] = { ...this.#values(kind), [key]: value };
    this.tell(`set_${kind}`, { key, value });
  }

  /**
   * Asks the host for something that has no result.
   * @param {string} operation
   * @param {object} fields
   */
  tell(operation, fields) {
    this.#connection.send(this.#operation(operation, fields));
  }

  /**
   * Calls a model or a tool, and returns its text.
   * @param {"ask" | "call_tool"} operation
   * @param {object} fields
   */
  step(operation, fields) {
    const text = this.#step(operation, fields);
    // A step that the function never awaits must not end the program with an unhandled rejection.
    text.catch(() => {});
    return text;
  }

  /** @param {string} operation @param {object} fields @returns {Promise<string>} */
  async #step(operation, fields) {
    const response = await this.#connection.exchange(this.#operation(operation, fields));
    const { kind, message } = response.error ?? {};
    if (kind === "cancelled" || kind === "host") this.abort();
    this.signal.throwIfAborted();
    if (kind === "step" && operation === "call_tool") throw new ToolError(message);
    const { text, shared } = resultOf(response);
    this.params.shared = shared;
    return text;
  }

  /** @param {string} operation @param {object} fields */
  #operation(operation, fields) {
    return { callback: this.number, method: "operation", params: { operation, ...fields } };
  }

  /** @param {"state" | "shared"} kind @returns {Record<string, unknown>} */
  #values(kind) {
    if (this.params[kind]) return this.params[kind];
    throw new UsageError(`a ${this.method} has no ${kind === "shared" ? "shared state" : "state"}`);
  }
}

// Outside a callback, as in a unit test, the shared state is still the one that needs no host.
const { getShared, setShared } = host;
host.getShared = (key) => {
  const callback = currentCallback.getStore();
  return callback ? callback.read("shared", key) : getShared(key);
};
host.setShared = (key, json) => {
  const callback = currentCallback.getStore();
  if (callback) callback.write("shared", key, json);
  else setShared(key, json);
};
