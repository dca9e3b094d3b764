// An open request, and the callbacks that the host makes on its behalf.

import { AsyncLocalStorage } from "node:async_hooks";
import { inspect } from "node:util";
import { Callback, currentCallback } from "./callback.js";
import { resultOf } from "./connection.js";
import { ToolError } from "./errors.js";
import { decodeMessage } from "./results.js";

/** @import { ChatMessage, Logger } from "../../types/index.js" */
/** @import { Connection, Message } from "./connection.js" */

/**
 * @typedef {object} RequestOptions
 * @property {(callback: Callback) => unknown} [handler] Answers each callback.
 * @property {Logger} [logger] Gets what the handler throws.
 * @property {AbortSignal} [signal] Cancels the request.
 * @property {ReturnType<typeof AsyncLocalStorage.snapshot>} [inContext] The async context that
 *   callbacks run in. The default is the current one.
 */

/** How long a cancelled request waits for the host to store its run's end. */
const CANCEL_MILLISECONDS = 5000;

export class Request {
  #connection;
  #options;
  #number = 0;
  #isOpen = true;
  /** @type {Map<number, Callback>} */
  #callbacks = new Map();
  /** @type {ChatMessage[]} */
  #messages = [];

  /**
   * @param {Connection} connection
   * @param {string} method
   * @param {object} params
   * @param {RequestOptions} options
   */
  constructor(connection, method, params, options) {
    const { signal, inContext = AsyncLocalStorage.snapshot() } = options;
    signal?.throwIfAborted();
    this.#connection = connection;
    this.#options = options;
    /** @type {(response: Message) => void} */
    let respond;
    /** @type {Promise<Message>} */
    this.response = new Promise((resolve) => {
      respond = resolve;
    });
    const cancel = () => this.notify("cancel");
    this.#number = connection.request({ method, params }, (message) => {
      if ("callback" in message) {
        inContext(() => this.#start(message));
      } else if ("cancel" in message) {
        this.#callbacks.get(message.cancel)?.abort();
        this.#callbacks.delete(message.cancel);
      } else {
        this.#isOpen = false;
        signal?.removeEventListener("abort", cancel);
        for (const callback of this.#callbacks.values()) callback.abort();
        respond(message);
      }
    });
    signal?.addEventListener("abort", cancel, { once: true });
  }

  /** Waits for the result. If the signal is aborted first, this throws its reason. */
  async result() {
    try {
      return resultOf(await unlessAborted(this.response, this.#options.signal));
    } finally {
      await this.cancel();
    }
  }

  /** @param {"cancel" | "stop"} method */
  notify(method) {
    if (this.#isOpen) this.#connection.notify(method, this.#number);
  }

  /** Cancels the request if it is still open, and waits until the host has ended it. */
  async cancel() {
    if (!this.#isOpen) return;
    this.notify("cancel");
    await unlessAborted(this.response, AbortSignal.timeout(CANCEL_MILLISECONDS)).catch(() => {});
  }

  /** @param {Message} message */
  #start(message) {
    const { kept_messages: kept, new_messages: added } = message.params;
    if (added) this.#messages = [...this.#messages.slice(0, kept), ...added.map(decodeMessage)];
    const callback = new Callback(this.#connection, message, this.#messages);
    this.#callbacks.set(callback.number, callback);
    void this.#answer(callback);
  }

  /** @param {Callback} callback */
  async #answer(callback) {
    const { handler = () => null, logger } = this.#options;
    try {
      const result = await currentCallback.run(callback, handler, callback);
      if (!callback.signal.aborted) this.#connection.finishCallback(callback.number, { result });
    } catch (thrown) {
      if (callback.signal.aborted) return;
      this.#connection.finishCallback(callback.number, { error: errorText(thrown) });
      if (thrown instanceof ToolError) return;
      const name = callback.params.key?.replace(/^\w+:/, "") ?? "onQuestion";
      logger?.error(`folkmoot: the function \`${name}\` failed:`, thrown);
    } finally {
      this.#callbacks.delete(callback.number);
    }
  }
}

/**
 * Waits for a promise, or throws the signal's reason as soon as that is aborted.
 * @template Value
 * @param {Promise<Value>} promise
 * @param {AbortSignal | undefined} signal
 * @returns {Promise<Value>}
 */
export function unlessAborted(promise, signal) {
  if (!signal) return promise;
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort, { once: true });
    promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/**
 * As in a plugin, a plain Error is taken to be worded for the model, and any other gets its type.
 * @param {unknown} thrown
 */
function errorText(thrown) {
  if (typeof thrown === "string") return thrown;
  if (!(thrown instanceof Error)) return inspect(thrown);
  const isPlain = thrown.name === "Error" || thrown instanceof ToolError;
  return isPlain ? String(thrown.message) : `${thrown.name}: ${thrown.message}`;
}
