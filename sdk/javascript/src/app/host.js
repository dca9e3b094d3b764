// What runs a program's teams and stores their runs.

import { Connection } from "./connection.js";
import { Request } from "./request.js";
import { decodeResult } from "./results.js";
import { load } from "./team.js";
import { absolutePath, mapValues, withoutEmpty } from "./values.js";

/** @import * as Api from "../../types/index.js" */
/** @import { Server } from "./connection.js" */

/**
 * Ends the process of a host that nothing can use any more.
 * @type {FinalizationRegistry<Connection>}
 */
const abandoned = new FinalizationRegistry((connection) => void connection.close());
/**
 * The hosts that have a request open. This keeps them from the garbage collector until it is answered.
 * @type {Map<Request, Host>}
 */
const busy = new Map();

/** @implements {Api.Host} */
export class Host {
  #variables;
  #server;
  /** @type {Connection | undefined} */
  #connection;

  /** @param {Api.HostOptions} options @param {Server} [server] */
  constructor({ store, cache, logger = console } = {}, server = undefined) {
    this.#variables = mapValues(
      withoutEmpty({ FOLKMOOT_STORE: store, FOLKMOOT_CACHE: cache }),
      (place) => (typeof place === "string" && place.includes("://") ? place : absolutePath(place)),
    );
    this.#server = server;
    this.logger = logger;
  }

  /** @type {Api.Host["load"]} */
  load(team, options) {
    return load(team, { ...options, host: this });
  }

  /** @type {Api.Host["runs"]} */
  async runs({ limit = 50, team, user, before, evaluations = false, signal } = {}) {
    /** @type {Record<string, any>[]} */
    const runs = await this.#stored({ list: { limit, team, user, before, evaluations } }, signal);
    return runs.map(({ id, team, user, task, started, status }) => ({
      id,
      team,
      user: user ?? undefined,
      task,
      started: new Date(started),
      status,
    }));
  }

  /** @type {Api.Host["result"]} */
  async result(run, { signal } = {}) {
    const end = await this.#stored({ result: { run } }, signal);
    return decodeResult(end.events, end);
  }

  /** @type {Api.Host["readFile"]} */
  async readFile(run, path, { signal } = {}) {
    return Buffer.from(await this.#stored({ file: { run, path } }, signal), "base64");
  }

  /** @type {Api.Host["send"]} */
  async send(run, message) {
    await this.#stored({ send: { run, content: message } });
  }

  /** @param {string} run */
  async cancel(run) {
    await this.#stored({ cancel: { run } });
  }

  /** @param {string} run */
  async delete(run) {
    await this.#stored({ delete: { run } });
  }

  async close() {
    await this.#connection?.close();
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }

  get isServer() {
    return this.#server !== undefined;
  }

  /** Returns the connection to its process, which is started if there is none. */
  connection() {
    if (!this.#connection?.isOpen) {
      abandoned.unregister(this);
      this.#connection = new Connection(this.#variables, this.#server);
      abandoned.register(this, this.#connection, this);
    }
    return this.#connection;
  }

  /**
   * @param {string} method
   * @param {object} params
   * @param {import("./request.js").RequestOptions} options
   * @param {Connection} connection
   */
  request(method, params, options, connection = this.connection()) {
    const request = new Request(connection, method, params, { ...options, logger: this.logger });
    busy.set(request, this);
    void request.response.then(() => busy.delete(request));
    return request;
  }

  /** @param {object} params @param {AbortSignal} [signal] */
  #stored(params, signal) {
    return this.request("stored", params, { signal }).result();
  }
}

export const defaultHost = new Host();

/** @type {typeof Api.connect} */
export const connect = (url, { token, logger } = {}) => {
  if (token !== undefined && typeof token !== "string") throw new TypeError("a token is a string");
  return new Host({ logger }, { url: String(url), token });
};
