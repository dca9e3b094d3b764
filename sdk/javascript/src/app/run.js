// A run as it goes.

import { AsyncLocalStorage } from "node:async_hooks";
import { EventEmitter, on } from "node:events";
import { HostError, RunError, UsageError } from "./errors.js";
import { findOutput } from "./output.js";
import { unlessAborted } from "./request.js";
import { decodeQuestion, decodeResult, encodeReply } from "./results.js";

/** @import * as Api from "../../types/index.js" */
/** @import { Callback } from "./callback.js" */
/** @import { Loader } from "./loader.js" */
/** @import { Request } from "./request.js" */

/** @implements {Api.Run} */
export class Run {
  /** @type {string | undefined} */
  id;
  #loader;
  #action;
  #onQuestion;
  #signal;
  #inContext = AsyncLocalStorage.snapshot();
  #hasStarted = false;
  /** @type {Request | undefined} */
  #request;
  /**
   * What the program asked for before there was a request to tell.
   * @type {("cancel" | "stop")[]}
   */
  #unsent = [];
  #pendingSends = 0;
  /**
   * Lets the run go on after its latest batch of events.
   * @type {((value?: unknown) => void) | undefined}
   */
  #takeLatestBatch;
  /** @type {Api.RunEvent[]} */
  #events = [];
  /** @type {Api.Result | undefined} */
  #result;

  /**
   * @param {Loader} loader
   * @param {() => Api.Awaitable<object>} action Returns what the host is to do.
   * @param {Pick<Api.RunOptions, "onQuestion" | "signal">} options
   * @param {string} [id] The id of a run that is resumed.
   */
  constructor(loader, action, { onQuestion, signal }, id) {
    this.id = id;
    this.#loader = loader;
    this.#action = action;
    this.#onQuestion = onQuestion;
    this.#signal = signal;
  }

  get result() {
    if (this.#result) return this.#result;
    throw new UsageError("the run has not ended\nhint: read its events with `for await` first");
  }

  stop() {
    this.#notify("stop");
  }

  cancel() {
    this.#notify("cancel");
  }

  /** @param {string} message */
  async send(message) {
    if (!this.id || this.#events.length === 0) {
      throw new UsageError("the run has not started\nhint: send after its first event");
    }
    // The run must not pause meanwhile, because the loop that reads its events may be waiting here.
    this.#pendingSends += 1;
    this.#takeLatestBatch?.();
    try {
      await this.#loader.host.send(this.id, message);
    } finally {
      this.#pendingSends -= 1;
    }
  }

  async *[Symbol.asyncIterator]() {
    const emitter = new EventEmitter();
    const batches = on(emitter, "batch");
    // The host sends nothing more until a batch is taken, which is what pauses the run.
    const request = await this.#start(
      (events) =>
        new Promise((take) => {
          emitter.emit("batch", events, take);
          this.#takeLatestBatch = take;
          if (this.#pendingSends > 0) take(undefined);
        }),
    );
    void request.response.then(() => emitter.emit("batch"));
    try {
      for await (const [events, take] of batches) {
        if (!events) break;
        take();
        for (const event of events) {
          this.#signal?.throwIfAborted();
          yield event;
        }
      }
    } finally {
      await request.cancel();
    }
    yield* await this.#finish(request);
    this.#throwIfFailed();
  }

  async [Symbol.asyncDispose]() {
    this.cancel();
    await this.#request?.cancel();
  }

  /** Runs to the end without streaming. */
  async wait() {
    await this.#finish(await this.#start());
    this.#throwIfFailed();
    return this.result;
  }

  /** @param {(events: Api.RunEvent[]) => Promise<unknown>} [deliver] */
  async #start(deliver) {
    if (this.#hasStarted) {
      throw new UsageError("a run's events can be read only once\nhint: its `result` has them all");
    }
    this.#hasStarted = true;
    const signal = this.#signal;
    signal?.throwIfAborted();
    const action = await this.#action();
    const team = await unlessAborted(this.#loader.load(), signal);

    /** @param {Callback} callback */
    const handler = (callback) => {
      if (callback.method === "question") return this.#ask(callback);
      if (callback.method !== "events") return this.#loader.description.functions.call(callback);
      this.#record(callback.params);
      return deliver?.(callback.params);
    };
    const params = {
      team: team.number,
      action,
      streams: Boolean(deliver),
      asks: Boolean(this.#onQuestion),
    };
    const options = { handler, signal, inContext: this.#inContext };
    this.#request = this.#loader.host.request("run", params, options, team.connection);
    for (const method of this.#unsent) this.#request.notify(method);
    return this.#request;
  }

  /**
   * Waits for the run's end, and returns the events that came with it.
   * @param {Request} request
   * @returns {Promise<Api.RunEvent[]>}
   */
  async #finish(request) {
    const end = await request.result().catch((error) => {
      if (!(error instanceof HostError) || !this.id) throw error;
      const hint = `hint: team.resume("${this.id}") continues the run`;
      throw new HostError(`${error.message}\n${hint}`, this.id);
    });
    this.#record(end.events);
    // A resumed run or a fork has its `run_started` among its earlier events too.
    const hasEarlier = end.earlier.length > 0;
    const events = hasEarlier ? [...end.earlier, ...this.#events.slice(1)] : this.#events;
    const result = decodeResult(events, end);
    const output = await findOutput(result, this.#loader.description.outputs);
    this.#result = { ...result, output };
    return end.events;
  }

  /** @param {Api.RunEvent[]} events */
  #record(events) {
    for (const event of events) {
      if (event.type === "run_started") this.id = event.run;
      if (event.type !== "text_delta") this.#events.push(event);
    }
  }

  /** @param {Callback} callback */
  async #ask({ params, signal }) {
    const reply = await this.#onQuestion?.(decodeQuestion(params), { signal });
    return reply === undefined || reply === null ? null : encodeReply(reply);
  }

  /** @param {"cancel" | "stop"} method */
  #notify(method) {
    if (this.#request) this.#request.notify(method);
    else this.#unsent.push(method);
  }

  #throwIfFailed() {
    const { kind, detail } = this.result.stop;
    if (kind === "error" || kind === "diverged") throw new RunError(this.result, detail);
  }
}
