// The test kit's settings, shared state, log and network. The documentation is in
// ../types/testing.d.ts.

import { AsyncLocalStorage } from "node:async_hooks";
import { host } from "./host.js";
import { CONSOLE_LEVELS, log } from "./log.js";

/** @import * as Api from "../types/testing.js" */

/**
 * The functions that are replaced for the code that is running. Tests may run at the same time, so
 * this follows each through its `await`s.
 * @type {AsyncLocalStorage<Partial<typeof host & { fetch: typeof fetch }>>}
 */
const replacements = new AsyncLocalStorage();

/** @type {typeof Api.withSettings} */
export const withSettings = (table, body) =>
  replacements.run({ ...replacements.getStore(), settings: () => JSON.stringify(table) }, body);

/** @implements {Api.FakeHost} */
export class FakeHost {
  /** @type {Api.FakeHost["logs"]} */
  logs = [];
  /** @type {Request[]} */
  requests = [];
  /** @type {{ url: URL, response: Response | Error }[]} */
  #responses = [];
  #settings;

  /** @param {ConstructorParameters<typeof Api.FakeHost>[0]} options */
  constructor({ settings = {}, shared = {} } = {}) {
    this.#settings = settings;
    this.shared = { ...shared };
  }

  /** @param {string | URL} url @param {Response | Error} response */
  respond(url, response) {
    this.#responses.push({ url: new URL(url), response });
    return this;
  }

  /**
   * @template Result
   * @param {() => Result} body
   */
  run(body) {
    return replacements.run(
      {
        settings: () => JSON.stringify(this.#settings),
        getShared: (key) =>
          Object.hasOwn(this.shared, key) ? JSON.stringify(this.shared[key]) : undefined,
        setShared: (key, json) => {
          if (json === "null") delete this.shared[key];
          else this.shared[key] = JSON.parse(json);
        },
        log: (level, text) => this.logs.push({ level, text }),
        fetch: (input, options) => this.#fetch(input, options),
      },
      body,
    );
  }

  /** @param {RequestInfo | URL} input @param {RequestInit} [options] */
  async #fetch(input, options) {
    const request = new Request(input, options);
    request.signal.throwIfAborted();
    this.requests.push(request);
    const { origin, pathname, search } = new URL(request.url);
    const index = this.#responses.findIndex(
      ({ url }) =>
        url.origin === origin && url.pathname === pathname && ["", search].includes(url.search),
    );
    if (index === -1) {
      const hint = "add one with FakeHost.respond";
      throw new TypeError(`there is no scripted response for ${request.url}\nhint: ${hint}`);
    }
    const [{ response }] = this.#responses.splice(index, 1);
    if (response instanceof Error) throw response;
    return response;
  }
}

/**
 * Makes a method call what `find` returns instead, whenever it returns a function.
 * @param {object} owner
 * @param {string} name
 * @param {() => ((...args: never[]) => unknown) | undefined} find
 */
function intercept(owner, name, find) {
  const original = Reflect.get(owner, name);
  /** @param {never[]} args */
  const method = (...args) => (find() ?? original).apply(owner, args);
  Reflect.set(owner, name, method);
}

for (const name of /** @type {(keyof typeof host)[]} */ (Object.keys(host))) {
  intercept(host, name, () => replacements.getStore()?.[name]);
}
for (const [name, level] of Object.entries(CONSOLE_LEVELS)) {
  intercept(console, name, () => replacements.getStore()?.log && log[level]);
}
intercept(globalThis, "fetch", () => replacements.getStore()?.fetch);
