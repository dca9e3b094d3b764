// The runs of one session, in order. A fork's conversation begins with the runs before its source.

import { get, hasStatus, runPath } from "../lib/api.js";
import { redraw } from "../lib/redraw.js";
import { Resource } from "../lib/resource.js";
import { Run } from "./run.js";

/** @import { RunDetail, RunSummary } from "../types.js" */

/** How many earlier runs are read at a time. */
const PAGE_SIZE = 10;

const EARLIER_GONE = "Earlier messages were deleted, or are not shared with you.";
const SOURCE_GONE = "The chat that this is a fork of was deleted, or is not shared with you.";

export class Conversation {
  /** Oldest first. @type {Run[]} */
  runs = [];
  /** The run before those that have been read, if there is one. @type {string | null} */
  earlierId = null;
  /** Says why its start cannot be shown, if it cannot. */
  missingStart = "";
  /** The messages that are being sent. Each has how often its text was in the chat before.
   * @type {Set<{ text: string, copies: number }>} */
  #outbox = new Set();
  /** Its value is true once the conversation can be shown. */
  loaded = new Resource(() => this.#read());
  #openedId;
  #closed;

  /** @param {string} id Any of its runs. @param {AbortSignal} closed */
  constructor(id, closed) {
    this.#openedId = id;
    this.#closed = closed;
  }

  /** This may be used only once it is loaded. */
  get latest() {
    return this.runs[this.runs.length - 1];
  }

  /** The runs of its own session. */
  get ownRuns() {
    return this.runs.filter((run) => run.detail.session === this.latest.detail.session);
  }

  /** The texts that are being sent. An event may bring one before its request has been answered. */
  get unsent() {
    const waiting = [...this.#outbox].filter(({ text, copies }) => this.#count(text) === copies);
    return waiting.map(({ text }) => text);
  }

  /** Shows a text as unsent until `sending` is over. @param {string} text @param {Promise<void>} sending */
  async showWhileSending(text, sending) {
    const message = { text, copies: this.#count(text) };
    this.#outbox.add(message);
    try {
      await sending;
    } finally {
      this.#outbox.delete(message);
      redraw();
    }
  }

  /** A task may have its attachments after the text. @param {string} text */
  #count(text) {
    const items = this.runs.flatMap((run) => run.transcript.items);
    return items.filter((item) => item.kind === "user" && item.message.content.startsWith(text))
      .length;
  }

  async readEarlier() {
    for (let count = 0; count < PAGE_SIZE && this.earlierId; count++) {
      const run = await this.#unlessGone(this.#open(this.earlierId), EARLIER_GONE);
      this.earlierId = run ? await this.#idBefore(run.detail) : null;
      if (run) this.runs.unshift(run);
    }
  }

  async #read() {
    if (this.runs.length === 0) {
      const run = await this.#open(this.#openedId);
      this.earlierId = await this.#idBefore(run.detail);
      this.runs = [run];
    } else {
      const stale = this.runs.filter((run) => run === this.latest || run.isBehind);
      await Promise.all(stale.map((run) => run.refresh()));
      if (this.latest.error) throw this.latest.error;
    }
    if (!this.loaded.value) await this.readEarlier();
    await this.#readLater();
    return true;
  }

  /** Adds the runs that have continued the session, from this window or from anywhere else. */
  async #readLater() {
    const previous = this.latest;
    const { team, user, session, writable } = previous.detail;
    if (!session) return;
    const shared = writable ? undefined : "true";
    /** @type {{ runs: RunSummary[] }} */
    const { runs } = await get("v1/runs", { team, user, session, shared, limit: PAGE_SIZE });
    /** @type {Run[]} */
    const later = [];
    let id = runs.find((run) => run.user === user)?.id;
    while (id && !this.runs.some((run) => run.id === id)) {
      const run = await this.#unlessGone(this.#open(id), EARLIER_GONE);
      if (run) later.unshift(run);
      id = run?.detail.follows ?? undefined;
    }
    if (later.length === 0) return;
    // A run that had not finished is overtaken by the next.
    await previous.refresh();
    this.runs.push(...later);
    this.#refreshFiles();
  }

  /** @param {string} id */
  async #open(id) {
    const run = await Run.open(id, this.#closed);
    run.onToolResult = () => this.#refreshFiles();
    return run;
  }

  #refreshFiles() {
    for (const run of this.runs) run.refreshFiles();
  }

  /** @param {RunDetail} run @returns {Promise<string | null>} */
  async #idBefore({ follows, forked_from }) {
    if (follows || !forked_from) return follows;
    const source = await this.#unlessGone(get(runPath(forked_from)), SOURCE_GONE);
    return source ? this.#idBefore(source) : null;
  }

  /** @template Value @param {Promise<Value>} reading @param {string} note */
  async #unlessGone(reading, note) {
    try {
      return await reading;
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
      this.missingStart = note;
      return undefined;
    }
  }
}
