// One run as the server has it: its status, its transcript and its files.

import { get, request, runPath } from "../lib/api.js";
import { redraw } from "../lib/redraw.js";
import { Resource } from "../lib/resource.js";
import { readEvents } from "../lib/stream.js";
import { Transcript } from "./transcript.js";

/** @import { RunDetail, RunEvent } from "../types.js" */

export class Run {
  transcript = new Transcript();
  /** The turn at which each of its forks begins. @type {Map<string, number>} */
  forkTurns = new Map();
  /** Those of its files that still exist. @type {Resource<string[]>} */
  files = new Resource(async () => (await get(`${this.path}/files`)).files);
  /** Why its events cannot be read. @type {Error | undefined} */
  streamError;
  /** Called after each tool call, since that may have changed any file of the conversation. */
  onToolResult = () => this.refreshFiles();

  #detail = new Resource(() => this.#readDetail());
  #lastEventId = "";
  /** The stop up to which the events have been read. */
  #readUpTo = "";
  /** @type {Promise<void> | undefined} */
  #stream;
  #closed;

  /** @param {RunDetail} detail @param {AbortSignal} closed Ends its stream for good. */
  constructor(detail, closed) {
    this.detail = detail;
    this.id = detail.id;
    this.path = runPath(detail.id);
    this.#closed = closed;
  }

  /** Reads a run. One that has stopped comes with all its events. @param {string} id @param {AbortSignal} closed */
  static async open(id, closed) {
    const run = new Run(await get(runPath(id)), closed);
    await run.#readForks();
    run.#follow();
    if (run.detail.finished) await run.#stream;
    if (run.streamError) throw run.streamError;
    return run;
  }

  get isActive() {
    return ["queued", "running"].includes(this.detail.status);
  }

  get canResume() {
    return ["error", "cancelled", "interrupted", "external"].includes(this.detail.status);
  }

  /** The ids of its forks, oldest first, so that each keeps its number. */
  get forks() {
    return this.detail.forks.toReversed();
  }

  /** The questions that can be answered now. */
  get questions() {
    return this.isActive || this.detail.status === "waiting" ? this.detail.questions : [];
  }

  /** Whether it may have events that have not been read, and that no stream is reading. */
  get isBehind() {
    return !this.#stream && (this.isActive || this.#stop !== this.#readUpTo);
  }

  /** It differs each time that the run stops. */
  get #stop() {
    const { status, finished, questions } = this.detail;
    return JSON.stringify([status, finished, questions]);
  }

  /** Why its status cannot be read. */
  get error() {
    return this.#detail.error;
  }

  /** Reads its status again, and follows its events if there are new ones. */
  refresh() {
    return this.#detail.refresh();
  }

  refreshFiles() {
    const hasFiles = [...this.transcript.calls.values()].some((call) => call.result?.files);
    if (hasFiles) this.files.refresh();
  }

  /** @param {string} path */
  async readFile(path) {
    return (await request(`${this.path}/files/${encodeURIComponent(path)}`)).blob();
  }

  async #readDetail() {
    this.detail = await get(this.path);
    this.#follow();
    if (this.files.error) this.files.refresh();
    await this.#readForks();
  }

  async #readForks() {
    for (const id of this.detail.forks.filter((id) => !this.forkTurns.has(id))) {
      this.forkTurns.set(id, (await get(runPath(id))).forked_at);
    }
  }

  #follow() {
    if (!this.isBehind) return;
    this.#stream = this.#readStream(this.#stop).finally(() => {
      this.#stream = undefined;
      redraw();
    });
  }

  /** A stream that breaks is opened again by the next refresh. @param {string} stop */
  async #readStream(stop) {
    // A browser allows six connections to a server in all its tabs, so a hidden tab holds none.
    const ended = new AbortController();
    const signal = AbortSignal.any([this.#closed, ended.signal]);
    document.addEventListener("visibilitychange", () => document.hidden && ended.abort(), {
      signal,
    });
    try {
      for await (const { event, id } of readEvents(this.id, this.#lastEventId, signal)) {
        this.#lastEventId = id ?? this.#lastEventId;
        this.#add(event);
      }
      this.#readUpTo = stop;
      this.streamError = undefined;
    } catch (error) {
      if (!signal.aborted) this.streamError = /** @type {Error} */ (error);
    }
    ended.abort();
  }

  /** @param {RunEvent} event */
  #add(event) {
    this.streamError = undefined;
    this.transcript.add(event);
    redraw();
    if (event.type === "tool_result") this.onToolResult();
    const hasBegun = event.type === "speaker_selected" && this.detail.status === "queued";
    const changesStatus = hasBegun || ["question", "answer", "run_finished"].includes(event.type);
    if (changesStatus && this.isActive) this.refresh();
  }
}
